"""Samples in Prometheus's text format."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from laravel_queue_exporter.metrics.catalogue import METRICS
from laravel_queue_exporter.metrics.metric import Samples


@dataclass(frozen=True, slots=True)
class _Collector:
    samples: Samples

    def collect(self) -> Iterator[Metric]:
        for metric in METRICS:
            if series := self.samples[metric.name]:
                kind = CounterMetricFamily if metric.is_counter else GaugeMetricFamily
                family = kind(metric.name, metric.help, labels=metric.labels)
                for labels, value in series.items():
                    family.add_metric(labels, value)
                yield family


def render(samples: Samples) -> bytes:
    return generate_latest(_Collector(samples))
