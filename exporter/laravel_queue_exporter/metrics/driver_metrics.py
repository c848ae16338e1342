"""The metrics that only beanstalkd has."""

from laravel_queue_exporter.metrics.metric import PREFIX, Metric
from laravel_queue_exporter.metrics.queue_metrics import QUEUE_LABELS, queue_labels

BURIED = Metric(
    PREFIX + "buried_jobs",
    "Jobs that beanstalkd holds aside until someone kicks or deletes them.",
    QUEUE_LABELS,
    lambda snapshot: ((queue_labels(queue), queue.buried) for queue in snapshot.queues),
)
WATCHERS = Metric(
    PREFIX + "watchers",
    "Connections that watch a beanstalkd tube now, without the exporter's own.",
    QUEUE_LABELS,
    # Horizon's queues have workers too, but only a tube has a count of buried jobs.
    lambda snapshot: ((queue_labels(q), q.workers) for q in snapshot.queues if q.buried is not None),
)

DRIVER_METRICS = (BURIED, WATCHERS)
