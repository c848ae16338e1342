"""The metrics of each queue's rates, and of the workers that it needs."""

from laravel_queue_exporter.metrics.queues import of_queue, split_by

ARRIVALS = of_queue(
    "arrivals_per_second",
    "Jobs that became ready per second, averaged over the last minute.",
    lambda q: q.flow.arrivals_per_second,
)
COMPLETIONS = of_queue(
    "completions_per_second",
    "Job attempts that ended per second, averaged over the last minute.",
    lambda q: q.flow.completions_per_second,
)
BUSY_WORKERS = of_queue(
    "busy_workers",
    "Number of workers that held an unexpired lease on the queue, averaged over the last minute.",
    lambda q: q.flow.busy_workers,
)
MEAN_JOB = of_queue(
    "mean_job_seconds",
    "Mean run time of a job attempt over the last minute, in seconds.",
    lambda q: q.flow.mean_job_seconds,
    max,
)
WORKERS_NEEDED = of_queue(
    "workers_needed",
    "Number of workers that the queue needs, with no headroom: the arrival rate times the mean "
    "job time. While the queue keeps up, it equals the busy workers.",
    lambda q: q.flow.workers_needed,
)
DRAIN = of_queue(
    "drain_seconds",
    "Estimated time until no job is ready, at the last minute's rates, in seconds. "
    "It is absent if the backlog is not shrinking.",
    lambda q: q.flow.drain_seconds,
    max,
)
GROWING = of_queue(
    "backlog_growing_seconds",
    "How long the backlog has been clearly larger than it was five minutes earlier, in seconds.",
    lambda q: q.flow.growing_seconds,
    max,
)
LONGEST_RUN = split_by(
    "longest_run_seconds",
    "Longest run of the job class in the last 8 days, in seconds. "
    "It is a lower bound: a run that breached counts as long as its lease.",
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
