"""The metrics of horizon."""

from laravel_queue_exporter.metrics.metric import Metric

HORIZON_METRICS: tuple[Metric, ...] = ()
