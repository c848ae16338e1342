"""Finds the alert conditions that hold in one set of samples. It applies overrides, but no hold times."""

from collections import defaultdict
from typing import NamedTuple

from laravel_queue_exporter.alerting.alert import Alert
from laravel_queue_exporter.alerting.evidence import Labels
from laravel_queue_exporter.metrics.metric import Samples, Series
from laravel_queue_exporter.model.alert_rules import AlertRules, Override, Silence


class Tuning(NamedTuple):
    """An alert's settings for one set of labels, after overrides."""

    threshold: float
    hold: float
    enabled: bool


def matches(wanted: Labels, labels: Labels) -> bool:
    return wanted.items() <= labels.items()


class Conditions:
    """The catalogue with the user's overrides and silences applied."""

    def __init__(self, rules: AlertRules) -> None:
        self._silences = rules.silences
        self._overrides: dict[str, list[Override]] = defaultdict(list)
        for override in rules.overrides:
            self._overrides[override.alert].append(override)

    def tuning(self, alert: Alert, labels: Labels) -> Tuning:
        for override in self._overrides.get(alert.name, ()):
            if matches(override.match, labels):
                return Tuning(
                    alert.threshold if override.threshold is None else override.threshold,
                    alert.hold if override.hold is None else override.hold,
                    override.enabled,
                )
        return Tuning(alert.threshold, alert.hold, enabled=True)

    def silence(self, alert: Alert, labels: Labels, now: float) -> Silence | None:
        """The silence that mutes the alert now. If several do, it is the one that ends last."""
        labels = {**labels, "alertname": alert.name, "severity": alert.severity}
        muting = (each for each in self._silences if now < each.until and matches(each.match, labels))
        return max(muting, key=lambda silence: silence.until, default=None)

    def holding(self, alert: Alert, samples: Samples) -> Series:
        """The identities for which the alert's condition holds, with their values."""
        values = alert.values(samples)
        if alert.name in self._overrides:
            crossed = {key: value for key, value in values.items() if self._crosses(alert, key, value)}
        else:
            crossed = {key: value for key, value in values.items() if alert.crosses(value, alert.threshold)}
        for other in (*alert.inhibited_by, *alert.requires):
            if not crossed:
                break
            shared = [label for label in alert.identity if label in other.identity]
            holding = {_project(other, identity, shared) for identity in self.holding(other, samples)}
            wanted = other in alert.requires
            crossed = {
                key: value
                for key, value in crossed.items()
                if (_project(alert, key, shared) in holding) == wanted
            }
        return crossed

    def _crosses(self, alert: Alert, identity: tuple[str, ...], value: float) -> bool:
        tuning = self.tuning(alert, dict(zip(alert.identity, identity, strict=True)))
        return tuning.enabled and alert.crosses(value, tuning.threshold)


def _project(alert: Alert, identity: tuple[str, ...], labels: list[str]) -> tuple[str, ...]:
    return tuple(identity[alert.identity.index(label)] for label in labels)
