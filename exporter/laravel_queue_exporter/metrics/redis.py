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
    "Whether Redis's eviction policy can delete the jobs or locks that at_risk names (1) or not "
    "(0). Latent means that it could once maxmemory is set.",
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
    "Whether Redis can lose jobs in a restart (1) or not (0). "
    "It can if AOF is off or failing, or appendfsync is no.",
    lambda s: s.persistence_unsafe,
)
MEMORY_USED = _of_server(
    "memory_used_ratio", "Memory that Redis uses, divided by maxmemory.", lambda s: s.memory_used_ratio
)
REFUSING_WRITES = _of_server(
    "refusing_writes",
    "Whether Redis refuses writes (1) or not (0).",
    lambda s: True if s.refusing_writes else (False if s.sees_refusals else None),
)
RECENT_EVICTIONS = _of_server(
    "recent_evictions",
    "Number of keys that Redis evicted in the last 10 minutes.",
    lambda s: s.recent_evictions,
)
RECENT_DATA_LOSS = _of_server(
    "recent_data_loss",
    "Whether Redis lost jobs in a flush, a restart or an eviction in the last 10 minutes (1) or not (0).",
    lambda s: None if s.recently_lost_jobs is None else s.recently_lost_jobs > 0,
)
REDIS_INFO = Metric(
    PREFIX + "redis_info",
    "The Redis server's eviction and persistence settings, as labels. The value is always 1.",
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
