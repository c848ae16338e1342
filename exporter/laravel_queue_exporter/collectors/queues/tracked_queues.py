"""Keeps the queues of one store within their limits of number and age."""

import heapq
from collections.abc import Iterable

from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.queues.one_off_queues import DormantQueues, to_make_dormant
from laravel_queue_exporter.collectors.queues.queue_state import QueueState
from laravel_queue_exporter.model.readings import QueueCounts, QueueKey
from laravel_queue_exporter.model.saved_state import DormantQueue

MAX_QUEUES = 10_000
# Long enough for a monthly job.
_KNOWN_QUEUE_SECONDS = 35 * 24 * 3600
_TIDY_SECONDS = 30


class TrackedQueues:
    """The `standing` ones, which the settings name, are never dropped."""

    def __init__(self, caps: LabelCaps, set_aside: Iterable[DormantQueue]) -> None:
        self.histories: dict[QueueKey, QueueState] = {}
        self.standing: frozenset[QueueKey] = frozenset()
        self.set_aside = DormantQueues(set_aside)
        self.full = False
        self._caps = caps
        self._tidied_at = 0.0

    def take_census(self, census: QueueCounts) -> list[QueueKey]:
        """Returns the queues in it that are to be followed from now on."""
        empty = {queue for queue, count in census.queues.items() if not (count and count.size)}
        resting = {queue for queue in empty if queue in self.set_aside}
        self.full &= not (empty - resting - self.standing)
        return list(census.queues.keys() - self.histories.keys() - resting)

    def make_room(self) -> bool:
        """Forgets the queues that have been empty for longest, so that one with jobs is never left out."""
        if len(self.histories) < MAX_QUEUES:
            return True
        if not self.full:
            empty = {q: h.active_at for q, h in self._discovered().items() if h.count and not h.count.size}
            for queue in heapq.nsmallest(MAX_QUEUES // 10, empty, key=empty.__getitem__):
                self._drop(queue)
        self.full = len(self.histories) >= MAX_QUEUES
        return not self.full

    def tidy(self, now: float) -> None:
        if abs(now - self._tidied_at) < _TIDY_SECONDS:
            return
        self._tidied_at, long_ago = now, now - _KNOWN_QUEUE_SECONDS
        for queue, history in self._discovered().items():
            if history.count and history.active_at < long_ago:
                self._drop(queue)
        for queue in to_make_dormant(self._discovered(), now):
            self.set_aside.add(queue, self._drop(queue))
        self.set_aside.forget_old(long_ago)

    def _discovered(self) -> dict[QueueKey, QueueState]:
        return {queue: history for queue, history in self.histories.items() if queue not in self.standing}

    def _drop(self, queue: QueueKey) -> QueueState:
        history = self.histories.pop(queue)
        self._caps.queues(history.owner.application).release((history.owner.connection.name, queue.name))
        return history
