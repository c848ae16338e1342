"""Tells jobs that vanished from Redis from jobs that were done, or cleared on purpose.

A worker ends every job with one ZREM. So when a flush, an eviction or a restart comes with more
jobs gone than the whole server ran ZREMs, the rest were never consumed. On a busy server that
proves little, so jobs that no worker can have taken are counted apart.
"""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from laravel_queue_exporter.collectors.redis_server.coverage import missing_fields
from laravel_queue_exporter.model.readings import QueueCount, QueueKey, ReadyList, RedisInfo

_SAMPLES = 8
# An idle store is counted far less often than INFO is read, and a verdict needs an INFO from before a count.
_INFO_KEPT_SECONDS = 200
# A verdict compares this many counts in a row.
_COUNTS_COMPARED = 3
# For a worker whose clock is a little ahead.
_DUE_MARGIN_SECONDS = 5
# Where workers did take delayed jobs, their clock may be far ahead.
_SKEW_MARGIN_SECONDS = 240
# An app may cancel a few delayed jobs at any moment.
_MIN_SIGNIFICANT_JOBS = 10
_KEYS_OF_A_QUEUE = 4
# Fewer keys than this may all expire, or all be made again, within one poll.
_MIN_SIGNIFICANT_KEYS = 20
_SURVIVING_SHARE = 0.9
# After this long without one, a DEL is unlikely to be a coincidence.
_NO_DELETES_SECONDS = 600


@dataclass(frozen=True, slots=True)
class _Sizes:
    started: float
    ended: float
    database: int
    counts: Mapping[QueueKey, QueueCount]


class _Info(NamedTuple):
    at: float
    info: RedisInfo
    deleted_at: float  # When the count of DELs was last seen to move.


class LossDetector:
    """Compares the queue sizes on one server with its counters. Times are on any one clock."""

    def __init__(self) -> None:
        self._infos: deque[_Info] = deque()
        self._sizes: dict[str, deque[_Sizes]] = {}
        self._judged_through: dict[str, float] = {}

    def note_sizes(
        self, store: str, database: int, started: float, ended: float, counts: Mapping[QueueKey, QueueCount]
    ) -> None:
        sizes = self._sizes.setdefault(store, deque(maxlen=4 * _SAMPLES))
        sizes.append(_Sizes(started, ended, database, counts))
        # Only the sizes around the last few INFOs can still be judged.
        while len(sizes) > _COUNTS_COMPARED and sizes[2].ended <= self._judged_through.get(store, 0):
            sizes.popleft()

    def lost_jobs(self, info: RedisInfo, started: float, ended: float) -> int:
        """The jobs newly shown to be lost, given an INFO read from `started` to `ended`."""
        if "data loss" in missing_fields(info):
            self._infos.clear()
            return 0
        lost = 0
        for store, samples in self._sizes.items():
            sizes = list(samples)
            for index in range(1, len(sizes)):
                before, after = sizes[index - 1], sizes[index]
                if self._judged_through.get(store, 0) < after.ended <= started:
                    self._judged_through[store] = after.ended
                    if previous := [each for each in self._infos if each.at <= before.started][-2:]:
                        older, (at, old, deleted_at) = previous[0].info, previous[-1]
                        counts = _Counts(sizes[max(index - 2, 0)], before, after)
                        lost += _lost(counts, _Counters(older, old, info, ended - at, at - deleted_at))
        last = self._infos[-1] if self._infos else _Info(ended, info, ended if info.deletes else -math.inf)
        self._infos.append(
            _Info(ended, info, last.deleted_at if info.deletes == last.info.deletes else ended)
        )
        while len(self._infos) > _SAMPLES and self._infos[0].at < ended - _INFO_KEPT_SECONDS:
            self._infos.popleft()
        return lost


class _Counts:
    """Three counts in a row of one store. The last two are judged."""

    def __init__(self, earlier: _Sizes, before: _Sizes, after: _Sizes) -> None:
        self.database = before.database
        self._seconds = after.ended - before.started
        self._queues = [
            (earlier.counts.get(queue, QueueCount()), before.counts[queue], count)
            for queue, count in after.counts.items()
            if queue in before.counts and before.counts[queue].size
        ]
        self._has_earlier = earlier is not before

    @property
    def most_keys(self) -> int:
        return _KEYS_OF_A_QUEUE * len(self._queues)

    @property
    def gone(self) -> int:
        drops = ((before.size - after.size, after.size) for _, before, after in self._queues)
        # A job that moves between two of a queue's keys while they are counted is off by one.
        return sum(drop for drop, size in drops if drop > (1 if size else 0))

    @property
    def gone_after_staying(self) -> int:
        return sum(
            max(min(_unreserved(earlier), _unreserved(before)) - after.size, 0)
            for earlier, before, after in self._queues
        )

    @property
    def emptied_queues(self) -> int:
        """The emptied queues that had not moved or held delayed jobs, and so did not just drain."""
        return sum(
            bool(before.delayed or self._unserved(earlier, before)) and after.size <= before.size / 2
            for earlier, before, after in self._queues
        )

    def gone_before_due(self, margin: float | None, *, whole_keys: bool = False) -> int:
        """With no `margin`, the time that has passed does not matter.

        With `whole_keys`, a set that only shrank does not count: jobs were cancelled, or moved early.
        """
        seconds, gone = 0 if margin is None else self._seconds + margin, 0
        for _, before, after in self._queues:
            not_due = max((n for span, n in before.not_due_within.items() if span >= seconds), default=0)
            left = after.delayed + (after.waiting.due if isinstance(after.waiting, ReadyList) else 0)
            if left <= (not_due / 2 if whole_keys else not_due):
                gone += not_due - left
        return gone

    @property
    def gone_unserved(self) -> int:
        """Ready jobs from queues that no worker was taking from."""
        return sum(
            max(min(earlier.ready, before.ready) - after.ready - after.reserved, 0)
            for earlier, before, after in self._queues
            if self._unserved(earlier, before)
        )

    def _unserved(self, earlier: QueueCount, before: QueueCount) -> bool:
        head = _head(before)
        return self._has_earlier and head is not None and head == _head(earlier) and not before.reserved


