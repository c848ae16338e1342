"""What an alert is: one gauge, a threshold and a hold time."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from laravel_queue_exporter.alerting.evidence import Evidence, Labels
from laravel_queue_exporter.metrics.applications import APPLICATION_INFO, SERVER_INFO
from laravel_queue_exporter.metrics.metric import Metric, Samples, Series
from laravel_queue_exporter.model.quantities import duration
from laravel_queue_exporter.model.snapshot import Severity, SourceKind

Unit = Literal["count", "seconds", "ratio"]

MINUTE = 60

_WORST_FIRST = get_args(Severity)
_COMBINE: dict[str, Callable[[float, float], float]] = {"sum": operator.add, "max": max, "min": min}
_COMPARE = {">": operator.gt, "<=": operator.le}


class Detail(NamedTuple):
    """Evidence to add to an alert's summary, and a specific fix to use in place of the general one."""

    evidence: str = ""
    fix: str | None = None
    # The uuids that the alert stands for, newest first. One that joins an open alert is sent on.
    jobs: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Alert:
    """One rule. A name can have a rule for each severity and identity."""

    name: str
    severity: Severity
    metric: Metric
    where: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # The label values that count.
    identity: tuple[str, ...]  # The labels that tell one incident from another.
    combine: Literal["sum", "max", "min"] = "max"  # How series that share an identity are merged.
    # Series are first merged for each value of this label. The highest of those results counts.
    highest_of: str | None = None
    comparison: Literal[">", "<="] = ">"
    threshold: float = 0
    hold: float = 0
    min_hold: float = 0  # An override cannot go below this.
    # It does not start while the condition of one of these holds for the labels that they share.
    # That never ends it: once fired, it lasts while its own condition, or that of a more severe one, holds.
    inhibited_by: tuple["Alert", ...] = ()
    # It fires only while the condition of each of these holds for the labels that they share.
    requires: tuple["Alert", ...] = ()
    # However short its hold time, it fires no sooner than this after a wider inhibitor has ended.
    recovery: float = 0
    # A firing alert stays firing while no source of this kind, with the same `source_labels`, can be read.
    source: SourceKind | None = "queues"
    unit: Unit = "count"
    # The summary can use `{value}` and any identity label, such as `{queue}`.
    summary: str
    fix: str
    # Finds details in the snapshot for one identity. Prometheus's alerts do not have them.
    describe: Callable[[Evidence, Labels], Detail] = lambda _evidence, _labels: Detail()

    @property
    def source_kinds(self) -> tuple[SourceKind, ...]:
        """The first of these that has a series decides. A Redis server may hold a Horizon, and no queue."""
        if self.source == "queues" and self.source_labels == ("server",):
            return "queues", "horizon"
        return (self.source,) if self.source else ()

    @property
    def source_labels(self) -> tuple[str, ...]:
        """The identity labels that this alert shares with its source's `source_up` series."""
        shared = (
            ("application", "connection", "server") if self.source == "queues" else ("application", "server")
        )
        return tuple(label for label in self.identity if label in shared)

    @property
    def info(self) -> Metric:
        """The series that give this alert the user's labels."""
        return APPLICATION_INFO if "application" in self.identity else SERVER_INFO

    @property
    def wider(self) -> tuple["Alert", ...]:
        """Those of `inhibited_by` that stand for many of this alert."""
        return tuple(other for other in self.inhibited_by if set(other.identity) < set(self.identity))

    @property
    def escalations(self) -> tuple["Alert", ...]:
        """Those of `inhibited_by` that are more severe. They are the same cause, grown worse."""
        worse = _WORST_FIRST[: _WORST_FIRST.index(self.severity)]
        return tuple(other for other in self.inhibited_by if other.severity in worse)

    def values(self, samples: Samples) -> Series:
        """The gauge's value for each identity."""
        labels, series = self.metric.labels, samples[self.metric.name]
        for label, wanted in self.where.items():
            index = labels.index(label)
            series = {key: value for key, value in series.items() if key[index] in wanted}
        parts = (*self.identity, self.highest_of) if self.highest_of else self.identity
        return _merged(_merged(series, labels, parts, _COMBINE[self.combine]), parts, self.identity, max)

    def sharing(
        self, identities: Iterable[tuple[str, ...]], other: "Alert", of_other: Iterable[tuple[str, ...]]
    ) -> set[tuple[str, ...]]:
        """Those `identities` that agree with one of another alert's, in the labels that both alerts have."""
        shared = [label for label in self.identity if label in other.identity]
        own, others = _picker(self.identity, shared), _picker(other.identity, shared)
        found = set(map(others, of_other))
        return {identity for identity in identities if own(identity) in found} if found else set()

    def hold_under(self, override: float | None) -> float:
        return self.hold if override is None else max(override, self.min_hold)

    def crosses(self, value: float, threshold: float) -> bool:
        return bool(_COMPARE[self.comparison](value, threshold))

    def format_value(self, value: float) -> str:
        if self.unit == "ratio":
            return f"{value:.0%}"
        if math.isinf(value):
            return f"{value:+}".title()
        if self.unit == "seconds":
            return f"{'-' if value < 0 else ''}{duration(abs(value))}"  # A timeout margin can be negative.
        return f"{value:.0f}"


Key = tuple[Alert, tuple[str, ...]]


def _picker(labels: Sequence[str], wanted: Sequence[str]) -> Callable[[tuple[str, ...]], tuple[str, ...]]:
    """A function that takes the `wanted` labels from a series."""
    indexes = [labels.index(label) for label in wanted]
    if len(indexes) == 1:
        return operator.itemgetter(slice(indexes[0], indexes[0] + 1))
    return operator.itemgetter(*indexes)


def _merged(
    series: Series, labels: Sequence[str], kept: Sequence[str], combine: Callable[[float, float], float]
) -> Series:
    if labels == kept:
        return series
    merged: Series = {}
    for key, value in zip(map(_picker(labels, kept), series), series.values(), strict=True):
        merged[key] = combine(merged[key], value) if key in merged else value
    return merged


def alert_title(name: str) -> str:
    """`Lease breached` for `LaravelQueueLeaseBreached`."""
    return re.sub(r"(?<!^)(?=[A-Z])", " ", name.removeprefix("LaravelQueue")).capitalize()
