"""Evaluates samples over time, as Prometheus does with the generated rule file. It has no I/O or clock."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from laravel_queue_exporter.alerting.alert import Alert, Key
from laravel_queue_exporter.alerting.catalogue import ALERTS
from laravel_queue_exporter.alerting.conditions import Conditions
from laravel_queue_exporter.alerting.precedence import Precedence
from laravel_queue_exporter.alerting.sample_index import SampleIndex
from laravel_queue_exporter.metrics.metric import Samples
from laravel_queue_exporter.model.alert_rules import AlertRules, Silence
from laravel_queue_exporter.model.snapshot import AlertState

# "missing" means that no `source_up` series matches the alert.
SourceState = Literal["up", "down", "missing"]


@dataclass(frozen=True, slots=True, kw_only=True)
class ActiveAlert:
    """One alert for one identity. It exists from the moment that its condition first holds."""

    alert: Alert
    labels: dict[str, str]  # The identity labels, then the user's.
    state: AlertState
    since: float
    value: float | None = None  # None while it is kept without its condition holding.
    fired: bool = False  # It has fired, even if it was silenced afterwards.
    silence: Silence | None = None

    @property
    def key(self) -> Key:
        return self.alert, tuple([self.labels[name] for name in self.alert.identity])

    @property
    def identity(self) -> dict[str, str]:
        return {name: self.labels[name] for name in self.alert.identity}


# Decides whether to keep an alert whose condition has stopped holding.
Keep = Callable[[ActiveAlert, SourceState], bool]


def firing_while_unreadable(active: ActiveAlert, source: SourceState) -> bool:
    return active.state == "firing" and source != "up"


class Evaluator:
    """Prometheus leaves a silenced alert out of its rule, so its hold starts when the silence ends."""

    def __init__(self, rules: AlertRules, restored: Iterable[ActiveAlert] = ()) -> None:
        self._conditions = Conditions(rules)
        self._precedence = Precedence(self._conditions)
        self._active = {
            active.key: active
            for active in restored
            if self._conditions.tuning(active.alert, active.labels).enabled
        }

    def evaluate(
        self, samples: Samples, now: float, keep: Keep = firing_while_unreadable
    ) -> list[ActiveAlert]:
        """Every alert that is pending, firing or silenced at `now`."""
        index = SampleIndex(samples)
        current: dict[Key, ActiveAlert] = {}
        for alert in ALERTS:
            holding = self._conditions.holding(alert, index)
            unsilenced = (key for key, active in current.items() if not active.silence)
            held_back = self._precedence.held_back(alert, holding, index, unsilenced, now)
            for identity, value in holding.items():
                before = self._active.get((alert, identity))
                if identity not in held_back or (before and before.fired):
                    labels = index.labels(alert, identity, before.labels if before else None)
                    current[alert, identity] = self._advance(alert, labels, before, value, now)
        for key, active in self._active.items():
            if key not in current and keep(active, _source_state(active, index)):
                current[key] = self._kept(active, index.labels(*key, active.labels), now)
        self._active = current
        return list(current.values())

    def _advance(
        self, alert: Alert, labels: dict[str, str], before: ActiveAlert | None, value: float, now: float
    ) -> ActiveAlert:
        state, since = (before.state, before.since) if before else ("pending", now)
        if silence := self._conditions.silence(alert, labels, now):
            state = "silenced"
        elif state != "firing":
            since = now if state == "silenced" else since
            state = "firing" if now - since >= self._conditions.tuning(alert, labels).hold else "pending"
        fired = state == "firing" or (before is not None and before.fired)
        return ActiveAlert(
            alert=alert, labels=labels, state=state, since=since, value=value, fired=fired, silence=silence
        )

    def _kept(self, active: ActiveAlert, labels: dict[str, str], now: float) -> ActiveAlert:
        silence = self._conditions.silence(active.alert, labels, now)
        resumed: AlertState = "pending" if active.state == "silenced" else active.state
        return replace(
            active,
            labels=labels,
            value=None,
            state="silenced" if silence else resumed,
            since=now if active.state == "silenced" and not silence else active.since,
            silence=silence,
        )


def _source_state(active: ActiveAlert, index: SampleIndex) -> SourceState:
    values = index.sources(active.alert, active.labels).values()
    if active.alert.source is None or 1 in values:
        return "up"
    return "down" if values else "missing"
