"""A figure is one query and how to display it. A stat, a chart and a table column each show one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from grafana_foundation_sdk.models import units

from dashboards import queries
from laravel_queue_exporter.alerting.alert import Alert
from laravel_queue_exporter.metrics.metric import Metric

# Each step gives the colour from its value upwards. The first step has no value.
Steps = tuple[tuple[float | None, str], ...]

GOOD = "green"
NEUTRAL = "text"
NO_YES = {0: "no", 1: "yes"}
SEVERITY_COLOURS = {"critical": "red", "warning": "orange", "info": "blue"}
_UNITS = {"count": units.Short, "seconds": units.Seconds, "ratio": units.PercentUnit}


@dataclass(frozen=True, slots=True)
class Figure:
    """One query with its title, unit and colours. `words` maps values to the text shown for them."""

    title: str
    description: str
    query: str
    unit: str = units.Short
    steps: Steps = ((None, NEUTRAL),)
    words: Mapping[int, str] = field(default_factory=dict)

    @property
    def has_thresholds(self) -> bool:
        return len(self.steps) > 1

    def across(self, function: str, title: str | None = None) -> Self:
        """Aggregates all the chosen series into one number."""
        return replace(self, title=title or self.title, query=f"{function}({self.query})")


def of_metric(metric: Metric, title: str, unit: str = units.Short) -> Figure:
    """A gauge as it is, described by its own help text."""
    return Figure(title, metric.help, queries.value(metric), unit)


def of_alert(alert: Alert, title: str, description: str, words: Mapping[int, str] | None = None) -> Figure:
    """The alert's own value, coloured where its default threshold is crossed."""
    bad = SEVERITY_COLOURS[alert.severity]
    # A colour step starts at its value, but an alert fires only past its threshold.
    whole = alert.unit == "count" or alert.comparison == "<="
    edge = alert.threshold + 1 if whole else alert.threshold
    below, above = (GOOD, bad) if alert.comparison == ">" else (bad, GOOD)
    return Figure(
        title,
        f"{description} Alert: {alert.name}.",
        queries.alert_value(alert),
        _UNITS[alert.unit],
        ((None, below), (edge, above)),
        words or {},
    )


def bad_from(value: float, severity: str) -> Steps:
    return (None, GOOD), (value, SEVERITY_COLOURS[severity])
