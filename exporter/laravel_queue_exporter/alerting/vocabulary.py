"""The alert names and labels that the config file is checked against."""

from laravel_queue_exporter.alerting.catalogue import ALERTS
from laravel_queue_exporter.model.alert_terms import AlertTerms, Vocabulary

VOCABULARY: Vocabulary = {
    **{alert.name: AlertTerms(alert.identity, alert.unit) for alert in ALERTS},
    # Only Prometheus can evaluate this alert.
    "LaravelQueueExporterDown": AlertTerms((), None),
}
