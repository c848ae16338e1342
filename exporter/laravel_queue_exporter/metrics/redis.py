"""The metrics of each Redis server."""

from collections.abc import Callable
from typing import get_args

from laravel_queue_exporter.metrics.metric import PREFIX, Metric
from laravel_queue_exporter.model.snapshot import AtRisk, RedisServerView


def _of_server(name: str, text: str, value: Callable[[RedisServerView], float | None]) -> Metric:
    return Metric(
        f"{PREFIX}redis_{name}",
        text,
        ("server",),
        lambda snapshot: [((server.server,), value(server)) for server in snapshot.redis_servers],
    )


EVICTION_UNSAFE = Metric(
    PREFIX + "redis_eviction_unsafe",
    "Whether the eviction policy can delete jobs or locks. Latent: it could once maxmemory is set.",
    ("server", "at_risk"),
    lambda snapshot: [
        ((server.server, at_risk), at_risk in server.eviction_risks)
        for server in snapshot.redis_servers
        if server.eviction_risks is not None
        for at_risk in get_args(AtRisk)
    ],
)
PERSISTENCE_UNSAFE = _of_server(
    "persistence_unsafe",
    "Whether AOF is off or failing, or appendfsync is no.",
    lambda s: s.persistence_unsafe,
)
MEMORY_USED = _of_server("memory_used_ratio", "Memory used over maxmemory.", lambda s: s.memory_used_ratio)
REFUSING_WRITES = _of_server(
    "refusing_writes", "Whether the server refuses writes.", lambda s: s.refusing_writes is not None
)
RECENT_EVICTIONS = _of_server(
    "recent_evictions", "Keys evicted in the last 10 minutes.", lambda s: s.recent_evictions
)
RECENT_DATA_LOSS = _of_server(
    "recent_data_loss",
    "Whether jobs vanished unconsumed in a flush, a restart or an eviction in the last 10 minutes.",
    lambda s: None if s.recently_lost_jobs is None else s.recently_lost_jobs > 0,
)
REDIS_INFO = Metric(
    PREFIX + "redis_info",
    "The server's settings, as labels.",
    ("server", "maxmemory_policy", "appendonly", "appendfsync"),
    lambda snapshot: [
        ((s.server, s.maxmemory_policy, s.appendonly, s.appendfsync), 1) for s in snapshot.redis_servers
    ],
)

REDIS_METRICS = (
    EVICTION_UNSAFE,
    PERSISTENCE_UNSAFE,
    MEMORY_USED,
    REFUSING_WRITES,
    RECENT_EVICTIONS,
    RECENT_DATA_LOSS,
    REDIS_INFO,
)
