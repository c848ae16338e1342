"""Decides how many members of a `:reserved` set may be read.

Redis builds a reply whole, in the memory that `maxmemory` limits, so a large one can evict the jobs.
One member's size says nothing of the next. `MEMORY USAGE` weighs as many as it is asked, from the first.
"""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

from laravel_queue_exporter.backends.redis_link import UNKNOWN_PAYLOAD_BYTES, Command, RedisLink, queue_key
from laravel_queue_exporter.model.readings import QueueKey

# Keeps any one command to about a millisecond of the server's time.
_MOST_MEMBERS = 5000


class Portion(NamedTuple):
    """What to read of one set."""

    members: int
    size: int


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
        wanted = self._weigh(link, reserved, {})
        whole = {q: each.size for q, each in wanted.items() if 1 < each.members == reserved[q]}
        self._set_bytes = {q: size for q, size in self._set_bytes.items() if q not in wanted} | whole
        return self._fit(link, budget, wanted, {})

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
        earlier = link.run([("ZCOUNT", reserved_key(queue), "-inf", after) for queue in several])
        skipped = dict(zip(several, map(link.require, earlier), strict=True))
        return self._fit(link, budget, self._weigh(link, due, skipped), skipped)

    def _fit(
        self,
        link: RedisLink,
        budget: int,
        wanted: Mapping[QueueKey, Portion],
        skipped: Mapping[QueueKey, int],
    ) -> dict[QueueKey, Portion]:
        portions = {}
        for queue, whole in sorted(wanted.items(), key=lambda pair: pair[1].size):
            portion, most = whole, whole.members
            # The large members may be the first ones, so a part is weighed again.
            while portion.members > 1 and portion.size > budget:
                members = max(min(portion.members * budget // portion.size, most), 1)
                portion, most = self._weigh(link, {queue: members}, skipped)[queue], members // 2
            portions[queue] = portion
            budget -= portion.size
        return portions

    def _weigh(
        self, link: RedisLink, members: Mapping[QueueKey, int], skipped: Mapping[QueueKey, int]
    ) -> dict[QueueKey, Portion]:
        several = {queue: min(count, _MOST_MEMBERS) for queue, count in members.items() if count > 1}
        portions = {queue: self.one(queue) for queue in members.keys() - several.keys()}
        spans = {q: (skipped.get(q, 0), skipped.get(q, 0) + count) for q, count in several.items()}
        sizes = {} if self._refused else self._measure(link, spans)
        if self._refused:
            self._sample(link, several.keys() - self._payload_bytes.copy().keys())
            sizes = {queue: count * self.one(queue).size for queue, count in several.items()}
        return portions | {queue: Portion(count, max(sizes[queue], 1)) for queue, count in several.items()}

    def _measure(self, link: RedisLink, spans: Mapping[QueueKey, tuple[int, int]]) -> dict[QueueKey, int]:
        commands: list[Command] = []
        for queue, span in spans.items():
            commands.append(("ZCARD", key := reserved_key(queue)))
            commands += [("MEMORY USAGE", key, "SAMPLES", end) for end in span if end]
        replies = iter(link.run(commands))
        sizes = {}
        for queue, span in spans.items():
            held = link.require(next(replies))
            usages = [next(replies) if end else 0 for end in span]
            if any(isinstance(usage, Exception) for usage in usages):
                self._refused = True  # As by some managed services.
                break
            # Each is the mean of the members sampled, times all that are held.
            before, through = (
                (usage or 0) * min(end, held) // max(held, 1) for usage, end in zip(usages, span, strict=True)
            )
            sizes[queue] = through - before
        return sizes

    def _sample(self, link: RedisLink, queues: Collection[QueueKey]) -> None:
        commands = [(("ZRANGE", reserved_key(queue), 0, 0), UNKNOWN_PAYLOAD_BYTES) for queue in queues]
        for queue, reply in zip(queues, link.fetch(commands), strict=True):
            for payload in link.require(reply):
                self.note_payload(queue, len(payload))
