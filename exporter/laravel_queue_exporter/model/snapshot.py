"""What the monitor knows at one moment. Every output reads this, and its JSON is the status document.

None always means unknown. Times are Unix seconds on the store's own clock.
"""

from dataclasses import dataclass
from typing import Literal

from laravel_queue_exporter.model.audit_view import AuditView
from laravel_queue_exporter.model.batches import BatchesView
from laravel_queue_exporter.model.drivers import Driver
from laravel_queue_exporter.model.failed_table import FailedTableView
from laravel_queue_exporter.model.horizon import HorizonView
from laravel_queue_exporter.model.locks import LocksView
from laravel_queue_exporter.model.settings import Origin
from laravel_queue_exporter.model.unverified import UnverifiedLease
from laravel_queue_exporter.model.workers import PauseCause

Safety = Literal["unsafe", "unknown", "safe"]
Risk = Literal["near_expiry", "unsafe_timeout"]
# What the next worker to poll does with a job whose lease has run out.
NextStep = Literal["run_again", "fail", "unknown"]
Evidence = Literal["held_at_deadline", "reserved_again", "expired_by_store"]
FailureReason = Literal["exception", "timeout", "max_attempts", "manual"]
SourceKind = Literal["queues", "failed_jobs", "horizon", "locks", "batches", "tenants"]
AtRisk = Literal["jobs", "locks", "latent"]
Severity = Literal["critical", "warning", "info"]
AlertState = Literal["pending", "firing", "silenced"]


@dataclass(frozen=True, slots=True, kw_only=True)
class LeaseView:
    """A reserved job, as it was last seen."""

    uuid: str | None
    job_class: str
    attempt: int | None
    age_seconds: float | None
    remaining_seconds: float | None  # Negative once expired.
    used_ratio: float | None
    timeout_seconds: float | None  # The effective timeout; 0 is unlimited.
    timeout: Safety
    risk: Risk | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Breach:
    """A lease that its worker did not end in time."""

    at: float
    uuid: str | None
    job_class: str
    attempt: int | None
    retry_after_seconds: int | None
    timeout_seconds: float | None
    timeout: Safety
    next_step: NextStep
    evidence: Evidence


@dataclass(frozen=True, slots=True, kw_only=True)
class BreachCount:
    """The breaches of one job class. `total` counts from the start, and `recent` covers the last hour."""

    job_class: str
    timeout: Safety
    total: int
    recent: int


@dataclass(frozen=True, slots=True, kw_only=True)
class TimeoutMargin:
    """`retry_after` minus the effective timeout of a class's latest payload."""

    job_class: str
    timeout_seconds: float
    margin_seconds: float | None  # None when unlimited, because JSON has no -Inf.
    unlimited: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class JobClassView:
    """Measurements of one job class on one queue. Run times are lower bounds, as polls time them."""

    job_class: str
    timeout_seconds: float | None
    longest_run_seconds: float | None
    largest_payload_bytes: float | None
    run_past_timeout_seconds: float | None  # A run of the last hour that outlived its timeout and ended.


@dataclass(frozen=True, slots=True, kw_only=True)
class FlowView:
    """A queue's rates and the workers that it needs, over the last minute."""

    arrivals_per_second: float | None = None
    completions_per_second: float | None = None
    busy_workers: float | None = None
    mean_job_seconds: float | None = None
    workers_needed: float | None = None
    drain_seconds: float | None = None
    growing_seconds: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class CrashLoop:
    """A job whose lease keeps running out, though its timeout does not explain that."""

    uuid: str
    job_class: str
    breaches: int


@dataclass(frozen=True, slots=True, kw_only=True)
class MostAttempts:
    """The highest `attempts` of any row, and the largest value that the column can hold."""

    attempts: int
    limit: int
    row_id: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Burst:
    """Delayed jobs that become due in the same second."""

    at: int
    jobs: int


@dataclass(frozen=True, slots=True, kw_only=True)
class QueueView:
    """One queue."""

    application: str
    connection: str
    queue: str
    folded: bool  # Past the limit on queues, so its metrics go under `__other__`.
    counted_at: float
    ready: int
    delayed: int
    reserved: int
    backlog: int
    expired_leases: int | None
    wait_seconds: float | None
    next_job_age_seconds: float | None
    stalled_seconds: float | None
    # How long nothing has been taken, while a job that no known timer limits may still be running.
    possible_stall_seconds: float = 0
    stranded: bool = False  # Its Horizon is away, which is the cause of any stall.
    # The last count found ready jobs and no live lease. A single run has no other sign of a stall.
    unattended: bool
    paused: bool | None = None
    pause_cause: PauseCause | None = None
    retry_after_seconds: int | None
    retry_after_learned: bool
    lease_age_seconds: float | None
    lease_used_ratio: float | None
    near_expiry: int | None
    unsafe_timeout: int | None
    leases: tuple[LeaseView, ...]  # Oldest first.
    timeout_margins: tuple[TimeoutMargin, ...]
    breach_counts: tuple[BreachCount, ...]
    breaches: tuple[Breach, ...]  # The latest breaches in the last hour, newest first.
    unverified_total: int | None = None  # None where leases are not listed.
    recent_suspect_leases: int = 0  # The unverified leases of the last hour that may well have run twice.
    unverified: tuple[UnverifiedLease, ...] = ()  # The latest in the last hour, newest first.
    job_classes: tuple[JobClassView, ...] = ()
    flow: FlowView = FlowView()
    workers: int | None = None  # Processes that serve it, if Horizon or the store reports them.
    crash_loops: tuple[CrashLoop, ...] = ()
    most_attempts: MostAttempts | None = None
    delayed_burst: Burst | None = None
    buried: int | None = None
    worker_timeout_seconds: int | None = None
    backlog_by_minute: tuple[int | None, ...] = ()  # Each minute's peak, for up to an hour, oldest first.

    @property
    def fixed_classes(self) -> set[str]:
        """Those that breached in the last hour, and whose timers have since been made safe."""
        still_counted = {count.job_class for count in self.breach_counts if count.recent}
        return {breach.job_class for breach in self.breaches} - still_counted


