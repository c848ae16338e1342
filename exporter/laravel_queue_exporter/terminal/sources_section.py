"""The sources that are down, and the sources that can be read."""

from collections.abc import Iterator

from rich.console import RenderableType

from laravel_queue_exporter.model.snapshot import Snapshot
from laravel_queue_exporter.presentation.sources import outages, source_facts, source_name
from laravel_queue_exporter.terminal.layout import Paragraph, heading, listed, phrase, words


def down_sources_section(snapshot: Snapshot) -> Iterator[RenderableType]:
    down = outages(snapshot)
    if down:
        yield heading("Sources down", "their data may be missing below")
    for server, error, sources, last_read in down:
        title = [phrase("DOWN", "bold red"), phrase(f"{server}:", "bold")]
        affected = listed([*sources, last_read])
        yield Paragraph([*title, *affected], hang=2)
        if error:
            yield Paragraph(words(error), indent=4)


def readable_sources_section(snapshot: Snapshot) -> Iterator[RenderableType]:
    readable = [source for source in snapshot.sources if source.up]
    if readable:
        yield heading("Sources read")
    for source in readable:
        facts = [source.server, *source_facts(snapshot, source)]
        yield Paragraph([phrase(f"{source_name(source)}:"), *listed(facts)], hang=2)
