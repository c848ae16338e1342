"""Every metric."""

from laravel_queue_exporter.metrics.audit_metrics import AUDIT_METRICS
from laravel_queue_exporter.metrics.batches_metrics import BATCHES_METRICS
from laravel_queue_exporter.metrics.capacity_metrics import CAPACITY_METRICS
from laravel_queue_exporter.metrics.delivery_metrics import DELIVERY_METRICS
from laravel_queue_exporter.metrics.driver_metrics import DRIVER_METRICS
from laravel_queue_exporter.metrics.failure_metrics import FAILURE_METRICS
from laravel_queue_exporter.metrics.hazard_metrics import HAZARD_METRICS
from laravel_queue_exporter.metrics.horizon_metrics import HORIZON_METRICS
from laravel_queue_exporter.metrics.locks_metrics import LOCKS_METRICS
from laravel_queue_exporter.metrics.metric import Samples
from laravel_queue_exporter.metrics.monitor_metrics import MONITOR_METRICS
from laravel_queue_exporter.metrics.queue_metrics import QUEUE_METRICS
from laravel_queue_exporter.metrics.redis_metrics import REDIS_METRICS
from laravel_queue_exporter.metrics.reload_metrics import RELOAD_METRICS
from laravel_queue_exporter.model.snapshot import Snapshot

METRICS = (
    *QUEUE_METRICS,
    *CAPACITY_METRICS,
    *HAZARD_METRICS,
    *DRIVER_METRICS,
    *FAILURE_METRICS,
    *REDIS_METRICS,
    *HORIZON_METRICS,
    *LOCKS_METRICS,
    *BATCHES_METRICS,
    *AUDIT_METRICS,
    *MONITOR_METRICS,
    *RELOAD_METRICS,
    *DELIVERY_METRICS,
)


def samples_of(snapshot: Snapshot) -> Samples:
    return {metric.name: metric.series(snapshot) for metric in METRICS}
