"""Decides which of several alerts on one cause may start, and which go on as a worse one."""

from collections import defaultdict
from collections.abc import Iterable

from laravel_queue_exporter.alerting.alert import Alert, Key
from laravel_queue_exporter.alerting.conditions import Conditions
from laravel_queue_exporter.alerting.sample_index import SampleIndex
from laravel_queue_exporter.metrics.metric import Series


class Precedence:
    """Applies `inhibited_by`. It remembers what has not yet recovered from a wider alert."""

    def __init__(self, conditions: Conditions) -> None:
        self._conditions = conditions
        self._covered_at: dict[Alert, Series] = {}

    def held_back(
        self, alert: Alert, holding: Series, index: SampleIndex, active: Iterable[Key], now: float
    ) -> set[tuple[str, ...]]:
        """The identities in `holding` that may not start. `active` has the pending and firing alerts."""
        held_back = self._recovering(alert, holding, index, active, now)
        for other in alert.inhibited_by:
            held_back |= self._conditions.covered(alert, holding, other, index)
        return held_back

    def escalated(self, ended: Iterable[Key], index: SampleIndex) -> set[Key]:
        """Those of `ended` whose cause goes on, as the condition of a more severe alert."""
        identities = defaultdict(list)
        for alert, identity in ended:
            identities[alert].append(identity)
        return {
            (alert, identity)
            for alert, own in identities.items()
            for other in alert.escalations
            for identity in self._conditions.covered(alert, own, other, index)
        }

    def _recovering(
        self, alert: Alert, holding: Series, index: SampleIndex, active: Iterable[Key], now: float
    ) -> set[tuple[str, ...]]:
        if not alert.recovery:
            return set()
        covered_at = {key: at for key, at in self._covered_at.get(alert, {}).items() if key in holding}
        active = list(active)
        for other in alert.wider:
            if identities := [identity for each, identity in active if each is other]:
                covered_at |= dict.fromkeys(alert.sharing(index.values(alert), other, identities), now)
        self._covered_at[alert] = covered_at

        def seconds_left(identity: tuple[str, ...]) -> float:
            hold = self._conditions.tuning(alert, index.labels(alert, identity)).hold
            return alert.recovery - hold - (now - covered_at[identity])

        return {identity for identity in holding if identity in covered_at and seconds_left(identity) > 0}
