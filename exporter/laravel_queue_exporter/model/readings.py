"""What the drivers and readers return. Times are Unix seconds on the store's own clock."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from laravel_queue_exporter.model.failed_table import FailedRowsCursor
from laravel_queue_exporter.model.snapshot import Burst, FailureReason, MostAttempts, Unseen


class QueueKey(NamedTuple):
    """A queue within one store. Only Redis has prefixes."""

    prefix: str
    name: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """The few payload fields that may leave the store. None means that the worker's flag applies."""

    uuid: str | None
    job_class: str
    timeout: float | None = None
    max_tries: int | None = None
    retry_until: float | None = None
    created_at: float | None = None
    attempts: int | None = None
    payload_bytes: int | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Lease:
    """One reservation of one job."""

    key: str  # This differs for every job, attempt and stamp.
    stamp: float  # By PHP's clock, when the lease ends (on Redis) or when it began (in a database).
    job: Job | None  # None when the payload is unreadable.
    attempt: int | None
    row_id: int | None = None


@dataclass(frozen=True, slots=True)
class Listing:
    """Leases of one queue. Within what it covers, a lease that is not listed is not held."""

    leases: tuple[Lease, ...] = ()
    after: float = -math.inf
    through: float = math.inf
    row_ids: frozenset[int] | None = None
    unread: int = 0  # The leases that are held and due, but were over the byte limit.

    def covers(self, lease: Lease) -> bool:
        if self.row_ids is not None:
            return lease.row_id in self.row_ids
        return self.after < lease.stamp <= self.through


@dataclass(frozen=True, slots=True, kw_only=True)
class LeaseReading:
    """Listings that were each true at some moment from `started` to `ended`."""

    started: float
    ended: float
    listings: tuple[tuple[QueueKey, Listing], ...]
    whole_store: bool = False  # A queue with no listing has no lease.


