"""The alert on batches."""

from laravel_queue_exporter.alerting.alert import MINUTE, Alert, Detail
from laravel_queue_exporter.alerting.evidence import Evidence, Labels
from laravel_queue_exporter.metrics.batches import RECENT_STUCK_BATCHES


def _newest_stuck(evidence: Evidence, labels: Labels) -> Detail:
    views = evidence.batches(labels)
    for batch in (example.batch for view in views for example in view.examples if example.stuck):
        return Detail(f"Batch {batch.id} waits for {batch.jobs_left:,} of its {batch.total_jobs:,} jobs.")
    return Detail()


BATCH_STUCK = Alert(
    name="LaravelQueueBatchStuck",
    severity="warning",
    metric=RECENT_STUCK_BATCHES,
    identity=("application",),
    hold=15 * MINUTE,
    source="batches",
    summary="Batches of {application} are stuck ({value} now). "
    "They wait for jobs that are not in any watched queue, so their then() and finally() callbacks will"
    " not run.",
    fix="Find where the jobs went: a cleared queue, lost Redis data, or a job without the Batchable trait. "
    "Dispatch the missing work again, and cancel the batch.",
    describe=_newest_stuck,
)
