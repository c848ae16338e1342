"""Decides how many members of a `:reserved` set may be read.

Redis builds a reply whole, in the memory that `maxmemory` limits, so a large one can evict the jobs.
One member's size says nothing of the next, so the whole set is measured first, with `MEMORY USAGE`.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from laravel_queue_exporter.clients.redis.client import (
    PAYLOADS_PER_TRIP,
    UNKNOWN_PAYLOAD_BYTES,
    RedisClient,
    queue_key,
)
from laravel_queue_exporter.clients.redis.refusals import Refusals
from laravel_queue_exporter.model.readings import QueueKey

# These limits keep any one command to about a millisecond of the server's time.
_MAX_MEMBERS, _MAX_MEASURED_MEMBERS = 5000, 50_000
# A set may hold this much more than the members seen so far explain. It could all be in the next few members.
_MAX_UNEXPLAINED_BYTES = 16_000_000
# These allow for the allocator's rounding, and for the set's own index.
_ROUNDING, _INDEX_BYTES = 1.5, 150
_MEMORY_USAGE = "MEMORY USAGE"


class ReadLimit(NamedTuple):
    """How many members of one set to read, and the most bytes that they are likely to take."""

    members: int
    size: int


class _SetSize(NamedTuple):
    members: int
    size: int
    guessed: bool = False


class _PayloadSizes(NamedTuple):
    smallest: int = 0
    largest: int = 0


_NONE_SEEN = _PayloadSizes()


def reserved_key(queue: QueueKey) -> str:
    return queue_key(queue, ":reserved")


class SetSizes:
    """A store's threads share this. Only the thread that counts stores set sizes and removes entries."""

    def __init__(self) -> None:
        self._payload_sizes: dict[QueueKey, _PayloadSizes] = {}
        self._set_sizes: dict[QueueKey, _SetSize] = {}
        self._refusals = Refusals()

    def note_payloads(self, queue: QueueKey, sizes: Collection[int]) -> None:
        self._payload_sizes[queue] = _PayloadSizes(
            min(sizes), max(*sizes, self._payload_sizes.get(queue, _NONE_SEEN).largest // 2, 1)
        )

    def measure(
        self, client: RedisClient, reserved: Mapping[QueueKey, int], changed: Collection[QueueKey]
    ) -> None:
        for queue in self._payload_sizes.copy().keys() - reserved.keys():
            del self._payload_sizes[queue]
        kept = {queue: set_size for queue, set_size in self._set_sizes.items() if reserved.get(queue)}
        self._set_sizes = kept | self._measure(client, {queue: reserved[queue] for queue in changed})

    def divide_budget(
        self, client: RedisClient, budget: int, wanted: Mapping[QueueKey, int]
    ) -> dict[QueueKey, ReadLimit]:
        """Allows the smallest sets to be read whole, and at least one member of every set.

        A lease that is due was there at the last count, so a lease check seldom waits for a measurement.
        """
        set_sizes = self._set_sizes
        grown = {q: n for q, n in wanted.items() if q not in set_sizes or n > set_sizes[q].members}
        set_sizes = set_sizes | self._measure(client, grown)
        member_bytes = {queue: self._member_bytes(queue, set_sizes[queue]) for queue in wanted}
        limits = {}
        for queue in sorted(
            wanted, key=lambda queue: min(set_sizes[queue].size, wanted[queue] * member_bytes[queue])
        ):
            set_size, members = set_sizes[queue], min(wanted[queue], _MAX_MEMBERS)
            if set_size.size > budget:
                members = max(min(members, budget // member_bytes[queue]), 1)
            if self._unexplained_bytes(queue, set_size) > _MAX_UNEXPLAINED_BYTES:
                members = min(members, PAYLOADS_PER_TRIP)
            limits[queue] = self._read_limit(queue, set_size, members)
            budget -= min(set_size.size, members * member_bytes[queue])
        return limits

    def newest(self, client: RedisClient, queues: Collection[QueueKey]) -> dict[QueueKey, ReadLimit]:
        """Allows one member of each set. That member may have been added since the set was measured."""
        if len(queues) <= PAYLOADS_PER_TRIP or self._refusals.pending(_MEMORY_USAGE):
            return {queue: ReadLimit(1, self._guess(queue)) for queue in queues}
        known = self._set_sizes
        set_sizes = self._measure(
            client, {queue: known[queue].members if queue in known else 1 for queue in queues}
        )
        return {queue: self._read_limit(queue, set_size, 1) for queue, set_size in set_sizes.items()}

    def _read_limit(self, queue: QueueKey, set_size: _SetSize, members: int) -> ReadLimit:
        max_bytes = members * self._member_bytes(queue, set_size) + self._unexplained_bytes(queue, set_size)
        return ReadLimit(members, min(max_bytes, set_size.size))

    def _member_bytes(self, queue: QueueKey, set_size: _SetSize) -> int:
        return max(set_size.size // set_size.members, self._payload_sizes.get(queue, _NONE_SEEN).largest, 1)

    def _unexplained_bytes(self, queue: QueueKey, set_size: _SetSize) -> int:
        usual = _ROUNDING * self._payload_sizes.get(queue, _NONE_SEEN).smallest + _INDEX_BYTES
        return 0 if set_size.guessed else max(set_size.size - int(set_size.members * usual), 0)

    def _guess(self, queue: QueueKey) -> int:
        return self._payload_sizes.get(queue, _NONE_SEEN).largest or UNKNOWN_PAYLOAD_BYTES

    def _measure(self, client: RedisClient, members: Mapping[QueueKey, int]) -> dict[QueueKey, _SetSize]:
        if not self._refusals.pending(_MEMORY_USAGE):
            sizes = client.run(
                [("MEMORY", "USAGE", reserved_key(q), "SAMPLES", _MAX_MEASURED_MEMBERS) for q in members]
            )
            self._refusals.record(_MEMORY_USAGE, *sizes)
            if not any(isinstance(size, Exception) for size in sizes):
                return {q: _SetSize(members[q], size or 1) for q, size in zip(members, sizes, strict=True)}
        # Some managed services refuse the command. Then a set's size is guessed from one member.
        unseen = [queue for queue, count in members.items() if count > 1 and queue not in self._payload_sizes]
        firsts = client.fetch([(("ZRANGE", reserved_key(q), 0, 0), UNKNOWN_PAYLOAD_BYTES) for q in unseen])
        for queue, reply in zip(unseen, firsts, strict=True):
            if client.require(reply):
                self.note_payloads(queue, [len(reply[0])])
        return {
            queue: _SetSize(count, count * self._guess(queue), guessed=True)
            for queue, count in members.items()
        }
