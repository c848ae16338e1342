"""The alert on the `failed_jobs` table as a whole."""

from collections.abc import Mapping

from laravel_queue_exporter.alerting.alert import Alert, Detail
from laravel_queue_exporter.metrics.failure_metrics import FAILED_JOBS
from laravel_queue_exporter.model.snapshot import FailedJobsView, Snapshot

_MOST_NAMED = 3


def commonest_exceptions(view: FailedJobsView) -> str:
    counts = view.table.exceptions[:_MOST_NAMED] if view.table else ()
    named = ", ".join(f"{count.exception_class} ({count.rows})" for count in counts)
    return f"Exceptions in the table's newest rows: {named}." if named else ""


def _age_and_size(snapshot: Snapshot, labels: Mapping[str, str]) -> Detail:
    facts = []
    for view in snapshot.failed_jobs:
        if view.application == labels["application"] and (table := view.table):
            if table.size_bytes:
                facts.append(f"It takes {table.size_bytes / 1e6:,.0f} MB.")
            if table.oldest_days:
                facts.append(f"Its oldest row is at least {table.oldest_days:,} d old.")
            facts.append(commonest_exceptions(view))
    return Detail(" ".join(facts))


FAILED_TABLE_LARGE = Alert(
    name="LaravelQueueFailedTableLarge",
    severity="info",
    metric=FAILED_JOBS,
    identity=("application",),
    threshold=100_000,
    hold=3600,
    source="failed_jobs",
    summary="The failed_jobs table of {application} holds {value} rows, each with a payload and a "
    "stack trace.",
    fix="Retry or export what is still needed, then schedule queue:prune-failed with --hours.",
    describe=_age_and_size,
)

FAILED_TABLE_ALERTS: tuple[Alert, ...] = (FAILED_TABLE_LARGE,)
