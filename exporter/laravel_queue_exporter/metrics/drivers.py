"""The metrics that only beanstalkd has."""

from laravel_queue_exporter.metrics.queues import of_queue

BURIED = of_queue(
    "buried_jobs",
    "Number of buried jobs in the beanstalkd tube. "
    "They do not run, and stay until someone kicks or deletes them.",
    lambda q: q.buried,
)
WATCHERS = of_queue(
    "watchers",
    "Number of connections that watch the beanstalkd tube now, without the exporter's own.",
    # Horizon's queues have workers too, but only a tube has a count of buried jobs.
    lambda q: None if q.buried is None else q.workers,
)

DRIVER_METRICS = (BURIED, WATCHERS)
