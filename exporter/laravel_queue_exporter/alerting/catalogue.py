"""Every alert. The daemon, `status` and the Prometheus rule file all work from this."""

from laravel_queue_exporter.alerting.backlog_alerts import BACKLOG_ALERTS
from laravel_queue_exporter.alerting.batches_alerts import BATCH_STUCK
from laravel_queue_exporter.alerting.driver_alerts import JOBS_BURIED
from laravel_queue_exporter.alerting.failure_alerts import FAILED_TABLE_LARGE, FAILURES_HIGH
from laravel_queue_exporter.alerting.hazard_alerts import HAZARD_ALERTS
from laravel_queue_exporter.alerting.horizon_alerts import HORIZON_ALERTS
from laravel_queue_exporter.alerting.lease_alerts import LEASE_ALERTS
from laravel_queue_exporter.alerting.locks_alerts import LOCK_ORPHANED
from laravel_queue_exporter.alerting.monitor_alerts import MONITOR_ALERTS
from laravel_queue_exporter.alerting.redis_alerts import REDIS_ALERTS

ALERTS = (
    *LEASE_ALERTS,
    *BACKLOG_ALERTS,
    *HAZARD_ALERTS,
    JOBS_BURIED,
    FAILURES_HIGH,
    *REDIS_ALERTS,
    *MONITOR_ALERTS,
    *HORIZON_ALERTS,
    LOCK_ORPHANED,
    BATCH_STUCK,
    FAILED_TABLE_LARGE,
)
