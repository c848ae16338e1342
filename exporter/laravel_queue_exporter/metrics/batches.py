"""The metrics of batches."""

from laravel_queue_exporter.metrics.metric import PREFIX, Metric

BATCHES = Metric(
    PREFIX + "batches",
    "Number of batches in the job_batches table, by state.",
    ("application", "state"),
    lambda snapshot: [
        ((view.application, state), count)
        for view in snapshot.batches
        for state, count in view.counts.items()
    ],
)
RECENT_STUCK_BATCHES = Metric(
    PREFIX + "recent_stuck_batches",
    "Number of stuck batches that were created, or were seen to make progress, in the last 3 days.",
    ("application",),
    lambda snapshot: [((view.application,), view.recently_stuck) for view in snapshot.batches],
)
BATCH_AGE = Metric(
    PREFIX + "batch_age_seconds",
    "Age of the oldest running batch, in seconds. It is 0 when no batch is running.",
    ("application",),
    lambda snapshot: [((view.application,), view.oldest_running_seconds) for view in snapshot.batches],
)

BATCHES_METRICS = (BATCHES, RECENT_STUCK_BATCHES, BATCH_AGE)
