"""Counts the waiting jobs that a flush, an eviction or a restart took from Redis.

A job is lost if it is gone and no worker can have taken it. The server's counters bound what workers took,
until a restart resets them. A reserved job never counts, because its worker goes on running it.
"""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from laravel_queue_exporter.collectors.redis_server.coverage import missing_fields
from laravel_queue_exporter.model.readings import QueueCount, QueueKey, ReadyList, RedisInfo

# An idle store is counted far less often than INFO is read, and a verdict needs an INFO from before a count.
_INFO_KEPT_SECONDS, _MIN_INFOS, _MAX_COUNTS = 200, 8, 32
_COUNTS_COMPARED = 3
# Workers go by their own clock, which may be ahead.
_SKEW_SECONDS = 240
# At any moment an app may cancel fewer jobs than this, a worker may finish them, and fewer keys may expire.
_MANY_JOBS, _MANY_KEYS = 10, 20
_KEYS_OF_A_QUEUE = 4
# For so long before a restart, workers are taken to stay below so many times their last pace.
_BLIND_SECONDS, _PACE_FACTOR = 15, 10


class _Sizes(NamedTuple):
    started: float
    ended: float
    database: int
    counts: Mapping[QueueKey, QueueCount]


class _Info(NamedTuple):
    at: float
    info: RedisInfo


class _Gone(NamedTuple):
    listed: int
    delayed: int  # Only those that no worker can have moved to the list.
    delayed_left: int


class LossDetector:
    """Compares the queue sizes on one server with its counters. Times are on any one clock."""

    def __init__(self) -> None:
        self._infos: deque[_Info] = deque()
        self._sizes: dict[str, deque[_Sizes]] = {}

    def note_sizes(
        self, store: str, database: int, started: float, ended: float, counts: Mapping[QueueKey, QueueCount]
    ) -> None:
        # A count is judged against the two before it, so an empty one goes first.
        sizes = self._sizes.setdefault(
            store, deque([_Sizes(-math.inf, -math.inf, database, {})], _MAX_COUNTS)
        )
        sizes.append(_Sizes(started, ended, database, counts))

    def lost_jobs(self, info: RedisInfo, started: float, ended: float) -> int:
        """The jobs newly shown to be lost, given an INFO read from `started` to `ended`."""
        if "data loss" in missing_fields(info):
            self._infos.clear()
            return 0
        lost, new = 0, _Info(ended, info)
        for sizes in self._sizes.values():
            while len(sizes) >= _COUNTS_COMPARED and sizes[2].ended <= started:
                earlier, before, after = sizes.popleft(), sizes[0], sizes[1]
                old = [each for each in self._infos if each.at <= before.started][-2:]
                if old and old[-1].info.run_id == info.run_id:
                    lost += _lost_in_one_process(before, after, old[-1].info, info)
                elif old:
                    not_due = sum(gone.delayed for gone in _gone(before, after, migrated=True))
                    lost += not_due or int(_backlog_went(earlier, before, after, old, new))
        self._infos.append(new)
        while len(self._infos) > _MIN_INFOS and self._infos[0].at < ended - _INFO_KEPT_SECONDS:
            self._infos.popleft()
        return lost


def _lost_in_one_process(before: _Sizes, after: _Sizes, old: RedisInfo, new: RedisInfo) -> int:
    can_evict_jobs = not (new.maxmemory_policy or "").startswith("volatile")
    evicted = can_evict_jobs and (new.evicted_keys or 0) > (old.evicted_keys or 0)
    flushed = (new.flushes or 0) > (old.flushes or 0)
    zrems, deletes = (new.zrem_calls or 0) - (old.zrem_calls or 0), new.deletes - old.deletes
    if not (evicted or flushed) or min(zrems, deletes, new.pops - old.pops) < 0:
        return 0
    queues = _gone(before, after, migrated=new.migrations != old.migrations)
    other_keys = old.keys.get(before.database, 0) - _KEYS_OF_A_QUEUE * len(queues)
    keys_gone = other_keys - new.keys.get(before.database, 0)
    wiped = flushed and other_keys >= _MANY_KEYS and keys_gone > max(other_keys / 2, deletes)
    if not (wiped or new.full_flushes > old.full_flushes):
        # The cause may have hit other keys. `queue:clear` empties a queue with a script of one DEL.
        queues.sort(key=lambda gone: gone.listed + gone.delayed, reverse=True)
        del queues[: min(deletes, new.scripts - old.scripts)]
        # An app cancels a delayed job with ZREM.
        queues = [
            gone._replace(delayed=0) if zrems and gone.delayed < max(_MANY_JOBS, gone.delayed_left) else gone
            for gone in queues
        ]
    listed = sum(gone.listed for gone in queues) - (new.pops - old.pops)
    return max(listed, 0) + sum(gone.delayed for gone in queues)


def _backlog_went(earlier: _Sizes, before: _Sizes, after: _Sizes, old: Sequence[_Info], new: _Info) -> bool:
    """Whether a server came back empty just after it held far more jobs than its workers were taking.

    What they took in its last seconds is not known, so this shows a loss but not its size.
    """
    older, last, info = old[0], old[-1], new.info
    blind = new.at - (math.inf if info.uptime_seconds is None else info.uptime_seconds) - last.at + 1
    watched = older.at < last.at and older.info.run_id == last.info.run_id and 0 <= blind <= _BLIND_SECONDS
    if not watched or info.appendonly is not False or info.keys_loaded:
        return False
    standing = drained = 0
    for queue in earlier.counts.keys() & before.counts.keys() & after.counts.keys():
        first, second = (each.counts[queue] for each in (earlier, before))
        jobs = min(first.ready, second.ready) + _not_due(second, blind)
        standing += jobs if after.counts[queue].size <= jobs / 2 else 0
        drained += max(first.ready - second.ready, 0)
    pace = max(last.info.pops - older.info.pops, drained) / (last.at - older.at)
    return standing - _PACE_FACTOR * pace * blind - info.pops >= _MANY_JOBS


def _gone(before: _Sizes, after: _Sizes, *, migrated: bool) -> list[_Gone]:
    """Each key is compared with itself, so a job that moves while a queue is counted does not look gone."""
    queues, seconds = [], after.ended - before.started + _SKEW_SECONDS
    for queue in before.counts.keys() & after.counts.keys():
        old, new = before.counts[queue], after.counts[queue]
        if old.size and (was_due := _due(old)) is not None and (is_due := _due(new)) is not None:
            delayed, left = (
                _not_due(old, seconds) if migrated else old.delayed + was_due,
                new.delayed + is_due,
            )
            listed = (old.ready - was_due) - (new.ready - is_due)
            queues.append(_Gone(max(listed, 0), max(delayed - left, 0), left))
    return queues


def _due(count: QueueCount) -> int | None:
    """The ready jobs that are still in the delayed set. None if the count does not say."""
    return count.waiting.due if isinstance(count.waiting, ReadyList) else None if count.ready else 0


def _not_due(count: QueueCount, seconds: float) -> int:
    return max((jobs for span, jobs in count.not_due_within.items() if span >= seconds), default=0)
