"""The alerts on locks."""

from laravel_queue_exporter.alerting.alert import Alert

LOCKS_ALERTS: tuple[Alert, ...] = ()