@dataclass(frozen=True, slots=True)
class _Counters:
    """`old` and `new`, `seconds` apart, enclose two counts. `older` shows what is usual."""

    older: RedisInfo
    old: RedisInfo
    new: RedisInfo
    seconds: float
    seconds_without_deletes: float  # Up to `old`.

    @property
    def started_empty(self) -> bool:
        # Only a snapshot's keys are counted as loaded. One that has been up for longer is a promoted replica.
        new = self.new
        just_started = new.uptime_seconds is not None and new.uptime_seconds <= self.seconds + 1
        return just_started and new.keys_loaded == 0 and new.appendonly is False

    @property
    def deletes(self) -> int:
        return self.new.deletes - self.old.deletes

    @property
    def due_margin(self) -> float:
        before = self.old.migrations if self.new.run_id == self.old.run_id else 0
        return _SKEW_MARGIN_SECONDS if self.new.migrations > before else _DUE_MARGIN_SECONDS

    def wiped(self, counts: _Counts) -> bool:
        """Whether a flush is shown to have been of the queues' own database."""
        had, has = self._other_keys(counts)
        vanished = had >= _MIN_SIGNIFICANT_KEYS and had - has > max(had / 2, self.deletes)
        return vanished or self.new.full_flushes > self.old.full_flushes

    def spared(self, counts: _Counts) -> bool:
        """Whether a flush is shown to have been of another database."""
        had, has = self._other_keys(counts)
        emptied = sum(
            keys - self.new.keys.get(database, 0) > max(keys / 2, self.deletes)
            for database, keys in self.old.keys.items()
            if database != counts.database
        )
        survived = had >= _MIN_SIGNIFICANT_KEYS and has >= _SURVIVING_SHARE * had
        return survived or emptied >= (self.new.flushes or 0) - (self.old.flushes or 0)

    def may_have_cleared(self, counts: _Counts) -> bool:
        """`queue:clear` empties one queue with a script of one DEL. So does much else, on most servers."""
        return min(self.deletes, self.new.scripts - self.old.scripts) >= max(counts.emptied_queues, 1)

    def _other_keys(self, counts: _Counts) -> tuple[int, int]:
        """At least how many keys the database had beside those of the queues, and how many it has."""
        return self.old.keys.get(counts.database, 0) - counts.most_keys, self.new.keys.get(counts.database, 0)


def _lost(counts: _Counts, counters: _Counters) -> int:
    old, new = counters.old, counters.new
    if old.zrem_calls is None or new.zrem_calls is None:
        return 0
    if new.run_id != old.run_id:
        # The ZREMs just before the restart were never read. So count only jobs that were staying
        # put, and allow for a burst of work.
        usual = max(old.zrem_calls - (counters.older.zrem_calls or 0), 0)
        untaken = (
            counts.gone_before_due(None) + counts.gone_unserved
            if counters.started_empty
            else _if_significant(counts.gone_before_due(counters.due_margin))
        )
        return max(counts.gone_after_staying - 3 * usual - new.zrem_calls, untaken)
    can_evict_jobs = not (new.maxmemory_policy or "").startswith("volatile")
    evicted = can_evict_jobs and (new.evicted_keys or 0) > (old.evicted_keys or 0)
    flushed = (new.flushes or 0) > (old.flushes or 0)
    if not (evicted or flushed) or new.zrem_calls < old.zrem_calls:
        return 0
    unexplained = max(counts.gone - (new.zrem_calls - old.zrem_calls), 0)
    if flushed and counters.wiped(counts):
        return max(unexplained, counts.gone_before_due(_DUE_MARGIN_SECONDS) + counts.gone_unserved)
    spared = not evicted and counters.spared(counts)
    if counters.may_have_cleared(counts) and (
        spared or counters.seconds_without_deletes > _NO_DELETES_SECONDS
    ):
        return 0
    untaken = 0 if spared else counts.gone_before_due(counters.due_margin, whole_keys=True)
    return max(unexplained, _if_significant(untaken))


def _if_significant(jobs: int) -> int:
    return jobs if jobs >= _MIN_SIGNIFICANT_JOBS else 0


def _unreserved(count: QueueCount) -> int:
    return count.ready + count.delayed


def _head(count: QueueCount) -> str | None:
    return count.waiting.head if isinstance(count.waiting, ReadyList) else None
