"""The metrics of batches."""

from laravel_queue_exporter.metrics.metric import Metric

BATCHES_METRICS: tuple[Metric, ...] = ()
