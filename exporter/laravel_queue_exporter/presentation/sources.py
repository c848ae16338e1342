"""Puts the sources and their outages into words."""

from collections.abc import Iterator
from typing import NamedTuple

from laravel_queue_exporter.model.quantities import counted, duration, timer
from laravel_queue_exporter.model.snapshot import Snapshot, SourceView


class Outage(NamedTuple):
    """One error on one server, with all the sources that it takes down."""

    server: str
    error: str | None
    sources: list[str]
    last_read: str


def outages(snapshot: Snapshot) -> list[Outage]:
    causes: dict[tuple[str, str | None], list[SourceView]] = {}
    for source in sorted(snapshot.sources, key=lambda source: source.source != "queues"):
        if not source.up:
            causes.setdefault((source.server, source.error), []).append(source)
    return [
        Outage(server, error, list(map(source_name, sources)), _last_read(snapshot, sources))
        for (server, error), sources in causes.items()
    ]


def source_name(source: SourceView) -> str:
    if source.source == "queues":
        return f"{source.application}/{source.connection}"
    return f"{source.application} {source.source}"


def _last_read(snapshot: Snapshot, sources: list[SourceView]) -> str:
    times = [source.last_success_at for source in sources if source.last_success_at is not None]
    return f"last read {duration(snapshot.generated_at - max(times))} ago" if times else "never read"


def source_facts(snapshot: Snapshot, source: SourceView) -> Iterator[str]:
    if source.source == "failed_jobs":
        for table in snapshot.failed_jobs:
            if table.application == source.application and table.unreadable_payloads:
                yield counted(table.unreadable_payloads, "unreadable payload")
    elif source.source == "queues":
        yield from _connection_facts(snapshot, (source.application, source.connection))


def _connection_facts(snapshot: Snapshot, owner: tuple[str, str]) -> Iterator[str]:
    for view in snapshot.connections:
        if (view.application, view.connection) != owner:
            continue
        if view.prefix is not None:
            yield f"prefix {view.prefix}" if view.prefix else "no prefix"
        yield from _retry_afters(snapshot, owner)
        if view.timers_disagree:
            yield "timers disagree"
        if view.late_looks:
            yield counted(view.late_looks, "late lease check")
        if view.unreadable_payloads:
            yield counted(view.unreadable_payloads, "unreadable payload")


def _retry_afters(snapshot: Snapshot, owner: tuple[str, str]) -> list[str]:
    """A learned value belongs to one queue, so a connection can have several."""
    known = {
        (queue.retry_after_seconds, queue.retry_after_learned)
        for queue in snapshot.queues
        if (queue.application, queue.connection) == owner and queue.retry_after_seconds is not None
    }
    texts = [
        timer("retry_after", seconds) + (" (learned)" if learned else "")
        for seconds, learned in sorted(known)
    ]
    return texts or [timer("retry_after", None)]
