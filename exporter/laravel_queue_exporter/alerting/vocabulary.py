"""The alert names and labels that the config file is checked against."""

from laravel_queue_exporter.alerting.catalogue import ALERTS
from laravel_queue_exporter.model.alert_terms import AlertTerms, Vocabulary


def _terms(name: str) -> AlertTerms:
    """Rules with one name can have different labels."""
    rules = [alert for alert in ALERTS if alert.name == name]
    return AlertTerms(tuple(dict.fromkeys(label for rule in rules for label in rule.identity)), rules[0].unit)


VOCABULARY: Vocabulary = {
    **{alert.name: _terms(alert.name) for alert in ALERTS},
    # Only Prometheus can evaluate this alert.
    "LaravelQueueExporterDown": AlertTerms((), None),
}
