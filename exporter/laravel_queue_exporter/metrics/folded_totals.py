"""Keeps the counters of `__other__` from falling when a queue leaves it.

Prometheus would take the fall for a reset, and count all that is left a second time.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from laravel_queue_exporter.metrics.catalogue import METRICS
from laravel_queue_exporter.metrics.lifetimes import Lifetimes
from laravel_queue_exporter.metrics.metric import Samples, Series
from laravel_queue_exporter.metrics.queues import QUEUE_LABELS
from laravel_queue_exporter.model.horizon import HorizonQueueView, HorizonView
from laravel_queue_exporter.model.snapshot import QueueView, Snapshot

_QUEUE_COUNTERS = [
    metric for metric in METRICS if metric.is_counter and metric.labels[: len(QUEUE_LABELS)] == QUEUE_LABELS
]

# The application, the connection, the queue, and whether the view is Horizon's.
_Key = tuple[str, str, str, bool]
_View = QueueView | HorizonQueueView


class FoldedTotals:
    """What was counted under `__other__` for queues that have since ended, or got a label of their own."""

    def __init__(self) -> None:
        self._folded: dict[_Key, _View] = {}
        self._totals: dict[str, Series] = defaultdict(dict)

    def add_to(self, samples: Samples, snapshot: Snapshot) -> None:
        lifetimes = Lifetimes(snapshot)
        self._follow(snapshot, lifetimes)
        for name, totals in self._totals.items():
            series = samples[name]
            for labels, total in list(totals.items()):
                if lifetimes.has_ended(labels[0], None):
                    del totals[labels]
                elif labels in series or lifetimes.is_readable(labels[0]):
                    series[labels] = series.get(labels, 0) + total

    def _follow(self, snapshot: Snapshot, lifetimes: Lifetimes) -> None:
        folded = dict(_queues(snapshot, folded=True))
        if missing := self._folded.keys() - folded.keys():
            labelled = dict(_queues(snapshot, folded=False))
            for key in missing:
                application, _, queue, _ = key
                if key in labelled or lifetimes.has_ended(application, queue):
                    self._keep(application, self._folded.pop(key))
        self._folded |= folded

    def _keep(self, application: str, view: _View) -> None:
        alone = Snapshot(version="", generated_at=0, watched_seconds=None)
        if isinstance(view, QueueView):
            alone = replace(alone, queues=(view,))
        else:
            horizon = HorizonView(
                application=application, prefix="", state="running", down_seconds=0, queues=(view,)
            )
            alone = replace(alone, horizon=(horizon,))
        for metric in _QUEUE_COUNTERS:
            for labels, value in metric.series(alone).items():
                if value:
                    totals = self._totals[metric.name]
                    totals[labels] = totals.get(labels, 0) + value


def _queues(snapshot: Snapshot, *, folded: bool) -> Iterator[tuple[_Key, _View]]:
    for view in snapshot.queues:
        if view.folded == folded:
            yield (view.application, view.connection, view.queue, False), view
    for horizon in snapshot.horizon:
        for each in horizon.queues:
            if each.folded == folded:
                yield (horizon.application, each.connection, each.queue, True), each
