"""Every alert. The daemon, `status` and the Prometheus rule file all work from this."""

from dataclasses import replace

from laravel_queue_exporter.alerting.alert import Alert
from laravel_queue_exporter.alerting.batches_alerts import BATCHES_ALERTS
from laravel_queue_exporter.alerting.driver_alerts import DRIVER_ALERTS
from laravel_queue_exporter.alerting.failed_table_alerts import FAILED_TABLE_ALERTS
from laravel_queue_exporter.alerting.hazard_alerts import HAZARD_ALERTS
from laravel_queue_exporter.alerting.horizon_alerts import EXPLAIN_A_STALL, HORIZON_ALERTS
from laravel_queue_exporter.alerting.locks_alerts import LOCKS_ALERTS
from laravel_queue_exporter.metrics import (
    capacity_metrics,
    failure_metrics,
    monitor_metrics,
    queue_metrics,
    redis_metrics,
)

_QUEUE = queue_metrics.QUEUE_LABELS
_CLASS = (*_QUEUE, "job_class")
_CONNECTION = ("application", "connection")
_SERVER = ("server",)
_MINUTE = 60

LEASE_BREACHED = Alert(
    name="LaravelQueueLeaseBreached",
    severity="critical",
    metric=queue_metrics.RECENT_BREACHES,
    where={"timeout": ("unsafe", "unknown")},
    identity=_CLASS,
    combine="sum",
    summary="{job_class} outlived retry_after on {application}/{connection}/{queue} ({value} in the last "
    "hour): "
    "it may run twice, or be recorded as failed while it runs.",
    fix="Raise retry_after above the job's timeout, or move the job to its own connection and queue. "
    "If the timeout is unknown, a killed worker looks the same: give the exporter --worker-timeout.",
)
JOB_ABANDONED = Alert(
    name="LaravelQueueJobAbandoned",
    severity="warning",
    metric=queue_metrics.RECENT_BREACHES,
    where={"timeout": ("safe",)},
    identity=_CLASS,
    combine="sum",
    summary="The lease of {job_class} ran out on {application}/{connection}/{queue} ({value} in the last "
    "hour) "
    "though its timeout is shorter: the worker timed out, died or hung, and a duplicate is still possible.",
    fix="Look in the worker's log for a timeout, a fatal error or a kill. If the worker is still running, "
    "check that PHP has pcntl and that the job's network calls have timeouts.",
)
LEASE_NEAR_EXPIRY = Alert(
    name="LaravelQueueLeaseNearExpiry",
    severity="warning",
    metric=queue_metrics.DUPLICATE_RISK,
    where={"reason": ("near_expiry",)},
    identity=_QUEUE,
    summary="Jobs on {application}/{connection}/{queue} have used over 80% of their lease ({value} now), "
    "and no timeout is known to stop them in time.",
    fix="Raise retry_after above the longest run, or give the job a timeout below retry_after.",
)
UNSAFE_TIMEOUT = Alert(
    name="LaravelQueueUnsafeTimeout",
    severity="warning",
    metric=queue_metrics.TIMEOUT_MARGIN,
    identity=_QUEUE,
    combine="min",
    comparison="<=",
    unit="seconds",
    summary="A job on {application}/{connection}/{queue} may run for longer than its lease: "
    "retry_after minus its timeout is {value}.",
    fix="Raise retry_after above the timeout, or move the job to its own connection and queue.",
)
STALLED = Alert(
    name="LaravelQueueStalled",
    severity="critical",
    metric=queue_metrics.STALLED,
    identity=_QUEUE,
    threshold=5 * _MINUTE,
    inhibited_by=EXPLAIN_A_STALL,
    unit="seconds",
    summary="Work is waiting on {application}/{connection}/{queue}, and nothing has been taken for {value}.",
    fix="Check that a worker is running for this queue (queue:work --queue=...), "
    "and that the app is not in maintenance mode. If workers are running, restart them: "
    "they may be on an old release, or on the old primary after a failover.",
)
# A condition that other alerts rest on. It is not in ALERTS, so it never fires.
_PAUSED = Alert(
    name="Paused", severity="info", metric=queue_metrics.PAUSED, identity=_QUEUE, summary="", fix=""
)
PAUSED_TOO_LONG = Alert(
    name="LaravelQueuePausedTooLong",
    severity="warning",
    metric=queue_metrics.BACKLOG,
    identity=_QUEUE,
    hold=30 * _MINUTE,
    requires=(_PAUSED,),
    summary="{application}/{connection}/{queue} is paused, with a backlog of {value}.",
    fix="If the pause is not meant, end it: queue:resume, horizon:continue, or artisan up.",
)
WAIT_HIGH = Alert(
    name="LaravelQueueWaitHigh",
    severity="warning",
    metric=queue_metrics.WAIT,
    identity=_QUEUE,
    threshold=15 * _MINUTE,
    hold=5 * _MINUTE,
    inhibited_by=(STALLED, _PAUSED, *EXPLAIN_A_STALL),
    unit="seconds",
    summary="The next job on {application}/{connection}/{queue} has waited {value}.",
    fix="The workers are not keeping up: add workers, or move slow jobs to a queue of their own.",
)
BACKLOG_GROWING = Alert(
    name="LaravelQueueBacklogGrowing",
    severity="warning",
    metric=capacity_metrics.GROWING,
    identity=_QUEUE,
    threshold=15 * _MINUTE,
    inhibited_by=WAIT_HIGH.inhibited_by,
    unit="seconds",
    summary="The backlog on {application}/{connection}/{queue} has kept growing for {value}.",
    fix=WAIT_HIGH.fix,
)
FAILURES_HIGH = Alert(
    name="LaravelQueueFailuresHigh",
    severity="warning",
    metric=failure_metrics.RECENT_FAILURES,
    identity=_QUEUE,
    combine="sum",
    threshold=10,
    source="failed_jobs",
    summary="{value} jobs failed on {application}/{connection}/{queue} in the last 10 minutes.",
    fix="Read the exceptions in failed_jobs. Before retrying a max_attempts failure, "
    "check whether its first run finished.",
)
EVICTION_RISKS_JOBS = Alert(
    name="LaravelQueueRedisEvictionUnsafe",
    severity="warning",
    metric=redis_metrics.EVICTION_UNSAFE,
    where={"at_risk": ("jobs",)},
    identity=_SERVER,
    summary="Redis at {server} can evict whole queues when it reaches its memory limit.",
    fix="Set maxmemory-policy to noeviction, and keep the cache on another Redis server.",
)
EVICTION_RISKS_LOCKS = replace(
    EVICTION_RISKS_JOBS,
    severity="info",
    where={"at_risk": ("locks", "latent")},
    inhibited_by=(EVICTION_RISKS_JOBS,),
    summary="Redis at {server} has an evicting policy: under a memory limit it can delete job locks, "
    "and with allkeys-* the jobs too.",
)
PERSISTENCE_UNSAFE = Alert(
    name="LaravelQueueRedisPersistenceUnsafe",
    severity="info",
    metric=redis_metrics.PERSISTENCE_UNSAFE,
    identity=_SERVER,
    summary="Redis at {server} can lose jobs when it restarts: its append-only file is off, "
    "failing or not synced.",
    fix="Set appendonly yes and appendfsync everysec, unless a managed service keeps replicas for you.",
)
MEMORY_HIGH = Alert(
    name="LaravelQueueRedisMemoryHigh",
    severity="warning",
    metric=redis_metrics.MEMORY_USED,
    identity=_SERVER,
    threshold=0.9,
    hold=10 * _MINUTE,
    unit="ratio",
    summary="Redis at {server} uses {value} of its memory limit.",
    fix="Drain the backlog, trim Horizon's history or raise maxmemory, "
    "before writes are refused or keys evicted.",
)
EVICTING = Alert(
    name="LaravelQueueRedisEvicting",
    severity="warning",
    metric=redis_metrics.RECENT_EVICTIONS,
    identity=_SERVER,
    requires=(EVICTION_RISKS_JOBS,),
    summary="Redis at {server} evicted {value} keys in the last 10 minutes, "
    "under a policy that can evict queues.",
    fix="Raise maxmemory now. Then set maxmemory-policy to noeviction, and keep the cache on another server.",
)
REFUSING_WRITES = Alert(
    name="LaravelQueueRedisRefusingWrites",
    severity="critical",
    metric=redis_metrics.REFUSING_WRITES,
    identity=_SERVER,
    summary="Redis at {server} is refusing writes, so dispatches fail.",
    fix="Raise maxmemory if it is full, or free its disk if a save failed. Do not flush it: "
    "the jobs are there.",
)
DATA_LOST = Alert(
    name="LaravelQueueRedisDataLost",
    severity="critical",
    metric=redis_metrics.RECENT_DATA_LOSS,
    identity=_SERVER,
    summary="Jobs vanished from Redis at {server} without being run, in a flush, a restart or an eviction.",
    fix="Dispatch the lost work again from the app's own records. "
    "Keep the cache out of the queues' database, "
    "turn on appendonly, and use noeviction.",
)
QUEUES_DOWN = Alert(
    name="LaravelQueueSourceDown",
    severity="critical",
    metric=monitor_metrics.SOURCE_UP,
    where={"source": ("queues",)},
    identity=_SERVER,
    combine="min",
    comparison="<=",
    hold=2 * _MINUTE,
    source=None,
    summary="The queues on {server} cannot be read, so nothing about them is known.",
    fix="Check the server. If the app can reach it, check the exporter's URL, password and grants.",
)
OTHER_SOURCE_DOWN = replace(
    QUEUES_DOWN,
    severity="warning",
    where={"source": ("failed_jobs", "horizon", "locks", "batches")},
    inhibited_by=(QUEUES_DOWN,),
    summary="A source on {server} cannot be read. The queues are still watched.",
)
TIMERS_DISAGREE = Alert(
    name="LaravelQueueTimersDisagree",
    severity="warning",
    metric=monitor_metrics.TIMERS_DISAGREE,
    identity=_CONNECTION,
    hold=5 * _MINUTE,
    summary="The leases on {application}/{connection} do not fit the clock or the configured retry_after, "
    "so only proven breaches are counted.",
    fix="Check NTP on the workers and the store, and give the exporter the retry_after that the workers use.",
)
PREFIX_MISMATCH = Alert(
    name="LaravelQueuePrefixMismatch",
    severity="warning",
    metric=monitor_metrics.PREFIX_MISMATCH,
    identity=_CONNECTION,
    hold=15 * _MINUTE,
    summary="No key was ever seen under the prefix of {application}/{connection}, "
    "while queues exist under another.",
    fix="Give the exporter the app's Redis prefix, or leave it out to have it discovered.",
)

ALERTS = (
    LEASE_BREACHED,
    JOB_ABANDONED,
    LEASE_NEAR_EXPIRY,
    UNSAFE_TIMEOUT,
    STALLED,
    WAIT_HIGH,
    BACKLOG_GROWING,
    PAUSED_TOO_LONG,
    *HAZARD_ALERTS,
    *DRIVER_ALERTS,
    FAILURES_HIGH,
    EVICTION_RISKS_JOBS,
    EVICTION_RISKS_LOCKS,
    PERSISTENCE_UNSAFE,
    MEMORY_HIGH,
    EVICTING,
    REFUSING_WRITES,
    DATA_LOST,
    QUEUES_DOWN,
    OTHER_SOURCE_DOWN,
    TIMERS_DISAGREE,
    PREFIX_MISMATCH,
    *HORIZON_ALERTS,
    *LOCKS_ALERTS,
    *BATCHES_ALERTS,
    *FAILED_TABLE_ALERTS,
)
