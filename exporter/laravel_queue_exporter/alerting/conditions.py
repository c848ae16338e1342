"""Which alerts' conditions hold in one set of samples, before any hold time."""

from laravel_queue_exporter.alerting.alert import Alert
from laravel_queue_exporter.metrics.metric import Samples, Series


def condition(alert: Alert, samples: Samples) -> Series:
    """The identities for which the alert's condition holds, with their values."""
    crossed = {
        key: value for key, value in alert.values(samples).items() if alert.crosses(value, alert.threshold)
    }
    for other in (*alert.inhibited_by, *alert.requires):
        if not crossed:
            break
        shared = [label for label in alert.identity if label in other.identity]
        holding = {_project(other, identity, shared) for identity in condition(other, samples)}
        wanted = other in alert.requires
        crossed = {
            key: value
            for key, value in crossed.items()
            if (_project(alert, key, shared) in holding) == wanted
        }
    return crossed


def _project(alert: Alert, identity: tuple[str, ...], labels: list[str]) -> tuple[str, ...]:
    return tuple(identity[alert.identity.index(label)] for label in labels)