@dataclass(frozen=True, slots=True, kw_only=True)
class ConnectionView:
    """Facts that apply to all queues of a connection. It exists only while the connection can be read."""

    application: str
    connection: str
    driver: Driver
    prefix: str | None
    timers_disagree: str | None  # How they disagree, in words. None while they agree.
    prefix_mismatch: tuple[str, ...]  # Other prefixes that hold queues, while `prefix` holds nothing.
    late_looks: int  # Lease checks that ended after the lease's deadline.
    unreadable_payloads: int


@dataclass(frozen=True, slots=True, kw_only=True)
class FailureCount:
    """New `failed_jobs` rows of one kind. `total` counts from the start, and `recent` covers ten minutes."""

    connection: str
    queue: str
    job_class: str
    reason: FailureReason
    total: int
    recent: int


@dataclass(frozen=True, slots=True, kw_only=True)
class FailedJobsView:
    """An application's `failed_jobs` table."""

    application: str
    stored: int
    unreadable_payloads: int
    failures: tuple[FailureCount, ...]
    table: FailedTableView | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class RedisServerView:
    """Whether a Redis server keeps jobs safe."""

    server: str
    maxmemory_policy: str
    appendonly: str
    appendfsync: str
    eviction_risks: tuple[AtRisk, ...] | None
    persistence_unsafe: bool | None
    memory_used_ratio: float | None
    refusing_writes: str | None  # Why, in words; None if no refusal is seen.
    sees_refusals: bool = True  # False if the server does not report enough to rule one out.
    recent_evictions: int | None
    recently_lost_jobs: int | None


@dataclass(frozen=True, slots=True)
class ApplicationView:
    """An application of the settings, and the user's labels for it."""

    application: str
    labels: dict[str, str]


@dataclass(frozen=True, slots=True, kw_only=True)
class SourceView:
    """One thing that is polled. Its times are on the monitor's clock."""

    application: str
    connection: str
    server: str
    source: SourceKind
    up: bool
    error: str | None
    last_success_at: float | None
    poll_seconds: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Overflow:
    """How many times a name was reported as `__other__`, because the limit on labels was reached."""

    application: str
    label: str
    times: int


@dataclass(frozen=True, slots=True)
class Unseen:
    """Something that is unknown or not monitored. It is shown so that no one mistakes silence for health."""

    what: str  # One sentence, without its full stop.
    why: str  # Whole sentences that give the cause and what to do, or an error text.
    hides_jobs: bool = False  # Jobs can wait there, so quiet queues do not show that the app is well.


@dataclass(frozen=True, slots=True, kw_only=True)
class Problem:
    """Something wrong, with its numbers and the next safe step."""

    name: str
    severity: Severity
    labels: dict[str, str]  # The alert's own, then the user's.
    summary: str
    fix: str
    state: AlertState = "firing"
    since: float | None = None  # When its condition began to hold, on the monitor's clock.
    runbook_url: str | None = None
    silenced_until: float | None = None
    silence_reason: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class DeliveryView:
    """Delivery counts for one of the daemon's receivers, since the start."""

    receiver: str
    sent: int
    failed: int
    dropped: int
    waiting: int
    error: str | None  # Why the last attempt failed.


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """What collectors report. A source that cannot be read has a SourceView and nothing else."""

    applications: tuple[ApplicationView, ...] = ()
    sources: tuple[SourceView, ...] = ()
    connections: tuple[ConnectionView, ...] = ()
    queues: tuple[QueueView, ...] = ()
    failed_jobs: tuple[FailedJobsView, ...] = ()
    redis_servers: tuple[RedisServerView, ...] = ()
    horizon: tuple[HorizonView, ...] = ()
    locks: tuple[LocksView, ...] = ()
    batches: tuple[BatchesView, ...] = ()
    audits: tuple[AuditView, ...] = ()
    unseen: tuple[Unseen, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Snapshot(Report):
    """All reports joined together, with the alerts and the monitor's own state."""

    version: str
    generated_at: float
    watched_seconds: float | None  # None for a single run, which has no history.
    problems: tuple[Problem, ...] = ()  # Worst first.
    deliveries: tuple[DeliveryView, ...] = ()
    overflows: tuple[Overflow, ...] = ()
    settings: tuple[Origin, ...] = ()
