"""Queues that were used once, such as one for each import, go dormant so that they cost only a name."""

import itertools
from collections.abc import Iterable, Mapping

from laravel_queue_exporter.collectors.queues.queue_state import QueueState
from laravel_queue_exporter.model.readings import QueueKey
from laravel_queue_exporter.model.saved_state import DormantQueue

# A queue that holds a job this long after it was found is no one-off.
_ONE_OFF_SECONDS = 3600
# Long enough for Prometheus to have scraped its zeros.
_IDLE_SECONDS = 300
# More than most apps have, so all of their queues report zeros, even one that is used monthly.
_MAX_IDLE = 50
_MAX_DORMANT = 10_000
_COUNTED_AT_ONCE = 200


def to_make_dormant(discovered: Mapping[QueueKey, QueueState], now: float) -> list[QueueKey]:
    """The one-off queues that have been idle for longest, where there are too many."""
    idle = [
        queue
        for queue, state in discovered.items()
        if state.active_at < min(state.found_at + _ONE_OFF_SECONDS, now - _IDLE_SECONDS)
    ]
    idle.sort(key=lambda queue: discovered[queue].active_at)
    return [queue for queue in idle[:-_MAX_IDLE] if discovered[queue].uneventful(now)]


class DormantQueues:
    """The queues of one store that have no series for now, in the order in which they are counted."""

    def __init__(self, saved: Iterable[DormantQueue]) -> None:
        self._queues = {QueueKey(queue.prefix, queue.name): queue for queue in saved}

    def __contains__(self, queue: QueueKey) -> bool:
        return queue in self._queues

    def add(self, queue: QueueKey, state: QueueState) -> None:
        self._queues[queue] = DormantQueue(*queue, state.found_at, state.active_at)

    def wake(self, queue: QueueKey) -> DormantQueue | None:
        return self._queues.pop(queue, None)

    def next_to_count(self) -> list[QueueKey]:
        """They take turns, so that the load on the store does not grow with their number."""
        queues = list(itertools.islice(self._queues, _COUNTED_AT_ONCE))
        for queue in queues:
            self._queues[queue] = self._queues.pop(queue)
        return queues

    def forget_old(self, idle_since: float) -> None:
        if len(self._queues) > _MAX_DORMANT:
            times = sorted(queue.active_at for queue in self._queues.values())
            idle_since = max(idle_since, times[-_MAX_DORMANT - 1])
        for queue in [queue for queue, dormant in self._queues.items() if dormant.active_at <= idle_since]:
            del self._queues[queue]

    def save(self) -> list[DormantQueue]:
        return sorted(self._queues.values())
