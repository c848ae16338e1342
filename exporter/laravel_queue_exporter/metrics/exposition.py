"""Samples in Prometheus's text format."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import core, generate_latest

from laravel_queue_exporter.metrics.catalogue import METRICS
from laravel_queue_exporter.metrics.metric import Metric, Samples, Series


@dataclass(frozen=True, slots=True)
class _Collector:
    metric: Metric
    series: Series

    def collect(self) -> Iterator[core.Metric]:
        kind = core.CounterMetricFamily if self.metric.is_counter else core.GaugeMetricFamily
        family = kind(self.metric.name, self.metric.help, labels=self.metric.labels)
        for labels, value in self.series.items():
            family.add_metric(labels, value)
        yield family


class Renderer:
    """Most metrics are the same from one poll to the next, so each keeps its text until it changes."""

    def __init__(self) -> None:
        self._rendered: dict[str, tuple[Series, bytes]] = {}

    def render(self, samples: Samples) -> bytes:
        return b"".join(self._text(metric, series) for metric in METRICS if (series := samples[metric.name]))

    def _text(self, metric: Metric, series: Series) -> bytes:
        before, text = self._rendered.get(metric.name, ({}, b""))
        if series != before:
            text = generate_latest(_Collector(metric, series))
            self._rendered[metric.name] = (series, text)
        return text


def render(samples: Samples) -> bytes:
    return Renderer().render(samples)
