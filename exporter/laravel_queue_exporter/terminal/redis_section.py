"""Whether each Redis server keeps jobs safe."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from laravel_queue_exporter.model.snapshot import AtRisk, RedisServerView, Snapshot
from laravel_queue_exporter.terminal.layout import Paragraph, heading, phrase, words
from laravel_queue_exporter.terminal.quantities import counted

_LABEL_WIDTH = len("persistence ")
_EVICTION_RISKS: dict[AtRisk, str] = {
    "jobs": "jobs can be evicted",
    "locks": "locks can be evicted",
    "latent": "unsafe once a memory limit is set",
}


def redis_section(snapshot: Snapshot) -> Iterator[RenderableType]:
    for server in snapshot.redis_servers:
        yield heading(f"Redis {server.server}")
        yield _fact("eviction", [*_eviction(server), phrase(f"(maxmemory-policy {server.maxmemory_policy})")])
        yield _fact("persistence", _persistence(server))
        if server.memory_used_ratio is not None:
            yield _fact("memory", words(f"{server.memory_used_ratio:.0%} of maxmemory"))
        if server.refusing_writes:
            yield _fact("writes", words(f"refused: {server.refusing_writes}", "bold red"))
        if server.recent_evictions:
            yield _fact("evicted", words(f"{counted(server.recent_evictions, 'key')} recently", "yellow"))
        if server.recently_lost_jobs:
            yield _fact("lost", words(f"{counted(server.recently_lost_jobs, 'job')} recently", "bold red"))


def _fact(label: str, value: list[Text]) -> Paragraph:
    return Paragraph([phrase(label.ljust(_LABEL_WIDTH), "dim"), *value], hang=_LABEL_WIDTH + 1)


def _eviction(server: RedisServerView) -> list[Text]:
    if server.eviction_risks is None:
        return words("unknown")
    if not server.eviction_risks:
        return words("safe", "green")
    return words(", ".join(_EVICTION_RISKS[risk] for risk in server.eviction_risks), "yellow")


def _persistence(server: RedisServerView) -> list[Text]:
    verdict, style = {None: ("unknown", ""), True: ("unsafe", "yellow"), False: ("safe", "green")}[
        server.persistence_unsafe
    ]
    return [
        phrase(verdict, style),
        phrase(f"(appendonly {server.appendonly}, appendfsync {server.appendfsync})"),
    ]
