"""Job locks: the readings, the views and the saved state."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

import msgspec

from laravel_queue_exporter.model.first_seen import FirstSeen

LockKind = Literal["overlap", "unique"]
# The last two have no expiry. Unconfirmed: its job may be running, waiting or delayed.
LockState = Literal["expiring", "unconfirmed", "orphaned"]

MARKERS: dict[LockKind, str] = {"overlap": "laravel-queue-overlap:", "unique": "laravel_unique_job:"}
MAX_LOCKS = 2000  # In one store.
MAX_KEY_LENGTH = 1024


class LockName(NamedTuple):
    """The parts of a lock's key."""

    prefix: str
    kind: LockKind
    subject: str  # The job class and the id. There is not always a separator between them.


def lock_name(key: str) -> LockName | None:
    found = [(key.index(marker), kind) for kind, marker in MARKERS.items() if marker in key]
    if not found or len(key) > MAX_KEY_LENGTH:
        return None
    start, kind = min(found)
    return LockName(key[:start], kind, key[start + len(MARKERS[kind]) :])


@dataclass(frozen=True, slots=True, kw_only=True)
class HeldLock:
    """One lock in a store."""

    key: str = field(repr=False)
    owner: str = field(repr=False)  # A random token, new each time that the lock is taken.
    endless: bool
    just_taken: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class LocksReading:
    """A store's locks. Past the limit, those with no expiry come first."""

    locks: tuple[HeldLock, ...]
    capped: bool


class TerminalOnly(msgspec.Struct, dict=True):
    """Text that may hold a customer's id. It is not a field, so JSON and `repr` leave it out.

    A dataclass would not work, because msgspec encodes all of its attributes.
    """

    text: ClassVar[str | None] = None

    @classmethod
    def of(cls, text: str) -> "TerminalOnly":
        holder = cls()
        vars(holder)["text"] = text
        return holder


@dataclass(frozen=True, slots=True, kw_only=True)
class LockCount:
    """The locks of one class in one state."""

    job_class: str
    kind: LockKind
    state: LockState
    locks: int
    held_seconds: float | None  # The longest that one was seen held. None if expiring, and in a single run.


@dataclass(frozen=True, slots=True, kw_only=True)
class EndlessLock:
    """One lock with no expiry."""

    job_class: str
    kind: LockKind
    state: LockState
    key: TerminalOnly
    delete_command: TerminalOnly


@dataclass(frozen=True, slots=True, kw_only=True)
class LocksView:
    """One application's locks in one store."""

    application: str
    server: str
    capped: bool  # The store holds more locks than are read, so the counts are lower bounds.
    counts: tuple[LockCount, ...]
    examples: tuple[EndlessLock, ...]  # Orphans first, then the longest held.


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedLocks:
    """The state that is saved across restarts. This is a stored format: add fields with defaults."""

    applications: list[str] = field(default_factory=list)  # The apps that have had a lock in this store.
    # By a digest of the key and its random owner, so that the key itself is never saved.
    sightings: dict[str, FirstSeen] = field(default_factory=dict)
    observed: dict[str, float] = field(
        default_factory=dict
    )  # For how many seconds each sighting was watched.
    job_classes: dict[str, str] = field(default_factory=dict)
