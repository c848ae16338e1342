"""Every metric."""

from laravel_queue_exporter.metrics.applications import APPLICATION_METRICS
from laravel_queue_exporter.metrics.audit import AUDIT_METRICS
from laravel_queue_exporter.metrics.batches import BATCHES_METRICS
from laravel_queue_exporter.metrics.capacity import CAPACITY_METRICS
from laravel_queue_exporter.metrics.delivery import DELIVERY_METRICS
from laravel_queue_exporter.metrics.drivers import DRIVER_METRICS
from laravel_queue_exporter.metrics.failures import FAILURE_METRICS
from laravel_queue_exporter.metrics.hazards import HAZARD_METRICS
from laravel_queue_exporter.metrics.horizon import HORIZON_METRICS
from laravel_queue_exporter.metrics.locks import LOCKS_METRICS
from laravel_queue_exporter.metrics.metric import Samples
from laravel_queue_exporter.metrics.monitor import MONITOR_METRICS
from laravel_queue_exporter.metrics.queues import QUEUE_METRICS
from laravel_queue_exporter.metrics.redis import REDIS_METRICS
from laravel_queue_exporter.metrics.reload import RELOAD_METRICS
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
    *APPLICATION_METRICS,
    *MONITOR_METRICS,
    *RELOAD_METRICS,
    *DELIVERY_METRICS,
)


def samples_of(snapshot: Snapshot) -> Samples:
    return {metric.name: metric.series(snapshot) for metric in METRICS}
