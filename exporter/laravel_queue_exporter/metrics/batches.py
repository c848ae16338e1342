"""The metrics of batches."""

from laravel_queue_exporter.metrics.metric import PREFIX, Metric

BATCHES = Metric(
    PREFIX + "batches",
    "Rows of job_batches, by state.",
    ("application", "state"),
    lambda snapshot: [
        ((view.application, state), count)
        for view in snapshot.batches
        for state, count in view.counts.items()
    ],
)
RECENT_STUCK_BATCHES = Metric(
    PREFIX + "recent_stuck_batches",
    "Stuck batches that were created, or seen to progress, in the last 3 days.",
    ("application",),
    lambda snapshot: [((view.application,), view.recently_stuck) for view in snapshot.batches],
)
BATCH_AGE = Metric(
    PREFIX + "batch_age_seconds",
    "The age of the oldest running batch; 0 when none.",
    ("application",),
    lambda snapshot: [((view.application,), view.oldest_running_seconds) for view in snapshot.batches],
)

BATCHES_METRICS = (BATCHES, RECENT_STUCK_BATCHES, BATCH_AGE)
