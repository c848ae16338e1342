"""Keeps counters rising through a reload, which makes the collectors that it replaces count from zero."""

from collections import defaultdict
from collections.abc import Collection

from laravel_queue_exporter.metrics.catalogue import METRICS
from laravel_queue_exporter.metrics.metric import Samples
from laravel_queue_exporter.model.names import OTHER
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

    def forget(self, applications: Collection[str]) -> None:
        for metric in _COUNTERS:
            if "application" in metric.labels:
                index, totals = metric.labels.index("application"), self._totals[metric.name]
                self._totals[metric.name] = {
                    labels: value for labels, value in totals.items() if labels[index] not in applications
                }

    def add_to(self, samples: Samples, snapshot: Snapshot) -> None:
        """A series that nothing has counted in since goes on too, while its application can be read.

        It ends with its queue, or each reload would add those of queues that were used once.
        """
        down = {source.application for source in snapshot.sources if not source.up}
        readable = {source.application for source in snapshot.sources} - down
        followed = {OTHER, *(queue.queue for queue in snapshot.queues)}
        for metric in _COUNTERS:
            series, totals = samples[metric.name], self._totals[metric.name]
            for labels, value in list(totals.items()):
                named = dict(zip(metric.labels, labels, strict=True))
                if labels not in series and named.get("application") not in readable:
                    continue
                if labels in series or named.get("queue", OTHER) in followed:
                    series[labels] = series.get(labels, 0) + value
                else:
                    del totals[labels]
