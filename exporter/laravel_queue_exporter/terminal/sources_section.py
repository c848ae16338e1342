"""The sources that are down, and the sources that can be read."""

from collections.abc import Iterator

from rich.console import RenderableType

from laravel_queue_exporter.model.snapshot import Snapshot
from laravel_queue_exporter.presentation.sources import SourceFacts, outages, source_name
from laravel_queue_exporter.terminal.layout import Paragraph, heading, left_out, listed, phrase, words

_SHOWN = 40


def down_sources_section(snapshot: Snapshot) -> Iterator[RenderableType]:
    down = outages(snapshot)
    if down:
        yield heading("Sources down", "their data may be missing below")
    for _, place, error, sources, last_read in down:
        title = [phrase("DOWN", "bold red"), phrase(f"{place}:", "bold")]
        affected = listed([*sources, last_read])
        yield Paragraph([*title, *affected], hang=2)
        if error:
            yield Paragraph(words(error), indent=4)


def readable_sources_section(snapshot: Snapshot) -> Iterator[RenderableType]:
    facts = SourceFacts(snapshot)
    readable = facts.readable(_SHOWN)
    if readable:
        yield heading("Sources read")
    for source in readable[:_SHOWN]:
        yield Paragraph([phrase(f"{source_name(source)}:"), *listed(facts.of(source))], hang=2)
    yield from left_out(len(readable) - _SHOWN, "source")
