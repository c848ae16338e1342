"""The queues of one Redis database."""

import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from laravel_queue_exporter.clients.redis.client import Command, RedisClient, queue_key
from laravel_queue_exporter.clients.redis.cluster_state import ClusterState
from laravel_queue_exporter.clients.redis.hash_tags import HashTags
from laravel_queue_exporter.clients.redis.refusals import Refusals
from laravel_queue_exporter.clients.server_pool import urgently
from laravel_queue_exporter.collectors.queues.drivers.redis.delayed import DelayedBursts, NotDue
from laravel_queue_exporter.collectors.queues.drivers.redis.discovery import Discovery
from laravel_queue_exporter.collectors.queues.drivers.redis.ready import EMPTY_LIST, ListState, ReadyLists
from laravel_queue_exporter.collectors.queues.drivers.redis.reserved import ReservedSets
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.readings import (
    Bookmark,
    DiscoveryResult,
    LeaseCheck,
    LeaseReading,
    Pace,
    QueueCount,
    QueueCounts,
    QueueKey,
    ReadyList,
)
from laravel_queue_exporter.model.snapshot import Burst, Unseen

# An estimate of the server's time is late by up to the round trip that read it.
_QUICK_TRIP_SECONDS = 0.005
_NO_JOBS = QueueCount(expired=0)

_Bookmarks = Mapping[QueueKey, Bookmark | None]


class _Sizes(NamedTuple):
    listed: int
    delayed: int
    due: int
    reserved: int
    expired: int
    still_due: int | None
    lease_probe: int | None


class _Due(NamedTuple):
    """What else is known of a queue's delayed jobs."""

    through: int
    before: Bookmark | None
    burst: Burst | None
    not_due_within: Mapping[int, int]


