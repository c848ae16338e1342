"""The alerts on a Redis server that can lose jobs, or has lost them."""

from collections.abc import Callable
from dataclasses import replace

from laravel_queue_exporter.alerting.alert import MINUTE, Alert, Detail
from laravel_queue_exporter.alerting.evidence import Evidence, Labels
from laravel_queue_exporter.metrics import redis as redis_metrics
from laravel_queue_exporter.model.snapshot import RedisServerView

_SERVER = ("server",)
# Only Dragonfly has the policy `eviction`, and it cannot be set by that name.
_DRAGONFLY_FIX = "Start Dragonfly without --cache_mode, and keep the cache on another server."


def _of_server(text: Callable[[RedisServerView], str]) -> Callable[[Evidence, Labels], Detail]:
    def describe(evidence: Evidence, labels: Labels) -> Detail:
        servers = (each for each in evidence.snapshot.redis_servers if each.server == labels["server"])
        return Detail(next(map(text, servers), ""))

    return describe


def _policy(evidence: Evidence, labels: Labels) -> Detail:
    for server in evidence.snapshot.redis_servers:
        if server.server == labels["server"]:
            policy = server.maxmemory_policy
            return Detail(f"maxmemory-policy is {policy}.", _DRAGONFLY_FIX if policy == "eviction" else None)
    return Detail()


def _stored_jobs(evidence: Evidence, labels: Labels) -> Detail:
    users = {(source.application, source.connection) for source in evidence.sources(labels)}
    queues = [queue for queue in evidence.snapshot.queues if (queue.application, queue.connection) in users]
    jobs = sum(queue.ready + queue.delayed + queue.reserved for queue in queues)
    hint = "If these are too few to fill it, the memory holds Horizon's history or the cache."
    return Detail(f"Jobs in its queues: {jobs:,}. {hint}" if queues else "")


EVICTION_RISKS_JOBS = Alert(
    name="LaravelQueueRedisEvictionUnsafe",
    severity="warning",
    metric=redis_metrics.EVICTION_UNSAFE,
    where={"at_risk": ("jobs",)},
    identity=_SERVER,
    summary="Redis at {server} can evict whole queues when it reaches its memory limit.",
    fix="Set maxmemory-policy to noeviction, and keep the cache on another Redis server.",
    describe=_policy,
)
EVICTION_RISKS_LOCKS = replace(
    EVICTION_RISKS_JOBS,
    severity="info",
    where={"at_risk": ("locks", "latent")},
    inhibited_by=(EVICTION_RISKS_JOBS,),
    summary="Redis at {server} has a policy that evicts keys. "
    "Under a memory limit it can delete job locks. With allkeys-* it can delete jobs too.",
)
PERSISTENCE_UNSAFE = Alert(
    name="LaravelQueueRedisPersistenceUnsafe",
    severity="info",
    metric=redis_metrics.PERSISTENCE_UNSAFE,
    identity=_SERVER,
    summary="Redis at {server} can lose jobs when it restarts. "
    "Its append-only file is off, failing or not synced.",
    fix="Set appendonly yes and appendfsync everysec, unless a managed service keeps replicas for you.",
    describe=_of_server(lambda s: f"appendonly is {s.appendonly}, appendfsync is {s.appendfsync}."),
)
MEMORY_HIGH = Alert(
    name="LaravelQueueRedisMemoryHigh",
    severity="warning",
    metric=redis_metrics.MEMORY_USED,
    identity=_SERVER,
    threshold=0.9,
    hold=10 * MINUTE,
    unit="ratio",
    summary="Redis at {server} uses {value} of its memory limit.",
    fix="Drain the backlog, trim Horizon's history or raise maxmemory. "
    "At the limit, Redis refuses writes or evicts keys.",
    describe=_stored_jobs,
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
    describe=_policy,
)
REFUSING_WRITES = Alert(
    name="LaravelQueueRedisRefusingWrites",
    severity="critical",
    metric=redis_metrics.REFUSING_WRITES,
    identity=_SERVER,
    summary="Redis at {server} is refusing writes, so dispatches fail.",
    fix="If its memory is full, raise maxmemory. If a save failed, free disk space. "
    "Do not flush it: it still holds the jobs.",
    describe=_of_server(lambda server: f"The cause: {server.refusing_writes}."),
)
DATA_LOST = Alert(
    name="LaravelQueueRedisDataLost",
    severity="critical",
    metric=redis_metrics.RECENT_DATA_LOSS,
    identity=_SERVER,
    summary="Redis at {server} lost jobs before they ran, in a flush, a restart or an eviction.",
    fix="Dispatch the lost work again from the app's own records. "
    "Keep the cache out of the queues' database, turn on appendonly, and use noeviction.",
    describe=_of_server(lambda server: f"Jobs lost: at least {server.recently_lost_jobs}."),
)

REDIS_ALERTS = (
    EVICTION_RISKS_JOBS,
    EVICTION_RISKS_LOCKS,
    PERSISTENCE_UNSAFE,
    MEMORY_HIGH,
    EVICTING,
    REFUSING_WRITES,
    DATA_LOST,
)
