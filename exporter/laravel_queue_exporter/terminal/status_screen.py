"""The status report fitted to one screen, for `--watch`, which cannot scroll."""

from bisect import bisect_right
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.segment import Segment, SegmentLines

from laravel_queue_exporter.model.snapshot import Snapshot
from laravel_queue_exporter.presentation.queue_names import QueueNames
from laravel_queue_exporter.terminal.layout import phrase
from laravel_queue_exporter.terminal.problems_section import problems_section
from laravel_queue_exporter.terminal.status_report import status_report


@dataclass(frozen=True, slots=True)
class StatusScreen:
    """Keeps half the screen for the queues and leases, and says when it has left something out."""

    snapshot: Snapshot

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        def lines_of(renderable: RenderableType) -> list[list[Segment]]:
            return console.render_lines(renderable, options.reset_height(), pad=False)

        def lines_to_explain(count: int) -> int:
            return len(lines_of(Group(*problems_section(self.snapshot, QueueNames(self.snapshot), count))))

        height = options.size.height
        lines = lines_of(status_report(self.snapshot))
        if len(lines) > height:
            counts = range(1, len(self.snapshot.problems) + 1)
            explained = bisect_right(counts, height // 2, key=lines_to_explain)
            note = phrase("Cut to fit the screen. Without --watch, status shows it all.", "reverse")
            lines = [*lines_of(status_report(self.snapshot, explained))[: height - 1], *lines_of(note)]
        yield SegmentLines(lines, new_lines=True)
