"""What an alert is: one gauge, a threshold and a hold time."""

import math
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from laravel_queue_exporter.alerting.evidence import Evidence, Labels
from laravel_queue_exporter.metrics.metric import Metric, Samples, Series
from laravel_queue_exporter.model.snapshot import Severity, SourceKind

Unit = Literal["count", "seconds", "ratio"]

MINUTE = 60

_COMBINE: dict[str, Callable[[float, float], float]] = {"sum": operator.add, "max": max, "min": min}
_COMPARE = {">": operator.gt, "<=": operator.le}


class Detail(NamedTuple):
    """More evidence, and a fix with numbers in place of the general one."""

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
    combine: Literal["sum", "max", "min"] = "max"  # Over the metric's other labels.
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
    # Texts name identity labels, and `value`, in braces.
    summary: str
    fix: str
    # What the daemon adds from its snapshot, given the identity labels.
    describe: Callable[[Evidence, Labels], Detail] = lambda _evidence, _labels: Detail()

    @property
    def source_labels(self) -> tuple[str, ...]:
        """The identity labels that its source's `source_up` has too."""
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

    def spell(self, value: float) -> str:
        if self.unit == "ratio":
            return f"{value:.0%}"
        if math.isinf(value):
            return str(value).title()
        return f"{value:.0f}s" if self.unit == "seconds" else f"{value:.0f}"


def alert_title(name: str) -> str:
    """`Lease breached` for `LaravelQueueLeaseBreached`."""
    return re.sub(r"(?<!^)(?=[A-Z])", " ", name.removeprefix("LaravelQueue")).capitalize()
