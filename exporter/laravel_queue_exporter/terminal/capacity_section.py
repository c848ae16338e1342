"""The workers that each busy queue needs, and the timers that its measured runs need."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from laravel_queue_exporter.model.quantities import UNKNOWN, duration
from laravel_queue_exporter.model.snapshot import QueueView, Snapshot
from laravel_queue_exporter.presentation.queue_names import QueueNames
from laravel_queue_exporter.presentation.queues import (
    drain_time,
    proposal_text,
    proposals,
    short_of_workers,
    working_queues,
)
from laravel_queue_exporter.terminal.layout import Paragraph, Table, heading, phrase, remark, words

_HEADER = ("QUEUE", "IN/S", "OUT/S", "JOB", "BUSY", "NEEDED", "PRESENT", "DRAINS IN")
_MAX_QUEUES = 10
_MAX_PROPOSALS = 5


def capacity_section(snapshot: Snapshot, names: QueueNames) -> Iterator[RenderableType]:
    active, proposed = working_queues(snapshot.queues), proposals(snapshot.queues)
    if active or proposed:
        yield heading(
            "Capacity", f"workers over the last minute; {UNKNOWN} cannot be measured" if active else ""
        )
    if active:
        yield Table(_HEADER, [[phrase(names.of(queue)), *_figures(queue)] for queue in active[:_MAX_QUEUES]])
    if len(active) > _MAX_QUEUES:
        yield remark(f"And {len(active) - _MAX_QUEUES:,} more that need fewer workers.")
    for proposal, queue in proposed[:_MAX_PROPOSALS]:
        advice = proposal_text(proposal)
        yield Paragraph([phrase(f"{names.of(queue)}:"), phrase(proposal.job_class), *words(advice)], hang=2)


def _figures(queue: QueueView) -> list[Text]:
    flow, drain = queue.flow, drain_time(queue)
    return [
        _number(flow.arrivals_per_second),
        _number(flow.completions_per_second),
        phrase(duration(flow.mean_job_seconds, decimals=1)),
        _number(flow.busy_workers),
        _number(flow.workers_needed, style="yellow" if short_of_workers(queue) else ""),
        phrase(UNKNOWN if queue.workers is None else str(queue.workers)),
        phrase(drain, "yellow" if drain == "never" else ""),
    ]


def _number(value: float | None, style: str = "") -> Text:
    return phrase(UNKNOWN if value is None else f"{value:,.1f}", style)
