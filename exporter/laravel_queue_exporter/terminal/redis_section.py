"""Whether each Redis server keeps jobs safe."""

from collections.abc import Iterator

from rich.console import RenderableType

from laravel_queue_exporter.model.snapshot import Snapshot
from laravel_queue_exporter.presentation.redis import Tone, redis_facts
from laravel_queue_exporter.terminal.layout import Paragraph, heading, phrase, words

_LABEL_WIDTH = len("persistence ")
_STYLES: dict[Tone, str] = {"critical": "bold red", "warning": "yellow", "good": "green", "plain": ""}


def redis_section(snapshot: Snapshot) -> Iterator[RenderableType]:
    for server in snapshot.redis_servers:
        yield heading(f"Redis {server.server}")
        for fact in redis_facts(server):
            label = phrase(fact.label.ljust(_LABEL_WIDTH), "dim")
            basis = [phrase(f"({fact.basis})")] if fact.basis else []
            yield Paragraph([label, *words(fact.verdict, _STYLES[fact.tone]), *basis], hang=_LABEL_WIDTH + 1)
