"""Evaluates samples over time, as Prometheus does with the generated rule file. It has no I/O or clock."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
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
    since: float  # On the wall clock. It is only shown.
    held_seconds: float = 0  # For how long its condition has been seen to hold while it was pending.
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


class Evaluator:
    """A silence or an inhibition keeps an alert from starting. Neither ends one that has fired."""

    def __init__(self, rules: AlertRules, restored: Iterable[ActiveAlert] = ()) -> None:
        self._conditions = Conditions(rules)
        self._precedence = Precedence(self._conditions)
        self._active = {
            active.key: active
            for active in restored
            if self._conditions.tuning(active.alert, active.labels).enabled
        }
        self._observed = 0.0

    def evaluate(
        self, samples: Samples, now: float, observed: float = 0, keep: Keep = lambda _active, _source: False
    ) -> list[ActiveAlert]:
        """Every alert that is pending, firing or silenced.

        `now` is on the wall clock, as silences are. Durations go by `observed`, a time that never steps.
        """
        index = SampleIndex(samples)
        elapsed, self._observed = observed - self._observed, observed
        current: dict[Key, ActiveAlert] = {}
        for alert in ALERTS:
            holding = self._conditions.holding(alert, index)
            if not holding and not alert.recovery:
                continue
            started = (key for key, active in current.items() if active.fired or not active.silence)
            held_back = self._precedence.held_back(alert, holding, index, started, observed)
            for identity, value in holding.items():
                before = self._active.get((alert, identity))
                if identity not in held_back or (before and before.fired):
                    labels = index.labels(alert, identity, before.labels if before else None)
                    before = before or ActiveAlert(alert=alert, labels=labels, state="pending", since=now)
                    current[alert, identity] = self._advance(before, labels, value, now, elapsed)
        if ended := {key: active for key, active in self._active.items() if key not in current}:
            escalated = self._precedence.escalated((key for key in ended if ended[key].fired), index)
            for key, active in ended.items():
                if keep(active, _source_state(active, index)) or key in escalated:
                    current[key] = self._advance(active, index.labels(*key, active.labels), None, now, 0)
        self._active = current
        return list(current.values())

    def _advance(
        self, before: ActiveAlert, labels: dict[str, str], value: float | None, now: float, elapsed: float
    ) -> ActiveAlert:
        alert, fired = before.alert, before.fired
        since, held = min(before.since, now), 0.0  # The clock may have been set back.
        silence = self._conditions.silence(alert, labels, now)
        if not (fired or silence):
            if before.state == "silenced":
                # Prometheus leaves a silenced alert out of its rule, so its hold starts afterwards.
                since = now
            else:
                held = before.held_seconds + (0 if before.value is None else elapsed)
            fired = value is not None and held >= self._conditions.tuning(alert, labels).hold
        state: AlertState = "firing" if fired else "pending"
        return ActiveAlert(
            alert=alert,
            labels=labels,
            state="silenced" if silence else state,
            since=since,
            held_seconds=held,
            value=value,
            fired=fired,
            silence=silence,
        )


def _source_state(active: ActiveAlert, index: SampleIndex) -> SourceState:
    values = index.sources(active.alert, active.labels).values()
    if active.alert.source is None or 1 in values:
        return "up"
    return "down" if values else "missing"
