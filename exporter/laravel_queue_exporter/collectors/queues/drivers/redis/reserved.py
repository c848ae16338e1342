"""Reads `:reserved` sets. A member is a whole payload, so it counts first and fetches only what changed."""

import math
import time
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter
from typing import Any

from laravel_queue_exporter.clients.payloads import digest, read_job
from laravel_queue_exporter.clients.redis.client import Command, RedisClient, seconds
from laravel_queue_exporter.collectors.queues.drivers.redis.reserved_sizes import (
    ReadLimit,
    SetSizes,
    reserved_key,
)
from laravel_queue_exporter.model.readings import Lease, LeaseCheck, LeaseReading, Listing, QueueKey

_MAX_BYTES_PER_POLL = 8_000_000
_MAX_BYTES_PER_CHECK = 16_000_000
_CACHED_STAMPS = 256
_NO_LEASES = Listing()


@dataclass(frozen=True, slots=True)
class _LastRead:
    listing: Listing
    reserved: int
    # The probe's count, once two readings in a row have matched. One reading is not enough, because
    # another job can take a lease's place within the same second, leaving every count as it was.
    stable_probe: int | None


class ReservedSets:
    """Lists the leases of a store within a budget of bytes."""

    def __init__(self) -> None:
        self._sizes = SetSizes()
        self._last: dict[QueueKey, _LastRead] = {}

    def change_probe(self, queue: QueueKey) -> Command | None:
        """Returns a command whose count, with the set's size, shows whether the last listing is current."""
        if (last := self._last.get(queue)) is None:
            return None
        return ("ZCOUNT", reserved_key(queue), "-inf", last.listing.leases[-1].stamp)

    def note_expired(self, queue: QueueKey, expired: int, now: float) -> None:
        """The probe misses a change behind a far deadline, such as one from before a clock step."""
        last = self._last.get(queue)
        if last and expired < bisect_right(last.listing.leases, int(now), key=attrgetter("stamp")):
            del self._last[queue]

    def list_all(
        self, client: RedisClient, reserved: Mapping[QueueKey, int], probes: Mapping[QueueKey, int]
    ) -> dict[QueueKey, Listing]:
        """Lists every lease that the budget allows, and at least the oldest of each queue."""
        self._last = {queue: last for queue, last in self._last.items() if reserved.get(queue)}
        changed = [
            q for q, count in reserved.items() if count and not self._is_unchanged(q, count, probes.get(q))
        ]
        unread = [q for q, last in self._last.items() if last.listing.through < math.inf and q not in changed]
        self._sizes.measure(client, reserved, changed)
        read_limits = self._sizes.divide_budget(
            client, _MAX_BYTES_PER_POLL, {q: reserved[q] for q in (*changed, *unread)}
        )
        for queue in unread:
            if read_limits[queue].members < reserved[queue]:
                del read_limits[queue]
        self._read_oldest(client, read_limits, reserved, probes)
        return {queue: self._last[queue].listing if queue in self._last else _NO_LEASES for queue in reserved}

    def check_leases(self, client: RedisClient, check: LeaseCheck) -> LeaseReading:
        """Lists the leases that fall due, and each queue's newest lease if that has not been seen yet."""
        due_queues = list(check.due)
        due_range = (f"({check.due_after}", check.due_through)
        commands: list[Command] = [
            ("ZCOUNT", reserved_key(queue), _above(stamp), "+inf") for queue, stamp in check.newest.items()
        ]
        commands += [("ZCOUNT", reserved_key(queue), *due_range) for queue in due_queues]
        started, *counts, ended = client.run([("TIME",), *commands, ("TIME",)])
        answered_at = time.monotonic()
        # A key of the wrong type is reported by the count.
        newer = list(zip(check.newest.items(), counts, strict=False))
        due = {
            q: n for q, n in zip(due_queues, counts[len(newer) :], strict=True) if isinstance(n, int) and n
        }
        listings = [(queue, _none_after(stamp)) for (queue, stamp), count in newer if count == 0]
        none_due = Listing(after=check.due_after, through=check.due_through)
        listings += [(q, none_due) for q, n in zip(due_queues, counts[len(newer) :], strict=True) if n == 0]
        with_new_lease = [queue for (queue, _), count in newer if count and isinstance(count, int)]
        if due or with_new_lease:
            fetched = [*self._read_due(client, check, due), *self._read_newest(client, with_new_lease)]
            listings += sorted(fetched, key=lambda pair: pair[1].through < math.inf)
        return LeaseReading(
            started=seconds(client.require(started)),
            ended=seconds(client.require(ended)) + time.monotonic() - answered_at,
            listings=tuple(listings),
        )

    def _is_unchanged(self, queue: QueueKey, reserved: int, probe: int | None) -> bool:
        last = self._last.get(queue)
        return (
            last is not None and probe is not None and (last.reserved, last.stable_probe) == (reserved, probe)
        )

    def _read_oldest(
        self,
        client: RedisClient,
        read_limits: Mapping[QueueKey, ReadLimit],
        reserved: Mapping[QueueKey, int],
        probes: Mapping[QueueKey, int],
    ) -> None:
        # Asking for more than was counted shows that the list is whole, even if a job was taken since.
        limits = {q: n + 4 if n >= reserved[q] and n > 1 else n for q, (n, _) in read_limits.items()}
        commands = {
            queue: ("ZRANGE", reserved_key(queue), 0, limit - 1, "WITHSCORES")
            for queue, limit in limits.items()
        }
        for queue, leases in self._fetch(client, commands, read_limits):
            previous = self._last.pop(queue, None)
            if not leases:
                continue
            whole = len(leases) < limits[queue] or len(leases) == reserved[queue] == 1
            listing = Listing(leases, through=math.inf if whole else leases[-1].stamp - 0.5)
            # The counts are from an earlier round trip, and stand for this listing only if they fit it.
            fits_counts = not whole or len(leases) == reserved[queue]
            repeated = fits_counts and previous is not None and previous.listing == listing
            self._last[queue] = _LastRead(listing, reserved[queue], probes.get(queue) if repeated else None)

    def _read_due(
        self, client: RedisClient, check: LeaseCheck, due: Mapping[QueueKey, int]
    ) -> Iterator[tuple[QueueKey, Listing]]:
        read_limits = self._sizes.divide_budget(client, _MAX_BYTES_PER_CHECK, due)
        limits = {queue: read_limit.members for queue, read_limit in read_limits.items()}
        scores = (f"({check.due_after}", check.due_through)
        commands = {
            q: ("ZRANGEBYSCORE", reserved_key(q), *scores, "WITHSCORES", "LIMIT", 0, n)
            for q, n in limits.items()
        }
        for queue, leases in self._fetch(client, commands, read_limits):
            unread = due[queue] - len(leases) if len(leases) == limits[queue] else 0
            through = check.due_after if unread else check.due_through
            if check.due_through - check.due_after > 1:
                unread = 0  # Their deadlines are not known. The next listing finds those still held.
            yield queue, Listing(leases, after=check.due_after, through=through, unread=unread)

    def _read_newest(
        self, client: RedisClient, queues: Sequence[QueueKey]
    ) -> Iterator[tuple[QueueKey, Listing]]:
        commands = {queue: ("ZRANGE", reserved_key(queue), -1, -1, "WITHSCORES") for queue in queues}
        for queue, leases in self._fetch(client, commands, self._sizes.newest(client, queues)):
            yield queue, Listing(leases, after=leases[0].stamp if leases else -math.inf)

    def _fetch(
        self,
        client: RedisClient,
        commands: Mapping[QueueKey, Command],
        read_limits: Mapping[QueueKey, ReadLimit],
    ) -> Iterator[tuple[QueueKey, tuple[Lease, ...]]]:
        replies = client.fetch(
            [(command, read_limits[q].size) for q, command in commands.items()], measured=True
        )
        for queue, reply in zip(commands, replies, strict=True):
            yield queue, self._leases_in(queue, client.require(reply))

    def _leases_in(self, queue: QueueKey, members: list[Any]) -> tuple[Lease, ...]:
        if members:
            self._sizes.note_payloads(queue, list(map(len, members[::2])))
        last = self._last.get(queue)
        known = {lease.key: lease for lease in last.listing.leases} if last else {}
        return tuple(_lease(*member, known) for member in zip(members[::2], members[1::2], strict=True))


# Stamps are whole seconds, so thousands of queues have only a few between them.
@lru_cache(maxsize=_CACHED_STAMPS)
def _above(stamp: float) -> bytes:
    return f"({stamp}".encode()


@lru_cache(maxsize=_CACHED_STAMPS)
def _none_after(stamp: float) -> Listing:
    return Listing(after=stamp)


def _lease(payload: bytes, score: bytes, known: Mapping[str, Lease]) -> Lease:
    # Laravel writes whole seconds. Anything else must still be a number that sums can use.
    deadline = min(max(float(score), 0), 2**53)
    key = f"{digest(payload)}@{deadline:.0f}"
    if key in known:
        return known[key]
    job = read_job(payload)
    return Lease(key=key, stamp=deadline, job=job, attempt=job.attempts if job else None)
