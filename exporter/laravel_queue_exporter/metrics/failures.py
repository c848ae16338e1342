"""The metrics of `failed_jobs`."""

from collections.abc import Callable, Iterator

from laravel_queue_exporter.metrics.metric import PREFIX, Metric, Sample
from laravel_queue_exporter.metrics.queues import QUEUE_LABELS
from laravel_queue_exporter.model.failed_table import FailedTableView
from laravel_queue_exporter.model.snapshot import FailureCount, Snapshot

_DAY = 86_400


def _by_cause(name: str, text: str, value: Callable[[FailureCount], float]) -> Metric:
    def samples(snapshot: Snapshot) -> Iterator[Sample]:
        for table in snapshot.failed_jobs:
            for count in table.failures:
                yield (
                    (table.application, count.connection, count.queue, count.job_class, count.reason),
                    value(count),
                )

    return Metric(PREFIX + name, text, (*QUEUE_LABELS, "job_class", "reason"), samples)


def _tables(snapshot: Snapshot) -> list[tuple[str, FailedTableView]]:
    return [(view.application, view.table) for view in snapshot.failed_jobs if view.table]


FAILURES = _by_cause(
    "failures_total",
    "Total number of jobs added to failed_jobs since the exporter started.",
    lambda count: count.total,
)
RECENT_FAILURES = _by_cause(
    "recent_failures", "Number of jobs added to failed_jobs in the last 10 minutes.", lambda c: c.recent
)
FAILED_JOBS = Metric(
    PREFIX + "failed_jobs",
    "Number of rows in the failed_jobs table.",
    ("application",),
    lambda snapshot: [((table.application,), table.stored) for table in snapshot.failed_jobs],
)
FAILED_JOBS_AGE = Metric(
    PREFIX + "failed_jobs_age_seconds",
    "Age of the oldest row in failed_jobs, in seconds. "
    "It is a lower bound in whole days, because the app's time zone is unknown.",
    ("application",),
    lambda snapshot: [
        ((name,), table.oldest_days * _DAY)
        for name, table in _tables(snapshot)
        if table.oldest_days is not None
    ],
)
FAILED_JOBS_SIZE = Metric(
    PREFIX + "failed_jobs_size_bytes",
    "Size of the failed_jobs table and its indexes, in bytes, from the server's statistics.",
    ("application",),
    lambda snapshot: [((name,), table.size_bytes) for name, table in _tables(snapshot)],
)
FAILED_JOBS_BY_EXCEPTION = Metric(
    PREFIX + "failed_jobs_by_exception",
    "Number of the newest 500 rows of failed_jobs that have this exception class. "
    "Only the 10 most frequent classes are shown.",
    ("application", "exception_class"),
    lambda snapshot: [
        ((name, count.exception_class), count.rows)
        for name, table in _tables(snapshot)
        for count in table.exceptions
    ],
)

FAILURE_METRICS = (
    FAILURES,
    RECENT_FAILURES,
    FAILED_JOBS,
    FAILED_JOBS_AGE,
    FAILED_JOBS_SIZE,
    FAILED_JOBS_BY_EXCEPTION,
)
