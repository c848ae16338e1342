"""The worker sum of each queue."""

from laravel_queue_exporter.metrics.queues import of_queue, split_by

ARRIVALS = of_queue(
    "arrivals_per_second",
    "Jobs that became ready, over the last minute.",
    lambda q: q.flow.arrivals_per_second,
)
COMPLETIONS = of_queue(
    "completions_per_second",
    "Attempts that ended, over the last minute.",
    lambda q: q.flow.completions_per_second,
)
BUSY_WORKERS = of_queue(
    "busy_workers", "Mean live reservations over the last minute.", lambda q: q.flow.busy_workers
)
MEAN_JOB = of_queue(
    "mean_job_seconds",
    "The mean time of an attempt, over the last minute.",
    lambda q: q.flow.mean_job_seconds,
    max,
)
WORKERS_NEEDED = of_queue(
    "workers_needed",
    "Arrivals times the mean job time, before headroom. While the queue keeps up, the busy workers.",
    lambda q: q.flow.workers_needed,
)
DRAIN = of_queue(
    "drain_seconds",
    "The time until nothing is ready, at the last minute's rates. Absent if the backlog is not shrinking.",
    lambda q: q.flow.drain_seconds,
    max,
)
GROWING = of_queue(
    "backlog_growing_seconds",
    "How long the backlog has stood clearly above its level of five minutes before.",
    lambda q: q.flow.growing_seconds,
    max,
)
LONGEST_RUN = split_by(
    "longest_run_seconds",
    "A lower bound on the longest run of the last 8 days that ended within its lease.",
    ("job_class",),
    lambda q: [((each.job_class,), each.longest_run_seconds) for each in q.job_classes],
    max,
)

CAPACITY_METRICS = (
    ARRIVALS,
    COMPLETIONS,
    BUSY_WORKERS,
    MEAN_JOB,
    WORKERS_NEEDED,
    DRAIN,
    GROWING,
    LONGEST_RUN,
)
