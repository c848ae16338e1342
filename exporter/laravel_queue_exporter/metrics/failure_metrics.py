"""The metrics of `failed_jobs`."""

from collections.abc import Callable, Iterator

from laravel_queue_exporter.metrics.metric import PREFIX, Metric, Sample
from laravel_queue_exporter.metrics.queue_metrics import QUEUE_LABELS
from laravel_queue_exporter.model.snapshot import FailureCount, Snapshot


def _by_cause(name: str, text: str, value: Callable[[FailureCount], float]) -> Metric:
    def samples(snapshot: Snapshot) -> Iterator[Sample]:
        for table in snapshot.failed_jobs:
            for count in table.failures:
                yield (
                    (table.application, count.connection, count.queue, count.job_class, count.reason),
                    value(count),
                )

    return Metric(PREFIX + name, text, (*QUEUE_LABELS, "job_class", "reason"), samples)


FAILURES = _by_cause("failures_total", "New rows in failed_jobs.", lambda count: count.total)
RECENT_FAILURES = _by_cause(
    "recent_failures", "New rows in failed_jobs in the last 10 minutes.", lambda c: c.recent
)
FAILED_JOBS = Metric(
    PREFIX + "failed_jobs",
    "Rows stored in failed_jobs.",
    ("application",),
    lambda snapshot: [((table.application,), table.stored) for table in snapshot.failed_jobs],
)

FAILURE_METRICS = (FAILURES, RECENT_FAILURES, FAILED_JOBS)
