"""Evaluates samples over time, as Prometheus does with the generated rule file. It has no I/O or clock."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from laravel_queue_exporter.alerting.alert import Alert
from laravel_queue_exporter.alerting.catalogue import ALERTS
from laravel_queue_exporter.alerting.conditions import Conditions
from laravel_queue_exporter.metrics.metric import Samples
from laravel_queue_exporter.metrics.monitor import SOURCE_UP
from laravel_queue_exporter.model.alert_rules import AlertRules, Silence
from laravel_queue_exporter.model.snapshot import AlertState

# "missing" means that no `source_up` series matches the alert.
SourceState = Literal["up", "down", "missing"]
Key = tuple[Alert, tuple[str, ...]]


@dataclass(frozen=True, slots=True, kw_only=True)
class ActiveAlert:
    """One alert for one identity. It exists from the moment that its condition first holds."""

    alert: Alert
    labels: dict[str, str]  # The identity labels.
    state: AlertState
    since: float
    value: float | None = None  # None while it is kept without its condition holding.
    fired: bool = False  # It has fired, even if it was silenced afterwards.
    silence: Silence | None = None

    @property
    def key(self) -> Key:
        return self.alert, tuple(self.labels[name] for name in self.alert.identity)


# Decides whether to keep an alert whose condition has stopped holding.
Keep = Callable[[ActiveAlert, SourceState], bool]


def firing_while_unreadable(active: ActiveAlert, source: SourceState) -> bool:
    return active.state == "firing" and source != "up"


class Evaluator:
    """Prometheus leaves a silenced alert out of its rule, so its hold starts when the silence ends."""

    def __init__(self, rules: AlertRules, restored: Iterable[ActiveAlert] = ()) -> None:
        self._conditions = Conditions(rules)
        self._active = {
            active.key: active
            for active in restored
            if self._conditions.tuning(active.alert, active.labels).enabled
        }

    def evaluate(
        self, samples: Samples, now: float, keep: Keep = firing_while_unreadable
    ) -> list[ActiveAlert]:
        """Every alert that is pending, firing or silenced at `now`."""
        current = {
            (alert, identity): self._advance(alert, identity, value, now)
            for alert in ALERTS
            for identity, value in self._conditions.holding(alert, samples).items()
        }
        ended = [active for key, active in self._active.items() if key not in current]
        for active in ended:
            if keep(active, _source_state(active, samples)):
                silence = self._conditions.silence(active.alert, active.labels, now)
                resumed: AlertState = "pending" if active.state == "silenced" else active.state
                current[active.key] = replace(
                    active,
                    value=None,
                    state="silenced" if silence else resumed,
                    since=now if active.state == "silenced" and not silence else active.since,
                    silence=silence,
                )
        self._active = current
        return list(current.values())

    def _advance(self, alert: Alert, identity: tuple[str, ...], value: float, now: float) -> ActiveAlert:
        labels = dict(zip(alert.identity, identity, strict=True))
        before = self._active.get((alert, identity))
        before = before or ActiveAlert(alert=alert, labels=labels, state="pending", since=now)
        if silence := self._conditions.silence(alert, labels, now):
            return replace(before, state="silenced", value=value, silence=silence)
        since = now if before.state == "silenced" else before.since
        if before.state == "firing" or now - since >= self._conditions.tuning(alert, labels).hold:
            return replace(before, state="firing", since=since, value=value, silence=None, fired=True)
        return replace(before, state="pending", since=since, value=value, silence=None)


def sources_of(active: ActiveAlert, samples: Samples) -> Iterator[tuple[dict[str, str], float]]:
    """The labels and value of each `source_up` series that the alert depends on."""
    wanted = {name: active.labels[name] for name in active.alert.source_labels}
    indexes = [(SOURCE_UP.labels.index(name), text) for name, text in wanted.items()]
    kind = SOURCE_UP.labels.index("source")
    for source in active.alert.source_kinds:
        found = [
            (dict(zip(SOURCE_UP.labels, series, strict=True)), value)
            for series, value in samples[SOURCE_UP.name].items()
            if series[kind] == source and all(series[index] == text for index, text in indexes)
        ]
        if found:
            yield from found
            return


def _source_state(active: ActiveAlert, samples: Samples) -> SourceState:
    values = {value for _, value in sources_of(active, samples)}
    if active.alert.source is None or 1 in values:
        return "up"
    return "down" if values else "missing"
