"""The metrics of locks."""

from laravel_queue_exporter.metrics.metric import Metric

LOCKS_METRICS: tuple[Metric, ...] = ()
