"""Samples in Prometheus's text format."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from prometheus_client import core, generate_latest
from prometheus_client.utils import floatToGoString

from laravel_queue_exporter.metrics.catalogue import METRICS
from laravel_queue_exporter.metrics.metric import Metric, Samples, Series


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


class _Family(NamedTuple):
    series: Series
    lines: dict[tuple[str, ...], bytes]
    text: bytes


class Renderer:
    """Caches the line of each series until its value changes, because most do not change between polls."""

    def __init__(self) -> None:
        self._families: dict[str, _Family] = {}

    def render(self, samples: Samples) -> bytes:
        return b"".join(self._text(metric, series) for metric in METRICS if (series := samples[metric.name]))

    def _text(self, metric: Metric, series: Series) -> bytes:
        known = self._families.get(metric.name, _Family({}, {}, b""))
        if series == known.series:
            return known.text
        changed = {labels: value for labels, value in series.items() if known.series.get(labels) != value}
        new = {labels: value for labels, value in changed.items() if labels not in known.lines}
        help_line, type_line, *new_lines, _ = generate_latest(_Collector(metric, new)).split(b"\n")
        fresh = dict(zip(new, new_lines, strict=True))
        # Writing the labels is most of the cost, so a known series gets only a new value.
        fresh |= {
            labels: b"%s %s" % (known.lines[labels].rpartition(b" ")[0], floatToGoString(value).encode())  # type: ignore[no-untyped-call]
            for labels, value in changed.items()
            if labels not in new
        }
        lines = {labels: fresh.get(labels) or known.lines[labels] for labels in series}
        text = b"\n".join((help_line, type_line, *lines.values(), b""))
        self._families[metric.name] = _Family(series, lines, text)
        return text
