"""New `failed_jobs` rows, by class and reason."""

from collections.abc import Iterator

from rich.console import RenderableType

from laravel_queue_exporter.model.quantities import counted
from laravel_queue_exporter.model.snapshot import FailedJobsView, Snapshot
from laravel_queue_exporter.presentation.queue_names import QueueNames
from laravel_queue_exporter.terminal.layout import Paragraph, Table, heading, listed, phrase, remark, words

_SHOWN = 10
_EXCEPTIONS_SHOWN = 5
_NO_HISTORY = "A single run cannot tell which are recent. Use --watch or --url."
_HEADER = ("JOB", "REASON", "LAST 10M", "SINCE START")


def failures_section(snapshot: Snapshot, names: QueueNames) -> Iterator[RenderableType]:
    if not snapshot.failed_jobs:
        return
    stored = sum(view.stored for view in snapshot.failed_jobs)

    yield heading("Failures", f"{counted(stored, 'row')} in failed_jobs")
    yield from _new_failures(snapshot, names)
    for view in snapshot.failed_jobs:
        yield from _table_facts(view, f"{view.application}: " if len(snapshot.failed_jobs) > 1 else "")


def _new_failures(snapshot: Snapshot, names: QueueNames) -> Iterator[RenderableType]:
    failures = sorted(
        (
            (view, failure)
            for view in snapshot.failed_jobs
            for failure in view.failures
            if failure.total or failure.recent
        ),
        key=lambda pair: (-pair[1].recent, -pair[1].total),
    )
    if not failures:
        watched = snapshot.watched_seconds is not None
        yield remark("None since monitoring started." if watched else _NO_HISTORY)
        return
    rows = [
        [
            phrase(
                f"{failure.job_class} on {names.format(view.application, failure.connection, failure.queue)}"
            ),
            phrase(failure.reason),
            phrase(f"{failure.recent:,}", "yellow" if failure.recent else ""),
            phrase(f"{failure.total:,}"),
        ]
        for view, failure in failures[:_SHOWN]
    ]
    yield Table(_HEADER, rows)
    if len(failures) > _SHOWN:
        yield remark(f"{counted(len(failures) - _SHOWN, 'more kind')}, not shown.")


def _table_facts(view: FailedJobsView, prefix: str) -> Iterator[RenderableType]:
    if (table := view.table) is None or not table.exceptions:
        return
    facts = (
        [f"The oldest row is at least {counted(table.oldest_days, 'day')} old."] if table.oldest_days else []
    )
    facts += [f"The table's size is {table.size_bytes / 1e6:,.1f} MB."] if table.size_bytes else []
    facts.append("Exceptions in its newest rows:")
    classes = [f"{each.exception_class} ({each.rows:,})" for each in table.exceptions[:_EXCEPTIONS_SHOWN]]
    yield Paragraph([*words(prefix + " ".join(facts)), *listed(classes)], hang=2)
