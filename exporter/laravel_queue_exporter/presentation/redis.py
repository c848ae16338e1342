"""Whether a Redis server keeps jobs safe, in words."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from laravel_queue_exporter.model.quantities import counted
from laravel_queue_exporter.model.snapshot import AtRisk, RedisServerView

Tone = Literal["critical", "warning", "good", "plain"]

_EVICTION_RISKS: dict[AtRisk, str] = {
    "jobs": "jobs can be evicted",
    "locks": "locks can be evicted",
    "latent": "unsafe once a memory limit is set",
}


class Fact(NamedTuple):
    """One verdict, and the settings that it is based on."""

    label: str
    verdict: str
    tone: Tone
    basis: str = ""


def redis_facts(server: RedisServerView) -> Iterator[Fact]:
    yield Fact("eviction", *_eviction(server), f"maxmemory-policy {server.maxmemory_policy}")
    basis = f"appendonly {server.appendonly}, appendfsync {server.appendfsync}"
    yield Fact("persistence", *_persistence(server), basis)
    if server.memory_used_ratio is not None:
        yield Fact("memory", f"{server.memory_used_ratio:.0%} of maxmemory", "plain")
    if server.refusing_writes:
        yield Fact("writes", f"refused: {server.refusing_writes}", "critical")
    if server.recent_evictions:
        yield Fact("evicted", f"{counted(server.recent_evictions, 'key')} recently", "warning")
    if server.recently_lost_jobs:
        yield Fact("lost", f"{counted(server.recently_lost_jobs, 'job')} recently", "critical")


def _eviction(server: RedisServerView) -> tuple[str, Tone]:
    if server.eviction_risks is None:
        return "unknown", "plain"
    if not server.eviction_risks:
        return "safe", "good"
    return ", ".join(_EVICTION_RISKS[risk] for risk in server.eviction_risks), "warning"


def _persistence(server: RedisServerView) -> tuple[str, Tone]:
    if server.persistence_unsafe is None:
        return "unknown", "plain"
    return ("unsafe", "warning") if server.persistence_unsafe else ("safe", "good")
