"""The part of the status report on batches."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from laravel_queue_exporter.model.batches import BatchView
from laravel_queue_exporter.model.quantities import counted, duration
from laravel_queue_exporter.model.snapshot import Snapshot
from laravel_queue_exporter.terminal.layout import Paragraph, Table, heading, listed, phrase, remark

_HEADER = ("BATCH", "STATE", "JOBS LEFT", "AGE", "UNCHANGED")


def batches_section(snapshot: Snapshot) -> Iterator[RenderableType]:
    for view in snapshot.batches:
        states = [f"{count:,} {state.replace('_', ' ')}" for state, count in view.counts.items() if count]
        if not states:
            continue
        yield heading("Batches", view.application)
        yield Paragraph(listed(states))
        if view.examples:
            yield Table(_HEADER, [_row(example) for example in view.examples])
        if (more := view.counts["stuck"] + view.counts["running"] - len(view.examples)) > 0:
            yield remark(f"{counted(more, 'more row')}, not shown.")


def _row(view: BatchView) -> list[Text]:
    batch = view.batch
    return [
        phrase(batch.id),
        phrase("stuck", "yellow") if view.stuck else phrase("running"),
        phrase(f"{batch.jobs_left:,}/{batch.total_jobs:,}"),
        *(phrase(duration(each)) for each in (batch.age_seconds, view.unchanged_seconds)),
    ]