class RedisQueues:
    """Each of the three reads has a connection of its own, so that none waits for another."""

    def __init__(self, address: RedisAddress, prefixes: Iterable[str]) -> None:
        self._cluster = ClusterState()
        self._discovery_client = RedisClient(address, self._cluster)
        self._count_client = RedisClient(address, self._cluster)
        self._check_client = RedisClient(address, self._cluster)
        self._discovery = Discovery(self._discovery_client, prefixes)
        self._reserved = ReservedSets()
        self._lists = ReadyLists()
        self._bursts = DelayedBursts()
        self._not_due = NotDue()
        self._hash_tags = HashTags()
        self._refusals = Refusals(optional=True)
        self._had_delayed: dict[QueueKey, bool] = {}  # At any count so far, for the queues of the last one.
        self._delayed_when_quiet: set[QueueKey] | None = None  # None if the last count found work.

    def discover(self) -> DiscoveryResult:
        found = self._discovery.discover()
        if not self._discovery_client.clustered:
            return found
        return replace(found, queues=self._hash_tags.names_of(found.queues, found.other_keys))

    def discovery_period(self, pace: Pace) -> float:
        return self._discovery.period(pace)

    def count(self, queues: _Bookmarks, seconds_ahead: float = 0) -> QueueCounts:
        if not self._discovery_client.clustered:
            return self._read_counts(queues, seconds_ahead)
        self._hash_tags.note_asked(queues)
        stored = self._hash_tags.stored(set(queues))
        # The first queue has been watched for longest, so the clock stays the same.
        self._cluster.use_clock_of(next((queue_key(stored[q]) for q in queues if q in stored), None))
        counts = self._read_counts({name: queues[queue] for queue, name in stored.items()}, seconds_ahead)
        return replace(
            counts,
            queues=dict.fromkeys(queues) | {queue: counts.queues[name] for queue, name in stored.items()},
            leases=counts.leases and _with_app_names(counts.leases, stored),
            unseen=(*counts.unseen, *self._hash_tags.unreachable_jobs(self._count_client, stored)),
        )

    def count_period(self, pace: Pace) -> float:
        return min(pace.interval, max(pace.shortest_lease / 2, 1))

    @urgently()
    def check_leases(self, check: LeaseCheck) -> LeaseReading:
        if not self._discovery_client.clustered:
            return self._reserved.check_leases(self._check_client, check)
        stored = self._hash_tags.stored(check.due.union(check.newest))
        newest = {name: check.newest[queue] for queue, name in stored.items() if queue in check.newest}
        due = frozenset(name for queue, name in stored.items() if queue in check.due)
        return _with_app_names(
            self._reserved.check_leases(self._check_client, replace(check, newest=newest, due=due)), stored
        )

    def close(self) -> None:
        for client in (self._discovery_client, self._count_client, self._check_client):
            client.close()

    def _read_counts(self, queues: _Bookmarks, seconds_ahead: float) -> QueueCounts:
        client = self._count_client
        requested_at, now = time.monotonic(), client.now()
        due_by, clock_seconds = now - seconds_ahead, time.monotonic() - requested_at
        quiet = self._read_if_quiet(queues, due_by) if self._delayed_when_quiet is not None else None
        sizes, broken = (quiet, []) if quiet is not None else self._read_sizes(queues, now, due_by)
        busy = broken or any(size.listed or size.due or size.reserved for size in sizes.values())
        self._delayed_when_quiet = None if busy else {queue for queue, size in sizes.items() if size.delayed}
        for queue, size in sizes.items():
            self._reserved.note_expired(queue, size.expired, now)
        listings = self._reserved.list_all(
            client,
            {queue: size.reserved for queue, size in sizes.items()},
            {queue: size.lease_probe for queue, size in sizes.items() if size.lease_probe is not None},
        )
        # The clock need not be read again if there is no lease to date, or if the estimate is close.
        can_estimate = quiet is not None or clock_seconds < _QUICK_TRIP_SECONDS
        ended = now + time.monotonic() - requested_at if can_estimate else client.now()
        leases = LeaseReading(started=now, ended=ended, listings=tuple(listings.items()))
        lists = self._lists.read(client, {queue: size.listed for queue, size in sizes.items()}, queues)
        delayed = {queue: size.delayed - size.due for queue, size in sizes.items()}
        bursts, not_due = self._bursts.read(client, delayed, now), self._not_due.read(client, delayed, due_by)
        counts = {
            queue: _count(
                size,
                lists.get(queue) if size.listed else EMPTY_LIST,
                _Due(int(due_by), queues[queue], bursts.get(queue), not_due.get(queue, {})),
            )
            for queue, size in sizes.items()
        }
        return QueueCounts(at=now, queues=dict.fromkeys(queues) | counts, leases=leases, unseen=tuple(broken))

    def _read_if_quiet(self, queues: Collection[QueueKey], due_by: float) -> dict[QueueKey, _Sizes] | None:
        """One EXISTS shows that nothing is ready or reserved. None if something is, or if it is refused."""
        parked = (self._delayed_when_quiet or set()).intersection(queues)
        keys = [
            [
                queue_key(queue, suffix)
                for suffix in ("", ":reserved", *(() if queue in parked else (":delayed",)))
            ]
            for queue in queues
        ]
        # On a cluster, only the keys of one queue are sure to be on one node.
        groups = (
            keys if self._count_client.clustered or not keys else [[key for each in keys for key in each]]
        )
        commands: list[Command] = [("EXISTS", *group) for group in groups]
        commands += [("ZCOUNT", queue_key(queue, ":delayed"), "-inf", int(due_by)) for queue in parked]
        replies = self._count_client.run([*commands, *(("ZCARD", queue_key(q, ":delayed")) for q in parked)])
        delayed = dict(zip(parked, replies[len(commands) :], strict=True))
        if any(reply != 0 for reply in replies[: len(commands)]):
            return None
        return {
            queue: _Sizes(0, self._count_client.require(delayed.get(queue, 0)), 0, 0, 0, None, None)
            for queue in queues
        }

    def _read_sizes(
        self, queues: _Bookmarks, now: float, due_by: float
    ) -> tuple[dict[QueueKey, _Sizes], list[Unseen]]:
        """Most queues never have a delayed job, and one EXISTS shows that for all of them."""
        client, had_delayed = self._count_client, self._had_delayed
        known = {} if client.clustered or self._refusals.pending("EXISTS") else had_delayed
        asked = {
            q: self._size_commands(q, mark, now, due_by if known.get(q, True) else None)
            for q, mark in queues.items()
        }
        batch = [command for commands in asked.values() for command in commands if command]
        if keys := [queue_key(queue, ":delayed") for queue in queues if not known.get(queue, True)]:
            *answered, existing = client.run([*batch, ("EXISTS", *keys)])
            self._refusals.record("EXISTS", existing)
            if existing != 0:
                self._had_delayed = {queue: True for queue, had in had_delayed.items() if had}
                return self._read_sizes(queues, now, due_by)
        else:
            answered = client.run(batch)
        replies, any_refused = iter(answered), not {int}.issuperset(map(type, answered))
        sizes, broken = {}, []
        for queue, commands in asked.items():
            answers: list[Any] = [command and next(replies) for command in commands]
            refusal = next((a for a in answers if isinstance(a, Exception)), None) if any_refused else None
            if refusal is None:
                listed, delayed, due, *others = answers
                sizes[queue] = _Sizes(listed, delayed or 0, due or 0, *others)
            elif "WRONGTYPE" in str(refusal):
                broken.append(
                    Unseen(
                        f"The queue {queue.name} is not monitored",
                        "One of its Redis keys has the wrong type.",
                        hides_jobs=True,
                    )
                )
            else:
                raise client.error(refusal)
        self._had_delayed = {q: size.delayed > 0 or had_delayed.get(q, False) for q, size in sizes.items()}
        return sizes, broken

    def _size_commands(
        self, queue: QueueKey, mark: Bookmark | None, now: float, due_by: float | None
    ) -> tuple[Command | None, ...]:
        """Without `due_by`, delayed jobs are not asked for."""
        ready = queue_key(queue)
        delayed, reserved = f"{ready}:delayed", f"{ready}:reserved"
        return (
            ("LLEN", ready),
            None if due_by is None else ("ZCARD", delayed),
            None if due_by is None else ("ZCOUNT", delayed, "-inf", int(due_by)),
            ("ZCARD", reserved),
            ("ZCOUNT", reserved, "-inf", int(now)),
            ("ZCOUNT", delayed, "-inf", mark.due_through) if mark and mark.due else None,
            self._reserved.change_probe(queue),
        )


