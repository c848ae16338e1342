"""Finds the alert conditions that hold in one set of samples, under the user's overrides."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from laravel_queue_exporter.alerting.alert import Alert
from laravel_queue_exporter.alerting.evidence import Labels
from laravel_queue_exporter.alerting.sample_index import SampleIndex
from laravel_queue_exporter.metrics.metric import Series
from laravel_queue_exporter.model.alert_rules import AlertRules, Override, Silence


class Tuning(NamedTuple):
    """An alert's settings for one set of labels, after overrides."""

    threshold: float
    hold: float
    enabled: bool


def matches(wanted: Labels, labels: Labels) -> bool:
    """An application's name also matches its tenants, such as `shop/tenant_a`."""
    return all(
        labels.get(name) == value or (name == "application" and labels.get(name, "").startswith(f"{value}/"))
        for name, value in wanted.items()
    )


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
                    alert.hold_under(override.hold),
                    override.enabled,
                )
        return Tuning(alert.threshold, alert.hold, enabled=True)

    def silence(self, alert: Alert, labels: Labels, now: float) -> Silence | None:
        """The silence that mutes the alert now. If several do, it is the one that ends last."""
        if not self._silences:
            return None
        labels = {**labels, "alertname": alert.name, "severity": alert.severity}
        muting = (each for each in self._silences if now < each.until and matches(each.match, labels))
        return max(muting, key=lambda silence: silence.until, default=None)

    def holding(self, alert: Alert, index: SampleIndex) -> Series:
        """The identities for which the alert's condition holds, with their values."""
        if not index.samples[alert.metric.name]:
            return {}
        overrides = self._overrides.get(alert.name, ())
        # Most values cross no threshold at all, and need no search for their override.
        thresholds = [alert.threshold, *(each.threshold for each in overrides if each.threshold is not None)]
        loosest = min(thresholds) if alert.comparison == ">" else max(thresholds)
        crossed = {key: value for key, value in index.values(alert).items() if alert.crosses(value, loosest)}
        if overrides:
            crossed = {
                key: value for key, value in crossed.items() if self._crosses(alert, key, value, index)
            }
        for other in alert.requires:
            covered = self.covered(alert, crossed, other, index)
            crossed = {key: value for key, value in crossed.items() if key in covered}
        return crossed

    def covered(
        self, alert: Alert, identities: Collection[tuple[str, ...]], other: Alert, index: SampleIndex
    ) -> set[tuple[str, ...]]:
        """Those `identities` for which the condition of another alert holds."""
        return alert.sharing(identities, other, self.holding(other, index)) if identities else set()

    def _crosses(self, alert: Alert, identity: tuple[str, ...], value: float, index: SampleIndex) -> bool:
        tuning = self.tuning(alert, index.labels(alert, identity))
        return tuning.enabled and alert.crosses(value, tuning.threshold)
