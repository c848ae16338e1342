"""Builds PromQL text. The rules and the dashboards both use these functions."""

import json
import math
import re
import textwrap
from collections.abc import Iterable, Mapping

from laravel_queue_exporter.alerting.alert import Alert

# The labels in which replicas differ. Other target labels tell deployments apart, and are kept.
REPLICA_LABELS = ("instance", "pod")
_REGEX_SPECIAL, _ESCAPED = re.compile(r"[\\.+*?()|\[\]{}^$]"), r"\\\g<0>"


def quoted(text: str) -> str:
    """A string literal, for PromQL and Go templates alike."""
    return json.dumps(text, ensure_ascii=False)


def number(value: float) -> str:
    return f"{value:.15g}"


def duration(seconds: float) -> str:
    milliseconds = math.ceil(round(seconds * 1000, 6))
    unit, size = next(pair for pair in (("m", 60_000), ("s", 1000), ("ms", 1)) if milliseconds % pair[1] == 0)
    return f"{milliseconds // size}{unit}"


def equal_to(labels: Mapping[str, str]) -> list[str]:
    return [f"{label}={quoted(value)}" for label, value in labels.items()]


def matching(labels: Mapping[str, str]) -> list[str]:
    """The matchers for a user's `match`. An application's name covers its tenants, as in the daemon."""
    return [
        f"{label}=~{quoted(_REGEX_SPECIAL.sub(_ESCAPED, value) + '(/.*)?')}"
        if label == "application"
        else f"{label}={quoted(value)}"
        for label, value in labels.items()
    ]


def selector(name: str, matchers: Iterable[str]) -> str:
    inside = ", ".join(matchers)
    return f"{name}{{{inside}}}" if inside else name


def grouped(expression: str) -> str:
    return f"(\n{textwrap.indent(expression, '  ')}\n)" if "\n" in expression else f"({expression})"


def without(function: str, labels: Iterable[str], expression: str) -> str:
    return f"{function} without ({', '.join(labels)}) {grouped(expression)}"


def over_replicas(expression: str, *also_dropped: str) -> str:
    return without("max", (*REPLICA_LABELS, *also_dropped), expression)


def ignoring(operator: str, labels: Iterable[str]) -> str:
    listed = ", ".join(labels)
    return f"{operator} ignoring ({listed})" if listed else operator


def counted_series(alert: Alert, matchers: Iterable[str]) -> str:
    """Selects the series of the alert's gauge that match its `where`."""
    wanted = [
        f"{label}{'=~' if len(values) > 1 else '='}{quoted('|'.join(values))}"
        for label, values in alert.where.items()
    ]
    return selector(alert.metric.name, (*wanted, *matchers))


def combined(alert: Alert, series: str) -> str:
    """One value for each identity. Replicas are merged first, or a sum would count each of them."""
    others = [label for label in alert.metric.labels if label not in (*alert.identity, alert.highest_of)]
    if alert.combine == "max" or not others:
        parts = over_replicas(series, *others)
    else:
        parts = without(alert.combine, others, over_replicas(series))
    return without("max", (alert.highest_of,), parts) if alert.highest_of else parts
