"""Which figures a server's INFO is enough for. Services that only speak Redis's protocol leave fields out."""

from collections.abc import Iterator, Mapping
from typing import Literal

from laravel_queue_exporter.model.readings import RedisInfo
from laravel_queue_exporter.model.snapshot import Unseen

Figure = Literal["data loss", "evictions", "eviction policy", "memory use", "persistence", "refused writes"]


def missing_fields(info: RedisInfo) -> dict[Figure, list[str]]:
    """The figures that are unknown, each with what INFO lacks for it."""
    evicted = {"evicted_keys": info.evicted_keys}
    policy = {"maxmemory_policy": info.maxmemory_policy, "maxmemory": info.maxmemory}
    memory = {"used_memory": info.used_memory, "maxmemory": info.maxmemory}
    needs: dict[Figure, Mapping[str, object]] = {
        "data loss": {"run_id": info.run_id, "commandstats": info.zrem_calls, **evicted},
        "evictions": evicted,
        "eviction policy": policy,
        "memory use": memory,
        "persistence": {"aof_enabled": info.appendonly},
        "refused writes": {**policy, **memory},
    }
    return {
        figure: missing
        for figure, fields in needs.items()
        if (missing := [name for name, value in fields.items() if value is None])
    }


def not_monitored(server: str, info: RedisInfo) -> Iterator[Unseen]:
    if missing := missing_fields(info):
        fields = dict.fromkeys(name for names in missing.values() for name in names)
        yield Unseen(
            f"Redis at {server} is not monitored for {', '.join(missing)}",
            f"Its INFO does not give {', '.join(fields)}. Use the service's own monitoring for these.",
        )
