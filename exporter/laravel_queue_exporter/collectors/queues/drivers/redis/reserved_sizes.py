"""Decides how many members of a `:reserved` set may be read.

Redis builds a reply whole, in the memory that `maxmemory` limits, so a large one can evict the jobs.
One member's size says nothing of the next, so the whole set is weighed first, with `MEMORY USAGE`.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from laravel_queue_exporter.clients.redis.client import (
    PAYLOADS_A_TRIP,
    UNKNOWN_PAYLOAD_BYTES,
    RedisClient,
    queue_key,
)
from laravel_queue_exporter.clients.redis.refusals import Refusals
from laravel_queue_exporter.model.readings import QueueKey

# Each keeps any one command to about a millisecond of the server's time.
_MAX_MEMBERS, _MAX_WEIGHED = 5000, 50_000
# What a set may hold beyond what the members seen account for. It could all be in the next few.
_MAX_UNEXPLAINED = 16_000_000
# For the allocator's rounding, and the set's own index.
_ROUNDING, _INDEX_BYTES = 1.5, 150
_MEMORY_USAGE = "MEMORY USAGE"


class Portion(NamedTuple):
    """What to read of one set, and the most bytes that it is likely to be."""

    members: int
    size: int


class _Weight(NamedTuple):
    members: int
    size: int
    guessed: bool = False


class _Seen(NamedTuple):
    smallest: int = 0
    largest: int = 0


def reserved_key(queue: QueueKey) -> str:
    return queue_key(queue, ":reserved")


class SetSizes:
    """Shared by a store's threads. Only the one that counts stores weights and removes entries."""

    def __init__(self) -> None:
        self._seen: dict[QueueKey, _Seen] = {}
        self._weights: dict[QueueKey, _Weight] = {}
        self._refusals = Refusals()

    def note_payloads(self, queue: QueueKey, sizes: Collection[int]) -> None:
        self._seen[queue] = _Seen(min(sizes), max(*sizes, self._seen.get(queue, _Seen()).largest // 2, 1))

    def weigh(
        self, client: RedisClient, reserved: Mapping[QueueKey, int], changed: Collection[QueueKey]
    ) -> None:
        for queue in self._seen.copy().keys() - reserved.keys():
            del self._seen[queue]
        kept = {queue: weight for queue, weight in self._weights.items() if reserved.get(queue)}
        self._weights = kept | self._weigh(client, {queue: reserved[queue] for queue in changed})

    def share_out(
        self, client: RedisClient, budget: int, wanted: Mapping[QueueKey, int]
    ) -> dict[QueueKey, Portion]:
        """The cheapest sets whole, and at least one member of each.

        A lease that is due was there at the last count, so a look seldom waits for a weighing.
        """
        weights = self._weights
        grown = {q: n for q, n in wanted.items() if q not in weights or n > weights[q].members}
        weights = weights | self._weigh(client, grown)
        each = {queue: self._member_bytes(queue, weights[queue]) for queue in wanted}
        portions = {}
        for queue in sorted(wanted, key=lambda queue: min(weights[queue].size, wanted[queue] * each[queue])):
            weight, members = weights[queue], min(wanted[queue], _MAX_MEMBERS)
            if weight.size > budget:
                members = max(min(members, budget // each[queue]), 1)
            if self._unexplained(queue, weight) > _MAX_UNEXPLAINED:
                members = min(members, PAYLOADS_A_TRIP)
            portions[queue] = self._portion(queue, weight, members)
            budget -= min(weight.size, members * each[queue])
        return portions

    def newest(self, client: RedisClient, queues: Collection[QueueKey]) -> dict[QueueKey, Portion]:
        """One member of each set, which may have come since it was weighed."""
        if len(queues) <= PAYLOADS_A_TRIP or self._refusals.pending(_MEMORY_USAGE):
            return {queue: Portion(1, self._guess(queue)) for queue in queues}
        known = self._weights
        weights = self._weigh(
            client, {queue: known[queue].members if queue in known else 1 for queue in queues}
        )
        return {queue: self._portion(queue, weight, 1) for queue, weight in weights.items()}

    def _portion(self, queue: QueueKey, weight: _Weight, members: int) -> Portion:
        most = members * self._member_bytes(queue, weight) + self._unexplained(queue, weight)
        return Portion(members, min(most, weight.size))

    def _member_bytes(self, queue: QueueKey, weight: _Weight) -> int:
        return max(weight.size // weight.members, self._seen.get(queue, _Seen()).largest, 1)

    def _unexplained(self, queue: QueueKey, weight: _Weight) -> int:
        usual = _ROUNDING * self._seen.get(queue, _Seen()).smallest + _INDEX_BYTES
        return 0 if weight.guessed else max(weight.size - int(weight.members * usual), 0)

    def _guess(self, queue: QueueKey) -> int:
        return self._seen.get(queue, _Seen()).largest or UNKNOWN_PAYLOAD_BYTES

    def _weigh(self, client: RedisClient, members: Mapping[QueueKey, int]) -> dict[QueueKey, _Weight]:
        if not self._refusals.pending(_MEMORY_USAGE):
            sizes = client.run([(_MEMORY_USAGE, reserved_key(q), "SAMPLES", _MAX_WEIGHED) for q in members])
            self._refusals.record(_MEMORY_USAGE, *sizes)
            if not any(isinstance(size, Exception) for size in sizes):
                return {q: _Weight(members[q], size or 1) for q, size in zip(members, sizes, strict=True)}
        # Some managed services refuse the command. Then a set's size is guessed from one member.
        unseen = [queue for queue, count in members.items() if count > 1 and queue not in self._seen]
        firsts = client.fetch([(("ZRANGE", reserved_key(q), 0, 0), UNKNOWN_PAYLOAD_BYTES) for q in unseen])
        for queue, reply in zip(unseen, firsts, strict=True):
            if client.require(reply):
                self.note_payloads(queue, [len(reply[0])])
        return {
            queue: _Weight(count, count * self._guess(queue), guessed=True)
            for queue, count in members.items()
        }
