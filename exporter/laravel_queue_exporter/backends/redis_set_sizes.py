"""Decides how many members of a `:reserved` set may be read.

Redis builds a reply whole, in the memory that `maxmemory` limits, so a large one can evict the jobs.
One member's size says nothing of the next. `MEMORY USAGE` weighs as many as it is asked, from the first.
"""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

from laravel_queue_exporter.backends.redis_link import UNKNOWN_PAYLOAD_BYTES, RedisLink, queue_key
from laravel_queue_exporter.model.readings import QueueKey

# Keeps any one command to about a millisecond of the server's time.
_MOST_MEMBERS = 5000


class Portion(NamedTuple):
    """What to read of one set."""

    members: int
    size: int


class _Place(NamedTuple):
    """How many members of a set come before those that are wanted, and how many it holds."""

    skipped: int
    held: int


_Places = Mapping[QueueKey, _Place]


def reserved_key(queue: QueueKey) -> str:
    return queue_key(queue, ":reserved")


class SetSizes:
    """Shared by a store's threads. Only the one that counts removes entries."""

    def __init__(self) -> None:
        self._payload_bytes: dict[QueueKey, int] = {}
        self._set_bytes: dict[QueueKey, int] = {}
        self._refused = False

    def note_payload(self, queue: QueueKey, size: int) -> None:
        self._payload_bytes[queue] = max(size, self._payload_bytes.get(queue, 0) // 2, 1)

    def keep_to(self, reserved: Mapping[QueueKey, int]) -> None:
        for queue in self._payload_bytes.copy().keys() - reserved.keys():
            del self._payload_bytes[queue]
        self._set_bytes = {q: size for q, size in self._set_bytes.items() if reserved.get(q, 0) > 1}

    def one(self, queue: QueueKey) -> Portion:
        return Portion(1, self._payload_bytes.get(queue, UNKNOWN_PAYLOAD_BYTES))

    def oldest(
        self, link: RedisLink, budget: int, reserved: Mapping[QueueKey, int]
    ) -> dict[QueueKey, Portion]:
        """The cheapest sets whole, and at least one member of each."""
        places = {queue: _Place(0, held) for queue, held in reserved.items()}
        wanted = self._weigh(link, reserved, places)
        whole = {q: each.size for q, each in wanted.items() if 1 < each.members == reserved[q]}
        self._set_bytes = {q: size for q, size in self._set_bytes.items() if q not in wanted} | whole
        return self._fit(link, budget, wanted, places)

    def due(
        self, link: RedisLink, budget: int, due: Mapping[QueueKey, int], after: float
    ) -> dict[QueueKey, Portion]:
        """The same for the members whose scores follow `after`.

        A lease that is due was there at the last count, so a set that was small then costs no time now.
        """
        several = [queue for queue, count in due.items() if count > 1]
        set_bytes = self._set_bytes
        if sum(set_bytes.get(queue, math.inf) for queue in several) <= budget:
            return {q: Portion(n, set_bytes[q]) if n > 1 else self.one(q) for q, n in due.items()}
        ranges = [("ZCOUNT", reserved_key(q), "-inf", last) for q in several for last in (after, "+inf")]
        counts = map(link.require, link.run(ranges))
        places = {queue: _Place(next(counts), next(counts)) for queue in several}
        return self._fit(link, budget, self._weigh(link, due, places), places)

    def _fit(
        self, link: RedisLink, budget: int, wanted: Mapping[QueueKey, Portion], places: _Places
    ) -> dict[QueueKey, Portion]:
        portions = {}
        for queue, whole in sorted(wanted.items(), key=lambda pair: pair[1].size):
            portion, most = whole, whole.members
            # The large members may be the first ones, so a part is weighed again.
            while portion.members > 1 and portion.size > budget:
                members = max(min(portion.members * budget // portion.size, most), 1)
                portion, most = self._weigh(link, {queue: members}, places)[queue], members // 2
            portions[queue] = portion
            budget -= portion.size
        return portions

    def _weigh(
        self, link: RedisLink, members: Mapping[QueueKey, int], places: _Places
    ) -> dict[QueueKey, Portion]:
        several = {queue: min(count, _MOST_MEMBERS) for queue, count in members.items() if count > 1}
        portions = {queue: self.one(queue) for queue in members.keys() - several.keys()}
        sizes = None if self._refused else _measure(link, several, places)
        if sizes is None:
            self._refused = True  # As by some managed services.
            self._sample(link, several.keys() - self._payload_bytes.copy().keys())
            sizes = {queue: count * self.one(queue).size for queue, count in several.items()}
        return portions | {queue: Portion(count, max(sizes[queue], 1)) for queue, count in several.items()}

    def _sample(self, link: RedisLink, queues: Collection[QueueKey]) -> None:
        commands = [(("ZRANGE", reserved_key(queue), 0, 0), UNKNOWN_PAYLOAD_BYTES) for queue in queues]
        for queue, reply in zip(queues, link.fetch(commands), strict=True):
            for payload in link.require(reply):
                self.note_payload(queue, len(payload))


def _measure(link: RedisLink, members: Mapping[QueueKey, int], places: _Places) -> dict[QueueKey, int] | None:
    """None if the server refuses."""
    spans = {
        queue: (places[queue].skipped, places[queue].skipped + count) for queue, count in members.items()
    }
    asked = [(queue, end) for queue, span in spans.items() for end in span if end]
    replies = link.run([("MEMORY USAGE", reserved_key(queue), "SAMPLES", end) for queue, end in asked])
    if any(isinstance(reply, Exception) for reply in replies):
        return None
    # Each reply is the mean of the members sampled, times all that are held.
    up_to = {
        (queue, end): (usage or 0) * end // max(places[queue].held, end)
        for (queue, end), usage in zip(asked, replies, strict=True)
    }
    return {queue: up_to[queue, end] - up_to.get((queue, start), 0) for queue, (start, end) in spans.items()}
