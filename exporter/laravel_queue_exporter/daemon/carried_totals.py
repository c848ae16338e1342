"""Keeps counters rising through a reload, which makes the sources that it replaces count from zero."""

from collections import defaultdict

from laravel_queue_exporter.metrics.catalogue import METRICS
from laravel_queue_exporter.metrics.metric import Samples
from laravel_queue_exporter.model.snapshot import Snapshot

_COUNTERS = [metric for metric in METRICS if metric.is_counter]


class CarriedTotals:
    """What had been counted by all that has since been replaced."""

    def __init__(self) -> None:
        self._totals: dict[str, dict[tuple[str, ...], float]] = defaultdict(dict)

    def carry(self, ended: Snapshot) -> None:
        for metric in _COUNTERS:
            totals = self._totals[metric.name]
            for labels, value in metric.series(ended).items():
                totals[labels] = totals.get(labels, 0) + value

    def add_to(self, samples: Samples, snapshot: Snapshot) -> None:
        """A series that nothing has counted in since goes on too, while its application can be read."""
        down = {source.application for source in snapshot.sources if not source.up}
        readable = {source.application for source in snapshot.sources} - down
        for metric in _COUNTERS:
            series = samples[metric.name]
            for labels, value in self._totals[metric.name].items():
                if labels in series or (metric.labels[0] == "application" and labels[0] in readable):
                    series[labels] = series.get(labels, 0) + value
