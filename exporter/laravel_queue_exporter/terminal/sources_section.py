"""What is read: the sources that are down, and those that answer."""

from collections.abc import Iterator

from rich.console import RenderableType

from laravel_queue_exporter.model.snapshot import Snapshot, SourceView
from laravel_queue_exporter.terminal.layout import Paragraph, heading, listed, phrase, words
from laravel_queue_exporter.terminal.quantities import counted, duration, timer


def down_sources_section(snapshot: Snapshot) -> Iterator[RenderableType]:
    """One entry for each cause, however many sources it takes down."""
    causes: dict[tuple[str, str | None], list[SourceView]] = {}
    for source in sorted(snapshot.sources, key=lambda source: source.source != "queues"):
        if not source.up:
            causes.setdefault((source.server, source.error), []).append(source)
    if causes:
        yield heading("Sources down", "what they hold is unknown, and is left out below")
    for (server, error), sources in causes.items():
        title = [phrase("DOWN", "bold red"), phrase(f"{server}:", "bold")]
        affected = listed([*map(_name, sources), _last_read(snapshot, sources)])
        yield Paragraph([*title, *affected], hang=2)
        if error:
            yield Paragraph(words(error), indent=4)


def readable_sources_section(snapshot: Snapshot) -> Iterator[RenderableType]:
    readable = [source for source in snapshot.sources if source.up]
    if readable:
        yield heading("Sources read")
    for source in readable:
        facts = [source.server, *_facts(snapshot, source)]
        yield Paragraph([phrase(f"{_name(source)}:"), *listed(facts)], hang=2)


def _name(source: SourceView) -> str:
    if source.source == "queues":
        return f"{source.application}/{source.connection}"
    return f"{source.application} {source.source}"


def _last_read(snapshot: Snapshot, sources: list[SourceView]) -> str:
    times = [source.last_success_at for source in sources if source.last_success_at is not None]
    return f"last read {duration(snapshot.generated_at - max(times))} ago" if times else "never read"


def _facts(snapshot: Snapshot, source: SourceView) -> Iterator[str]:
    if source.source == "failed_jobs":
        for table in snapshot.failed_jobs:
            if table.application == source.application and table.unreadable_payloads:
                yield counted(table.unreadable_payloads, "unreadable payload")
        return

    owner = source.application, source.connection
    for view in snapshot.connections:
        if (view.application, view.connection) != owner:
            continue
        if view.prefix is not None:
            yield f"prefix {view.prefix}" if view.prefix else "no prefix"
        yield from _retry_afters(snapshot, owner)
        if view.timers_disagree:
            yield "timers disagree"
        if view.late_looks:
            yield counted(view.late_looks, "late look")
        if view.unreadable_payloads:
            yield counted(view.unreadable_payloads, "unreadable payload")


def _retry_afters(snapshot: Snapshot, owner: tuple[str, str]) -> list[str]:
    """A learned value belongs to one queue, so a connection can have several."""
    known = {
        (queue.retry_after_seconds, queue.retry_after_learned)
        for queue in snapshot.queues
        if (queue.application, queue.connection) == owner and queue.retry_after_seconds is not None
    }
    spelled = [
        timer("retry_after", seconds) + (" (learned)" if learned else "")
        for seconds, learned in sorted(known)
    ]
    return spelled or [timer("retry_after", None)]
