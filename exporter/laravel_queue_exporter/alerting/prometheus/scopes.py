"""Overrides as disjoint sets of labels, since a Prometheus rule has one threshold and one hold time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from laravel_queue_exporter.alerting.alert import Alert
from laravel_queue_exporter.alerting.conditions import matches
from laravel_queue_exporter.alerting.evidence import Labels
from laravel_queue_exporter.alerting.prometheus.promql import number
from laravel_queue_exporter.model.alert_rules import Override, Silence


@dataclass(frozen=True, slots=True)
class Scope:
    """The identities that equal `match` and none of `excepted`."""

    match: Labels
    excepted: tuple[Labels, ...]
    threshold: float
    hold: float

    def select(self, series: Callable[[Labels], str], silences: Iterable[Silence] = ()) -> str:
        """`series(labels)`, narrowed to this scope and to what no silence covers at the time."""
        lines = [series(self.match)]
        lines += (f"unless {series(labels)}" for labels in self.excepted)
        lines += (
            f"unless ({series(silence.match)} and on () vector(time()) < {number(silence.until)})"
            for silence in silences
            if _overlap(silence.match, self.match)
        )
        return "\n".join(lines)


def scopes_of(alert: Alert, overrides: Iterable[Override], user_labels: Sequence[str]) -> Iterator[Scope]:
    """Where the alert is enabled. Each identity is in the scope of the first override that matches it."""
    taken: list[Labels] = []
    for override in (*overrides, Override(alert=alert.name)):
        match = _left_to_match(alert, override.match, user_labels) if override.alert == alert.name else None
        if match is None or any(matches(earlier, match) for earlier in taken):
            continue
        if override.enabled:
            yield Scope(
                match,
                tuple(earlier for earlier in taken if _overlap(earlier, match)),
                alert.threshold if override.threshold is None else override.threshold,
                alert.hold_under(override.hold),
            )
        taken.append(match)


def silences_of(alert: Alert, silences: Iterable[Silence], user_labels: Sequence[str]) -> Sequence[Silence]:
    """The silences that can match the alert. Each keeps only the labels that vary between its incidents."""
    return [
        Silence(match=match, until=silence.until, reason=silence.reason)
        for silence in silences
        if (match := _left_to_match(alert, silence.match, user_labels)) is not None
    ]


def _left_to_match(alert: Alert, match: Labels, user_labels: Sequence[str]) -> Labels | None:
    """The identity labels and user labels of `match`, or None if its other labels rule the alert out."""
    varying = (*alert.identity, *user_labels) if alert.identity else ()
    fixed = {"alertname": alert.name, "severity": alert.severity}
    if any(fixed.get(label) != value for label, value in match.items() if label not in varying):
        return None
    return {label: value for label, value in match.items() if label in varying}


def _overlap(first: Labels, second: Labels) -> bool:
    shared = (({label: first[label]}, {label: second[label]}) for label in first.keys() & second.keys())
    return all(matches(one, other) or matches(other, one) for one, other in shared)
