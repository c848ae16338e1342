"""What an alert is: one gauge, a threshold and a hold time."""

import math
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from laravel_queue_exporter.alerting.evidence import Evidence, Labels
from laravel_queue_exporter.metrics.metric import Metric, Samples, Series
from laravel_queue_exporter.model.quantities import duration
from laravel_queue_exporter.model.snapshot import Severity, SourceKind

Unit = Literal["count", "seconds", "ratio"]

MINUTE = 60

_COMBINE: dict[str, Callable[[float, float], float]] = {"sum": operator.add, "max": max, "min": min}
_COMPARE = {">": operator.gt, "<=": operator.le}


class Detail(NamedTuple):
    """Evidence to add to an alert's summary, and a specific fix to use in place of the general one."""

    evidence: str = ""
    fix: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Alert:
    """One rule. A name can have a rule for each severity."""

    name: str
    severity: Severity
    metric: Metric
    where: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # The label values that count.
    identity: tuple[str, ...]  # The labels that tell one incident from another.
    combine: Literal["sum", "max", "min"] = "max"  # How series that share an identity are merged.
    comparison: Literal[">", "<="] = ">"
    threshold: float = 0
    hold: float = 0
    # It stays quiet while the condition of one of these holds for the labels that they share.
    inhibited_by: tuple["Alert", ...] = ()
    # It fires only while the condition of each of these holds for the labels that they share.
    requires: tuple["Alert", ...] = ()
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

    def values(self, samples: Samples) -> Series:
        """The gauge's value for each identity."""
        labels = self.metric.labels
        wanted = [(labels.index(label), values) for label, values in self.where.items()]
        kept = [labels.index(label) for label in self.identity]
        combine = _COMBINE[self.combine]
        combined: Series = {}
        for series, value in samples[self.metric.name].items():
            if all(series[index] in values for index, values in wanted):
                identity = tuple(series[index] for index in kept)
                combined[identity] = combine(combined[identity], value) if identity in combined else value
        return combined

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


def alert_title(name: str) -> str:
    """`Lease breached` for `LaravelQueueLeaseBreached`."""
    return re.sub(r"(?<!^)(?=[A-Z])", " ", name.removeprefix("LaravelQueue")).capitalize()
