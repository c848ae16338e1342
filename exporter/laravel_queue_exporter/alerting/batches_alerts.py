"""The alerts on batches."""

from laravel_queue_exporter.alerting.alert import Alert

BATCHES_ALERTS: tuple[Alert, ...] = ()
