"""Every alert. The daemon, `status` and the Prometheus rule file all work from this."""

from laravel_queue_exporter.alerting.alert import Alert
from laravel_queue_exporter.alerting.rules.backlog import BACKLOG_ALERTS
from laravel_queue_exporter.alerting.rules.batches import BATCH_STUCK
from laravel_queue_exporter.alerting.rules.drivers import JOBS_BURIED
from laravel_queue_exporter.alerting.rules.failures import FAILED_TABLE_LARGE, FAILURES_HIGH
from laravel_queue_exporter.alerting.rules.hazards import HAZARD_ALERTS
from laravel_queue_exporter.alerting.rules.horizon import HORIZON_ALERTS
from laravel_queue_exporter.alerting.rules.leases import LEASE_ALERTS
from laravel_queue_exporter.alerting.rules.locks import LOCK_ORPHANED
from laravel_queue_exporter.alerting.rules.monitor import MONITOR_ALERTS
from laravel_queue_exporter.alerting.rules.redis import REDIS_ALERTS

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


def namesakes_of(alert: Alert) -> list[Alert]:
    """The other rules with the same name and severity. They differ in their identity labels."""
    same = (each for each in ALERTS if (each.name, each.severity) == (alert.name, alert.severity))
    return [each for each in same if each is not alert]
