"""The queued classes of an app.

`Known(None)` means that the class sets nothing, so the worker's setting applies.
"""

from dataclasses import dataclass
from typing import Literal

from laravel_queue_exporter.model.facts import Fact, Known, Place

Kind = Literal["job", "mail", "notification", "listener", "broadcast"]

NOT_SET: Known[None] = Known(None)
NO = Known(value=False)
YES = Known(value=True)


@dataclass(frozen=True, slots=True)
class Route:
    """Where a class is sent. None is the default connection, or the connection's default queue."""

    connection: Fact[str | None] = NOT_SET
    queue: Fact[str | None] = NOT_SET


DEFAULT_ROUTE = Route()


@dataclass(frozen=True, slots=True)
class UniqueLock:
    """`ShouldBeUnique`. `seconds` is `uniqueFor`; 0 is no expiry."""

    place: Place
    seconds: Fact[int]
    # `uniqueVia()` chooses a cache store, so the default store says nothing about this lock.
    has_own_store: bool = False


@dataclass(frozen=True, slots=True)
class OverlapLock:
    """One `WithoutOverlapping` middleware. An expiry of 0 is none."""

    place: Place
    expires_after: Fact[int]
    # False with `dontRelease()`: a job that finds the lock taken is dropped, and uses up no try.
    releases: Fact[bool]


@dataclass(frozen=True, slots=True, kw_only=True)
class QueuedClass:
    """A class that can be instantiated and implements `ShouldQueue`, with all that it inherits."""

    # The name has its namespace and no leading backslash, as in a payload.
    name: str
    kind: Kind
    place: Place
    # 0 is unlimited, here and in `tries`.
    timeout: Fact[int | None] = NOT_SET
    tries: Fact[int | None] = NOT_SET
    backoff: Fact[tuple[int, ...] | None] = NOT_SET
    # Whether it has a deadline, which overrides tries.
    retry_until: Fact[bool] = NO
    # One route for each different destination among its dispatch sites, or else the class's own.
    # It is empty for a job that only runs synchronously, as with `dispatchSync`.
    routes: tuple[Route, ...] = (DEFAULT_ROUTE,)
    unique: UniqueLock | None = None
    overlap_locks: tuple[OverlapLock, ...] = ()
    # The name of a property such as `$retry_after`, which this version of Laravel never reads.
    ignored_retry_after: Known[str] | None = None
