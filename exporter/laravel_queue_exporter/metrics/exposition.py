"""Samples in Prometheus's text format."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import count

from prometheus_client import core, generate_latest
from prometheus_client.utils import floatToGoString

from laravel_queue_exporter.metrics.catalogue import METRICS
from laravel_queue_exporter.metrics.metric import Metric, Samples, Series
from laravel_queue_exporter.model.publication import Family


@dataclass(frozen=True, slots=True)
class _Collector:
    metric: Metric
    series: Series

    def collect(self) -> Iterator[core.Metric]:
        kind = core.CounterMetricFamily if self.metric.is_counter else core.GaugeMetricFamily
        family = kind(self.metric.name, self.metric.help)
        for labels, value in self.series.items():
            family.add_sample(self.metric.name, self.metric.labels_of(labels), value)
        yield family


_NOT_RENDERED = Family((), [], [], [], b"", b"")


class Renderer:
    """Caches the line of each series until its value changes, because most do not change between polls."""

    def __init__(self) -> None:
        self._known: dict[str, Family] = {}
        self.families: tuple[Family, ...] = ()  # The parts of the latest text.

    def render(self, samples: Samples) -> bytes:
        self.families = tuple(
            self._family(metric, series) for metric in METRICS if (series := samples[metric.name])
        )
        return b"".join(family.text for family in self.families)

    def _family(self, metric: Metric, series: Series) -> Family:
        known, values = self._known.get(metric.name, _NOT_RENDERED), list(series.values())
        if list(series) != known.labels:
            known = _with_labels_of(metric, series, known)
        elif values == known.values:
            return known
        # Writing the labels is most of the cost, so a known series gets only a new value.
        lines = [
            line if value == old else line[: line.rindex(b" ") + 1] + floatToGoString(value).encode()  # type: ignore[no-untyped-call]
            for line, old, value in zip(known.lines, known.values, values, strict=True)
        ]
        text = b"\n".join((known.header, *lines, b""))
        family = self._known[metric.name] = known._replace(values=values, lines=lines, text=text)
        return family


def with_zeros(family: Family, series: Container[tuple[str, ...]]) -> bytes:
    """The family's text, with zero as the value of these series."""
    lines = (
        line[: line.rindex(b" ")] + b" 0.0" if labels in series else line
        for labels, line in zip(family.labels, family.lines, strict=True)
    )
    return b"\n".join((family.header, *lines, b""))


def _with_labels_of(metric: Metric, series: Series, known: Family) -> Family:
    """Renders the series that are new, and drops those that are gone. The others keep their old values."""
    places = dict(zip(known.labels, count()))
    found = list(map(places.get, series))
    new = {
        labels: value for (labels, value), place in zip(series.items(), found, strict=True) if place is None
    }
    help_line, type_line, *new_lines, _ = generate_latest(_Collector(metric, new)).split(b"\n")
    values, lines, new_places = [*known.values, *new.values()], known.lines + new_lines, count(len(places))
    order = [next(new_places) if place is None else place for place in found]
    return Family(
        label_names=metric.labels,
        labels=list(series),
        values=[values[place] for place in order],
        lines=[lines[place] for place in order],
        header=help_line + b"\n" + type_line,
        text=b"",
    )
