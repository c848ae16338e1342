"""The alerts on `failed_jobs`."""

from collections import Counter

from laravel_queue_exporter.alerting.alert import MINUTE, Alert, Detail
from laravel_queue_exporter.alerting.evidence import MAX_NAMED, Evidence, Labels
from laravel_queue_exporter.metrics import failures as failure_metrics
from laravel_queue_exporter.metrics.queues import QUEUE_LABELS
from laravel_queue_exporter.model.quantities import counted
from laravel_queue_exporter.model.snapshot import FailedJobsView

_SPENT_ON_RELEASES = (
    "No lease was seen to run out on this queue in the last hour. "
    "So releases probably used up the attempts, for example under a rate limit or an overlap lock. "
    "Give the job more tries, or a later retryUntil()."
)


def _causes(evidence: Evidence, labels: Labels) -> Detail:
    wanted = tuple(labels[name] for name in QUEUE_LABELS)
    causes: Counter[tuple[str, str]] = Counter()
    exceptions = ""
    for table in evidence.failed_jobs(labels):
        for count in table.failures:
            if (table.application, count.connection, count.queue) == wanted:
                causes[count.job_class, count.reason] += count.recent
                exceptions = _top_exceptions(table)
    top = (+causes).most_common(MAX_NAMED)
    counts = "; ".join(f"{job_class} ({reason}): {count}" for (job_class, reason), count in top)
    out_of_attempts = {reason for (_, reason), _ in top} == {"max_attempts"}
    return Detail(
        f"{counts}. {exceptions}" if exceptions else counts,
        _SPENT_ON_RELEASES if out_of_attempts and _no_lease_ran_out(evidence, labels) else None,
    )


def _no_lease_ran_out(evidence: Evidence, labels: Labels) -> bool:
    """False unless it is certain. Some stores hide breaches, and some are missed without retry_after."""
    queues = evidence.queues(labels)
    watched = bool(queues) and not evidence.hides_breaches(labels)
    return watched and all(queue.retry_after_seconds and not queue.breaches for queue in queues)


def _top_exceptions(view: FailedJobsView) -> str:
    counts = view.table.exceptions[:MAX_NAMED] if view.table else ()
    named = ", ".join(f"{count.exception_class} ({count.rows})" for count in counts)
    return f"Exceptions in the table's newest rows: {named}." if named else ""


def _age_and_size(evidence: Evidence, labels: Labels) -> Detail:
    facts = []
    for view in evidence.failed_jobs(labels):
        if table := view.table:
            if table.size_bytes:
                facts.append(f"Its size is {table.size_bytes / 1e6:,.0f} MB.")
            if table.oldest_days:
                facts.append(f"Its oldest row is at least {counted(table.oldest_days, 'day')} old.")
            facts.append(_top_exceptions(view))
    return Detail(" ".join(facts))


FAILURES_HIGH = Alert(
    name="LaravelQueueFailuresHigh",
    severity="warning",
    metric=failure_metrics.RECENT_FAILURES,
    identity=QUEUE_LABELS,
    combine="sum",
    threshold=10,
    source="failed_jobs",
    summary="{value} jobs failed on {application}/{connection}/{queue} in the last 10 minutes.",
    fix="Read the exceptions in failed_jobs. Before retrying a max_attempts failure, "
    "check whether its first run finished.",
    describe=_causes,
)
FAILED_TABLE_LARGE = Alert(
    name="LaravelQueueFailedTableLarge",
    severity="info",
    metric=failure_metrics.FAILED_JOBS,
    identity=("application",),
    threshold=100_000,
    hold=60 * MINUTE,
    source="failed_jobs",
    summary="The failed_jobs table of {application} holds {value} rows, "
    "each with a payload and a stack trace.",
    fix="Retry or export what is still needed, then schedule queue:prune-failed with --hours.",
    describe=_age_and_size,
)
