"""The alerts on horizon."""

from laravel_queue_exporter.alerting.alert import Alert

HORIZON_ALERTS: tuple[Alert, ...] = ()
# While one of these holds, its queues do not page for their stalls as well.
EXPLAIN_A_STALL: tuple[Alert, ...] = ()
