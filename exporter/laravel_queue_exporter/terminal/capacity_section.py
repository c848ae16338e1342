"""The worker sum of each busy queue, and the timers that its measured runs call for."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from laravel_queue_exporter.analysis.proposal import proposal_for
from laravel_queue_exporter.model.snapshot import QueueView, Snapshot
from laravel_queue_exporter.terminal.layout import Paragraph, Table, heading, phrase, remark, words
from laravel_queue_exporter.terminal.quantities import UNKNOWN, duration
from laravel_queue_exporter.terminal.queue_names import QueueNames

_HEADER = ("QUEUE", "IN/S", "OUT/S", "JOB", "BUSY", "NEEDED", "PRESENT", "DRAINS IN")
_MOST_QUEUES = 10
_MOST_PROPOSALS = 5
# Runs are timed a poll apart, so a shorter one says little.
_SHORTEST_TELLING_RUN = 10


def capacity_section(snapshot: Snapshot, names: QueueNames) -> Iterator[RenderableType]:
    active = [
        queue for queue in snapshot.queues if queue.flow.workers_needed or queue.flow.completions_per_second
    ]
    active.sort(key=lambda queue: -(queue.flow.workers_needed or 0))
    proposals = [(proposal, queue) for queue in snapshot.queues if (proposal := proposal_for(queue))]
    proposals = [pair for pair in proposals if pair[0].longest_run_seconds >= _SHORTEST_TELLING_RUN]
    if active or proposals:
        yield heading(
            "Capacity", f"workers over the last minute; {UNKNOWN} cannot be measured" if active else ""
        )
    if active:
        yield Table(_HEADER, [[phrase(names.of(queue)), *_figures(queue)] for queue in active[:_MOST_QUEUES]])
    if len(active) > _MOST_QUEUES:
        yield remark(f"And {len(active) - _MOST_QUEUES:,} more that need fewer workers.")
    for proposal, queue in sorted(proposals, key=lambda pair: -pair[0].longest_run_seconds)[:_MOST_PROPOSALS]:
        ladder = proposal.ladder
        advice = (
            f"ran for {duration(proposal.longest_run_seconds)}, the longest seen. That calls for "
            f"a timeout of at least {ladder.timeout}s and a retry_after of {ladder.retry_after}s."
        )
        yield Paragraph([phrase(f"{names.of(queue)}:"), phrase(proposal.job_class), *words(advice)], hang=2)


def _figures(queue: QueueView) -> list[Text]:
    flow = queue.flow
    short = queue.workers is not None and (flow.workers_needed or 0) > queue.workers
    return [
        _number(flow.arrivals_per_second),
        _number(flow.completions_per_second),
        _number(flow.mean_job_seconds, "s"),
        _number(flow.busy_workers),
        _number(flow.workers_needed, style="yellow" if short else ""),
        phrase(UNKNOWN if queue.workers is None else str(queue.workers)),
        _drain(queue),
    ]


def _number(value: float | None, unit: str = "", style: str = "") -> Text:
    return phrase(UNKNOWN if value is None else f"{value:,.1f}{unit}", style)


def _drain(queue: QueueView) -> Text:
    if queue.flow.drain_seconds is not None:
        return phrase(duration(queue.flow.drain_seconds))
    return phrase(UNKNOWN) if queue.flow.completions_per_second is None else phrase("never", "yellow")