def _count(sizes: _Sizes, state: ListState | None, delayed: _Due) -> QueueCount:
    if not (sizes.listed or sizes.delayed or sizes.reserved or delayed.not_due_within):
        return _NO_JOBS
    due, waiting = min(sizes.due, sizes.delayed), None
    if state and (sizes.listed or due):
        before, still_due = delayed.before, sizes.still_due
        waiting = ReadyList(
            length=state.length,
            head=state.head,
            tail=state.tail,
            taken=state.taken,
            due=due,
            due_moved=None if before is None or still_due is None else still_due < before.due,
            due_through=delayed.through,
        )
    return QueueCount(
        ready=sizes.listed + due,
        delayed=sizes.delayed - due,
        reserved=sizes.reserved,
        expired=min(sizes.expired, sizes.reserved),
        waiting=waiting,
        started=state.taken if state and state.taken_is_exact else None,
        delayed_burst=delayed.burst,
        not_due_within=delayed.not_due_within,
        next_job=state.job if state else None,
        next_job_unreadable=bool(state and state.head and not state.job),
    )


def _with_app_names(reading: LeaseReading, stored: Mapping[QueueKey, QueueKey]) -> LeaseReading:
    queues = {name: queue for queue, name in stored.items()}
    return replace(reading, listings=tuple((queues[name], listing) for name, listing in reading.listings))
