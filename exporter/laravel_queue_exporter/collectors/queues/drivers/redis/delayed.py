"""Counts the delayed jobs that are not due soon, and finds the second of the next hour when most fall due.

A worker moves all that are due in one script, and Redis serves nobody else meanwhile.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from laravel_queue_exporter.clients.redis.client import Command, RedisClient, queue_key
from laravel_queue_exporter.model.readings import QueueKey
from laravel_queue_exporter.model.snapshot import Burst

# Fewer than this are moved in a few milliseconds, whenever they fall due.
_MIN_BURST_JOBS = 5000
_QUEUES_PER_POLL = 2
_RECOUNT_SECONDS = 60
_BUCKETS = 60
# The first span lasts until the next count, and the second covers a restart.
_SPAN_SECONDS = (30, 900)
# A count is reused for this long, or for this many polls if that is longer.
_REUSE_SECONDS, _REUSE_POLLS, _MAX_REUSE_SECONDS = 30, 5, 300


class DelayedBursts:
    """Counts by minute, then by second within the fullest minute. No payload is read."""

    def __init__(self) -> None:
        self._found: dict[QueueKey, tuple[float, Burst]] = {}

    def read(self, client: RedisClient, delayed: Mapping[QueueKey, int], now: float) -> dict[QueueKey, Burst]:
        large = [queue for queue, count in delayed.items() if count >= _MIN_BURST_JOBS]
        self._found = {queue: self._found[queue] for queue in large if queue in self._found}
        read_at = {queue: self._found[queue][0] if queue in self._found else 0 for queue in large}
        for queue in sorted(large, key=read_at.__getitem__)[:_QUEUES_PER_POLL]:
            if read_at[queue] <= now - _RECOUNT_SECONDS:
                minute = _fullest_bucket(client, queue, int(now) + 1, _BUCKETS)
                self._found[queue] = (now, _fullest_bucket(client, queue, minute.at, 1))
        return {queue: burst for queue, (_, burst) in self._found.items() if burst.at > now}


class _NotDueCount(NamedTuple):
    at: float
    good_for: int
    delayed: int
    not_due: tuple[int, ...]


class NotDue:
    """Counts a little past each span, so that the answer stays true for several polls."""

    def __init__(self) -> None:
        self._counted: dict[QueueKey, _NotDueCount] = {}
        self._read_at = math.inf

    def read(
        self, client: RedisClient, delayed: Mapping[QueueKey, int], now: float
    ) -> dict[QueueKey, dict[int, int]]:
        """For each queue and span of seconds, returns a lower bound on the jobs not due within it."""
        gap, self._read_at = now - min(self._read_at, now), now
        good_for = int(min(max(_REUSE_POLLS * gap, _REUSE_SECONDS), _MAX_REUSE_SECONDS))
        counted = {
            queue: old
            for queue, old in self._counted.items()
            if 0 <= now - old.at < old.good_for
            and max(old.not_due) <= delayed.get(queue, -1) <= 2 * old.delayed
        }
        stale = [queue for queue, count in delayed.items() if count and queue not in counted]
        commands: list[Command] = [
            ("ZCOUNT", queue_key(queue, ":delayed"), f"({int(now) + good_for + span}", "+inf")
            for queue in stale
            for span in _SPAN_SECONDS
        ]
        counts = map(client.require, client.run(commands))
        self._counted = counted | {
            q: _NotDueCount(now, good_for, delayed[q], tuple(next(counts) for _ in _SPAN_SECONDS))
            for q in stale
        }
        return {
            queue: dict(zip(_SPAN_SECONDS, each.not_due, strict=True))
            for queue, each in self._counted.items()
        }


def _fullest_bucket(client: RedisClient, queue: QueueKey, start: int, width: int) -> Burst:
    starts = range(start, start + _BUCKETS * width, width)
    counts = client.run([("ZCOUNT", queue_key(queue, ":delayed"), at, f"({at + width}") for at in starts])
    jobs, at = max(zip(map(client.require, counts), starts, strict=True), key=lambda pair: pair[0])
    return Burst(at=at, jobs=jobs)
