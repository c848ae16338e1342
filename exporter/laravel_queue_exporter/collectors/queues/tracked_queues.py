"""Keeps the queues of one store within their limits of number and age."""

import heapq
from collections import Counter
from collections.abc import Iterable

from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.ownership import Owner
from laravel_queue_exporter.collectors.queues.one_off_queues import DormantQueues, to_make_dormant
from laravel_queue_exporter.collectors.queues.queue_state import QueueState
from laravel_queue_exporter.model.readings import QueueCounts, QueueKey
from laravel_queue_exporter.model.saved_state import DormantQueue

MAX_QUEUES = 10_000
# Long enough for a monthly job.
_KNOWN_QUEUE_SECONDS = 35 * 24 * 3600
_TIDY_SECONDS = 30


class TrackedQueues:
    """The `configured` queues, which the settings name, are never dropped."""

    def __init__(self, caps: LabelCaps, dormant: Iterable[DormantQueue]) -> None:
        self.states: dict[QueueKey, QueueState] = {}
        self.configured: frozenset[QueueKey] = frozenset()
        self.dormant = DormantQueues(dormant)
        self.full = False
        self.unreadable_on_dropped: Counter[Owner] = Counter()  # Payloads. Their counter must not fall.
        self._caps = caps
        self._tidied_at = 0.0

    def note_configured(self, queues: Iterable[QueueKey]) -> None:
        self.configured = frozenset(queues)

    def add(self, queue: QueueKey, state: QueueState) -> None:
        self.states[queue] = state

    def observe_counts(self, counts: QueueCounts) -> list[QueueKey]:
        """Returns the counted queues that are to be tracked from now on."""
        empty = {queue for queue, count in counts.queues.items() if not (count and count.size)}
        still_dormant = {queue for queue in empty if queue in self.dormant}
        self.full &= not (empty - still_dormant - self.configured)
        return list(counts.queues.keys() - self.states.keys() - still_dormant)

    def make_room(self) -> bool:
        """Forgets the queues that have been empty for longest, so that one with jobs is never left out."""
        if len(self.states) < MAX_QUEUES:
            return True
        if not self.full:
            empty = {q: s.active_at for q, s in self._discovered().items() if s.count and not s.count.size}
            for queue in heapq.nsmallest(MAX_QUEUES // 10, empty, key=empty.__getitem__):
                self._drop(queue)
        self.full = len(self.states) >= MAX_QUEUES
        return not self.full

    def tidy(self, now: float) -> None:
        if now - self._tidied_at < _TIDY_SECONDS:
            return
        self._tidied_at, long_ago = now, now - _KNOWN_QUEUE_SECONDS
        for queue, state in self._discovered().items():
            if state.count and state.active_at < long_ago:
                self._drop(queue)
        for queue in to_make_dormant(self._discovered(), now):
            self.dormant.add(queue, self._drop(queue))
        self.dormant.forget_old(long_ago)

    def _discovered(self) -> dict[QueueKey, QueueState]:
        return {queue: state for queue, state in self.states.items() if queue not in self.configured}

    def _drop(self, queue: QueueKey) -> QueueState:
        state = self.states.pop(queue)
        self.unreadable_on_dropped[state.owner] += state.unreadable_payloads
        self._caps.queues(state.owner.application).release((state.owner.connection.name, queue.name))
        return state