@dataclass(frozen=True, slots=True, kw_only=True)
class LeaseCheck:
    """What one lease check asks to see. Each store answers the part that it can."""

    # The leases whose deadlines are in (due_after, due_through].
    due_after: float = 0
    due_through: float = 0
    due: frozenset[QueueKey] = frozenset()  # The queues that may have one.
    # The latest known stamp of each queue to check. A later stamp is a new lease.
    newest: Mapping[QueueKey, float] = field(default_factory=dict)
    rows: Mapping[QueueKey, frozenset[int]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class ReadyRows:
    """The ready jobs of a queue whose jobs have rising ids."""

    head_id: int
    since: float  # When the oldest became ready, by PHP's clock.


@dataclass(frozen=True, slots=True, kw_only=True)
class ReadyList:
    """The ready jobs of a Redis queue, and how they moved since the last reading."""

    length: int
    head: str | None  # The digest of the first payload, or None when the list is empty.
    taken: int | None
    due: int  # Delayed jobs that are due, which the next worker to poll moves to the list.
    due_moved: bool | None  # Whether one that was due at the bookmark has left. None if none was due.
    tail: str | None = None  # The digest of the last payload.
    due_through: int = 0  # The time by which the due jobs were told from the others.


class Bookmark(NamedTuple):
    """Where a Redis queue stood at its last count. The next count says how it has moved since."""

    length: int
    head: str | None
    tail: str | None
    due: int
    due_through: int


@dataclass(frozen=True, slots=True)
class ReadyTotal:
    """The store gives the number of ready jobs, but not which jobs they are or how long they have waited."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Expiry:
    """A lease that the store itself took back."""

    job: Job | None
    attempt: int | None


@dataclass(frozen=True, slots=True, kw_only=True)
class QueueCount:
    """The jobs of one queue. The three states are disjoint."""

    ready: int = 0
    delayed: int = 0
    reserved: int = 0
    expired: int | None = None  # Only a store that holds deadlines knows this.
    # None when nothing is ready, or when the head was too large to read this time.
    waiting: ReadyRows | ReadyList | ReadyTotal | None = None
    next_job: Job | None = None
    next_job_unreadable: bool = False
    # The jobs since the last count. Each is None if a job may have passed unseen.
    started: int | None = None
    completed: int | None = None
    most_attempts: MostAttempts | None = None
    delayed_burst: Burst | None = None
    # For a few spans of seconds, a lower bound on the delayed jobs that are not due within it. Redis only.
    not_due_within: Mapping[int, int] = field(default_factory=dict)
    # The remaining fields come from a store that enforces leases itself.
    lease_seconds: int | None = None
    expiries: tuple[Expiry, ...] = ()
    watchers: int | None = None
    buried: int | None = None
    paused: bool | None = None

    @property
    def size(self) -> int:
        return self.ready + self.delayed + self.reserved


@dataclass(frozen=True, slots=True, kw_only=True)
class QueueCounts:
    """The counts of every queue that was asked for or found."""

    at: float
    queues: Mapping[QueueKey, QueueCount | None]  # None means that the queue is unreadable.
    whole_store: bool = False  # A queue that is left out is empty, rather than not counted.
    leases: LeaseReading | None = None
    unseen: tuple[Unseen, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class DiscoveryResult:
    """What a search for new queues or leases found."""

    at: float  # This is read from the store's clock, and never estimated.
    queues: frozenset[QueueKey] = frozenset()
    absent_at: float | None = None  # The last time at which a newly found queue was known to be absent.
    complete: bool = True  # The whole store has been searched at least once.
    used_prefixes: frozenset[str] = frozenset()  # Given prefixes with a key of any kind under them.
    # Given prefixes that a whole search found no key under, though other prefixes hold queues.
    unused_prefixes: frozenset[str] = frozenset()
    other_keys: frozenset[str] = frozenset()  # Keys from the scan that other collectors can use.
    scan_ended: bool = False
    leases: LeaseReading | None = None
    unseen: tuple[Unseen, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Pace:
    """How often a store's figures are wanted."""

    interval: float
    shortest_lease: float  # This is infinite while no lease length is known.
    # The collector runs a discovery no more often than this, because the store is idle or its server crowded.
    least_period: float = 0
    idle: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Failure:
    """One new row of `failed_jobs`."""

    connection: str
    queue: str
    job_class: str | None  # None when the payload is unreadable.
    reason: FailureReason
    age_seconds: float = 0  # It failed no longer ago than this.


@dataclass(frozen=True, slots=True, kw_only=True)
class FailedJobsReading:
    """`failed_jobs` since the last reading."""

    stored: int
    failures: tuple[Failure, ...]
    queues: frozenset[tuple[str, str]]  # The connection and queue names in recent rows.
    cursor: FailedRowsCursor | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class RedisInfo:
    """A Redis server's settings and counters. None means that the server does not report the value."""

    run_id: str | None = None
    maxmemory: int | None = None
    maxmemory_policy: str | None = None
    used_memory: int | None = None
    evicted_keys: int | None = None
    appendonly: bool | None = None
    appendfsync: str | None = None
    aof_write_failing: bool = False
    aof_rewrite_failing: bool = False
    snapshot_failure_stops_writes: bool = False
    refusals: Mapping[str, int] = field(default_factory=dict)  # By error code, such as OOM.
    flushes: int | None = None
    full_flushes: int = 0  # The flushes that were FLUSHALL.
    zrem_calls: int | None = None
    pops: int = 0  # At least as many as the jobs that workers have taken.
    deletes: int = 0  # Calls of DEL.
    scripts: int = 0  # Calls of EVAL.
    migrations: int = 0  # Calls of ZREMRANGEBYRANK, with which a worker takes the jobs that are due.
    keys: Mapping[int, int] = field(default_factory=dict)  # The key count of each database that has keys.
    keys_loaded: int | None = None  # The keys in the last snapshot that the server loaded.
    uptime_seconds: int | None = None
