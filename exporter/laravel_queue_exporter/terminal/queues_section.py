"""The table of queues, worst first."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from laravel_queue_exporter.model.quantities import UNKNOWN, duration
from laravel_queue_exporter.model.snapshot import QueueView, Snapshot
from laravel_queue_exporter.presentation.long_lists import first_names
from laravel_queue_exporter.presentation.queue_names import QueueNames
from laravel_queue_exporter.presentation.queues import may_be_stalled, ranked_queues
from laravel_queue_exporter.terminal.layout import (
    Paragraph,
    Table,
    heading,
    left_out,
    listed,
    phrase,
    remark,
    words,
)
from laravel_queue_exporter.terminal.severity import SEVERITY_STYLES

_HEADER = ("QUEUE", "READY", "DELAYED", "RESERVED", "WAIT", "STALLED", "FAILED")
_MAX_ROWS = _MAX_IDLE = 200


def queues_section(snapshot: Snapshot, names: QueueNames) -> Iterator[RenderableType]:
    if not snapshot.queues:
        yield heading("Queues")
        readable = all(each.up for each in snapshot.sources) and not any(
            each.hides_jobs for each in snapshot.unseen
        )
        yield remark("No queues seen yet." if readable else "No queues could be read.")
        return

    ranked = ranked_queues(snapshot)
    busy = [queue for queue in ranked if not queue.idle]
    rows = [
        [
            phrase(names.of(view), SEVERITY_STYLES[problem.severity] if problem else ""),
            *_figures(view, failed),
        ]
        for view, problem, failed in busy[:_MAX_ROWS]
    ]
    idle = [names.of(queue.view) for queue in ranked if queue.idle]

    yield heading("Queues", _legend(rows))
    if rows:
        yield Table(_HEADER, rows)
    yield from left_out(len(busy) - _MAX_ROWS, "queue")
    if idle:
        yield Paragraph(
            [*words(f"{len(idle):,} idle:", "dim"), *listed(first_names(idle, _MAX_IDLE), "dim")], hang=2
        )


def _legend(rows: list[list[Text]]) -> str:
    if not rows:
        return ""
    unknown = any(figure.plain == UNKNOWN for _, *figures in rows for figure in figures)
    return "FAILED: in the last 10 minutes" + (f"; {UNKNOWN} is unknown" if unknown else "")


def _figures(queue: QueueView, failed: int | None) -> list[Text]:
    return [
        phrase(f"{queue.ready:,}"),
        phrase(f"{queue.delayed:,}"),
        phrase(f"{queue.reserved:,}"),
        phrase(duration(queue.wait_seconds)),
        _stall(queue),
        phrase(UNKNOWN if failed is None else f"{failed:,}", "yellow" if failed else ""),
    ]


def _stall(queue: QueueView) -> Text:
    if may_be_stalled(queue):
        return phrase("maybe", "yellow")
    if queue.stalled_seconds is None:
        return phrase(UNKNOWN)
    return phrase(duration(queue.stalled_seconds), "yellow") if queue.stalled_seconds >= 1 else phrase("no")
