"""Tells jobs that vanished from Redis from jobs that were done.

A worker ends every job with one ZREM. So when a flush, an eviction or a restart comes with more
jobs gone than the whole server ran ZREMs, the rest were never consumed.
"""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

from laravel_queue_exporter.model.readings import QueueCount, QueueKey, RedisInfo

_SAMPLES = 8
# A verdict compares this many counts in a row.
_COUNTS_COMPARED = 3


@dataclass(frozen=True, slots=True)
class _Sizes:
    started: float
    ended: float
    counts: Mapping[QueueKey, QueueCount]


class LossDetector:
    """Compares the queue sizes on one server with its counters. Times are on any one clock."""

    def __init__(self) -> None:
        self._infos: deque[tuple[float, RedisInfo]] = deque(maxlen=_SAMPLES)
        self._sizes: dict[str, deque[_Sizes]] = {}
        self._judged_through: dict[str, float] = {}

    def note_sizes(
        self, store: str, started: float, ended: float, counts: Mapping[QueueKey, QueueCount]
    ) -> None:
        self._sizes.setdefault(store, deque(maxlen=4 * _SAMPLES)).append(_Sizes(started, ended, counts))
        # Only the sizes around the last few INFOs can still be judged.
        sizes = self._sizes[store]
        while len(sizes) > _COUNTS_COMPARED and sizes[2].ended <= self._judged_through.get(store, 0):
            sizes.popleft()

    def lost_jobs(self, info: RedisInfo, started: float, ended: float) -> int:
        """The jobs newly shown to be lost, given an INFO read from `started` to `ended`."""
        lost = 0
        for store, samples in self._sizes.items():
            sizes = list(samples)
            for index in range(1, len(sizes)):
                before, after = sizes[index - 1], sizes[index]
                if self._judged_through.get(store, 0) < after.ended <= started:
                    self._judged_through[store] = after.ended
                    lost += self._lost(sizes[max(index - 2, 0)], before, after, info)
        self._infos.append((ended, info))
        return lost

    def _lost(self, earlier: _Sizes, before: _Sizes, after: _Sizes, info: RedisInfo) -> int:
        previous = [known for at, known in self._infos if at <= before.started]
        if not previous or info.zrem_calls is None or (old := previous[-1]).zrem_calls is None:
            return 0
        present = {queue: count.size for queue, count in after.counts.items() if queue in before.counts}
        if info.run_id != old.run_id:
            # The ZREMs just before the restart were never read. So count only jobs that were staying
            # put, and allow for a burst of work.
            older = previous[-2] if len(previous) > 1 else old
            usual = max(old.zrem_calls - (older.zrem_calls or 0), 0)
            staying = {q: min(_unreserved(earlier, q), _unreserved(before, q)) for q in present}
            gone = sum(max(staying[queue] - size, 0) for queue, size in present.items())
            return max(gone - 3 * usual - info.zrem_calls, 0)
        can_evict_jobs = "volatile" not in (info.maxmemory_policy or "")
        evicted = can_evict_jobs and (info.evicted_keys or 0) > (old.evicted_keys or 0)
        flushed = (info.flushes or 0) > (old.flushes or 0)
        if not (evicted or flushed) or info.zrem_calls < old.zrem_calls:
            return 0
        drops = ((before.counts[queue].size - size, size) for queue, size in present.items())
        # A job that moves between two of a queue's keys while they are counted is off by one.
        gone = sum(drop for drop, size in drops if drop > (1 if size else 0))
        return max(gone - (info.zrem_calls - old.zrem_calls), 0)


def _unreserved(sizes: _Sizes, queue: QueueKey) -> int:
    count = sizes.counts.get(queue, QueueCount())
    return count.ready + count.delayed
