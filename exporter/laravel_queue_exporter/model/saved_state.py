"""The state that is saved across restarts. This is a stored format: add fields with defaults, or migrate."""

from dataclasses import dataclass, field
from typing import NamedTuple

from laravel_queue_exporter.model.batches import SavedBatches
from laravel_queue_exporter.model.failed_table import FailedRowsCursor
from laravel_queue_exporter.model.horizon import SavedHorizon
from laravel_queue_exporter.model.locks import SavedLocks
from laravel_queue_exporter.model.readings import Bookmark, Lease
from laravel_queue_exporter.model.snapshot import Breach
from laravel_queue_exporter.model.unverified import UnverifiedLease

FORMAT_VERSION = 1

# A time, and the value that was seen then.
Seen = tuple[float, float]
# A window counter's key, and its recent (time, count) pairs.
Recent = list[tuple[tuple[str, ...], list[tuple[float, int]]]]


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedTimers:
    """The evidence on a queue's clock and `retry_after`."""

    retry_after: int | None = None  # The setting that the evidence was checked against.
    votes: list[tuple[float, bool]] = field(default_factory=list)
    misfit: tuple[float, float | None] | None = None
    learned: tuple[float, float | None] | None = None
    retaken_after: Seen | None = None
    outlived_by: Seen | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedWait:
    """A queue's wait and stall clocks, valid while the same job is next in the queue."""

    head: str | int | None = None
    waiting_since: float | None = None  # Of the head of a list, where there are no `cohorts`.
    stalled_since: float | None = None
    counted_at: float | None = None
    unconfirmed_seconds: float = 0  # The part of the stall that is not shown yet.
    stranded: bool = False
    untimed: bool = False  # The stall was only possible, behind a lease with unknown timers.
    ready: int = 0
    ready_since: float | None = None  # The stamp of the row that has been ready for longest.
    bookmark: Bookmark | None = None
    cohorts: tuple[tuple[int, float], ...] = ()  # So many jobs from the head were in the list by then.
    due_since: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedJobClass:
    """One job class on one queue."""

    seen_at: float = 0
    timeout: float | None = None  # Of its latest payload.
    longest_run: Seen | None = None
    largest_payload: Seen | None = None
    overrun: Seen | None = None
    shortest_timeout: Seen | None = None  # Of any payload, and when it was first seen.


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedQueue:
    """One known queue."""

    prefix: str
    name: str
    active_at: float
    found_at: float = 0
    timers: SavedTimers = SavedTimers()
    wait: SavedWait = SavedWait()
    counted_leases: dict[str, float] = field(default_factory=dict)
    breached_jobs: dict[str, float] = field(default_factory=dict)
    breaches: list[Breach] = field(default_factory=list)
    recent_breaches: Recent = field(default_factory=list)
    job_classes: dict[str, SavedJobClass] = field(default_factory=dict)
    leases: list[Lease] = field(default_factory=list)  # Those that were held, and had not run out.
    unverified: list[UnverifiedLease] = field(default_factory=list)
    recent_unverified: Recent = field(default_factory=list)


class DormantQueue(NamedTuple):
    """All that is saved of a one-off queue that has gone idle."""

    prefix: str
    name: str
    found_at: float
    active_at: float


class SavedSkew(NamedTuple):
    """The gap that steps of a store's clock have left between it and the workers' clock."""

    seconds_ahead: float = 0
    reached: float = 0  # The workers' time at the last step.


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedStore:
    """One store of queues."""

    seen_at: float | None = None
    down_since: float | None = None  # The time of its last count, if it could not be read after that.
    clock_offset: float = 0  # The steps of the store's clock. Add it to a time here to get the store's.
    ahead_of_monitor: float | None = None  # The store's clock minus the monitor's.
    skew: SavedSkew = field(default_factory=SavedSkew)
    queues: list[SavedQueue] = field(default_factory=list)
    set_aside: list[DormantQueue] = field(default_factory=list)  # The dormant queues.
    prefixes: dict[str, str] = field(default_factory=dict)  # Discovered ones, with their application.
    used_prefixes: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedState:
    """The state file, or one collector's part of it."""

    version: int = FORMAT_VERSION
    # The steps of the monitor's clock, which the times of failures and locks leave out.
    clock_offset: float = 0
    saved_at: float = 0  # On the same timeline as those times.
    stores: dict[str, SavedStore] = field(default_factory=dict)
    recent_failures: dict[str, Recent] = field(default_factory=dict)
    failure_cursors: dict[str, FailedRowsCursor] = field(default_factory=dict)
    recent_server_events: dict[str, Recent] = field(default_factory=dict)
    horizon: dict[str, SavedHorizon] = field(default_factory=dict)
    locks: dict[str, SavedLocks] = field(default_factory=dict)
    batches: dict[str, SavedBatches] = field(default_factory=dict)
    tenants: dict[str, tuple[str, ...]] = field(default_factory=dict)
