"""Finds queues and prefixes with SCAN: a whole sweep at first, then a few steps a second."""

import math
import time
from collections.abc import Iterable

from laravel_queue_exporter.clients.redis.client import RedisClient, scan_step, seconds
from laravel_queue_exporter.collectors.queues.drivers.redis.keys import QueueKeys
from laravel_queue_exporter.model.readings import DiscoveryResult, Pace, QueueKey
from laravel_queue_exporter.model.snapshot import Unseen

# A small keyspace is swept briskly: 50,000 keys in 13 s. A larger one takes up to _LONG_SWEEP_SECONDS,
# which keeps the load a twentieth of what a sweep at each 15 s scrape would be, whatever the size.
_BRISK_STEPS = 4
_SMALL_KEYSPACE_STEPS = 55
_LONG_SWEEP_SECONDS = 290
_MAX_STEPS = 50
_FIRST_SWEEP_SLICE = 0.5
_DENIED_REST = 60.0
# With shorter leases, or unknown ones, a small keyspace is swept each second.
_LONG_LEASE = 30
# One sweep serves all. `que` is also in the names of locks and pauses, and `mas` in Horizon's `masters`.
_MATCH = "*[qm][ua][es]*"
# This is a tenth cheaper to match. It misses only a Horizon that has a prefix of its own and is new.
_NARROW_MATCH = "*que*"
_NARROW_SECONDS = 1800
# Steps cost the server less in a burst than one by one, with its caches gone cold in between.
_BURST_SECONDS = 5


class Discovery:
    """Sweeps one Redis database."""

    def __init__(self, client: RedisClient, prefixes: Iterable[str]) -> None:
        self._client = client
        self._given = list(prefixes)
        self._found: set[str] = set()
        self._used: set[str] = set()
        self._unused: frozenset[str] = frozenset()
        self._keys = QueueKeys(client, self._given)
        self._cursor = b"0"
        self._steps = self._last_steps = 0
        self._allowance = 0.0
        self._unfiltered = False
        self._match, self._wide_at = _MATCH, -math.inf
        self._sweep_started = 0.0
        self._last_sweep_started: float | None = None
        self._swept_once = False
        self._denied = False
        # Why each of a cluster's primaries was left out, by this sweep and by the last.
        self._passed_over: dict[str, str] = {}
        self._last_passed_over: dict[str, str] = {}

    def period(self, pace: Pace) -> float:
        if self._denied:
            return _DENIED_REST
        if not self._swept_once:
            return 0
        if self._cursor != b"0" or self._steps > _BRISK_STEPS:
            return self._rest
        if self._steps > 1 or _LONG_LEASE <= pace.shortest_lease < math.inf:
            return max(min(pace.interval, _LONG_LEASE / 4), 1)
        # Until a queue is found, its first lease is dated only by these looks.
        return 1 if self._found or self._given else 0.5

    def discover(self) -> DiscoveryResult:
        absent_at = self._last_sweep_started
        queues: set[QueueKey] = set()
        other_keys: set[str] = set()
        slice_end = time.monotonic() + _FIRST_SWEEP_SLICE
        self._allowance = self._allowance % 1 + self._steps_a_second * self._rest
        while True:
            if self._cursor == b"0":
                self._begin_sweep()
            clock, reply = self._client.run([("TIME",), scan_step(self._cursor, self._match)])
            now = seconds(self._client.require(clock))
            self._denied = isinstance(reply, Exception)
            if self._denied:
                why = f"SCAN was refused ({self._client.error(reply)}); list the queues in the config file"
                return DiscoveryResult(at=now, unseen=(Unseen("Queues that no setting names", why),))
            if self._cursor == b"0":
                self._sweep_started = now
            cursor, keys, *passed_over = reply
            self._passed_over.update(passed_over)
            queues |= self._take_in(keys)
            other_keys.update(key.decode(errors="replace") for key in keys if _is_of_use(key))
            self._cursor, self._steps, self._allowance = cursor, self._steps + 1, self._allowance - 1
            if self._cursor == b"0":
                self._end_sweep()
                break
            spent = self._allowance < 1 if self._swept_once else time.monotonic() > slice_end
            # Waits for several primaries in one search would add up to a stall.
            if spent or any(primary not in self._last_passed_over for primary, _ in passed_over):
                break
        return DiscoveryResult(
            at=now,
            queues=frozenset(queues),
            absent_at=absent_at,
            complete=self._swept_once,
            used_prefixes=frozenset(self._used),
            unused_prefixes=self._unused,
            other_keys=frozenset(other_keys),
            scan_ended=self._cursor == b"0" and not self._passed_over,
            unseen=tuple(
                Unseen(f"Any further queues on the primary {primary}", why)
                for primary, why in sorted((self._last_passed_over | self._passed_over).items())
            ),
        )

    @property
    def _rest(self) -> int:
        return _BURST_SECONDS if self._last_steps > _SMALL_KEYSPACE_STEPS else 1

    @property
    def _steps_a_second(self) -> float:
        pace = min(max(self._last_steps, self._steps) / _LONG_SWEEP_SECONDS, _MAX_STEPS)
        # A sweep that outgrows the last one is of unknown length.
        brisk = self._last_steps <= _SMALL_KEYSPACE_STEPS or self._steps > self._last_steps
        return max(pace, _BRISK_STEPS if brisk else 1)

    def _begin_sweep(self) -> None:
        self._steps, self._passed_over = 0, {}
        self._unfiltered = self._prefix_in_doubt
        large = self._last_steps > _SMALL_KEYSPACE_STEPS
        if large and not self._unfiltered and time.monotonic() < self._wide_at + _NARROW_SECONDS:
            self._match = _NARROW_MATCH
        else:
            self._match, self._wide_at = "*" if self._unfiltered else _MATCH, time.monotonic()

    def _end_sweep(self) -> None:
        self._keys.note_scan_ended()
        self._last_steps, self._last_passed_over = self._steps, self._passed_over
        # Only a sweep of every primary shows that something is not there.
        if not self._passed_over:
            self._last_sweep_started = self._sweep_started
            if self._unfiltered:
                self._unused = frozenset(self._given) - self._used
        self._swept_once = self._swept_once or self._unfiltered or not self._prefix_in_doubt

    @property
    def _prefix_in_doubt(self) -> bool:
        """Other prefixes hold queues and a given one holds none: any key at all would clear it."""
        return bool(self._found.difference(self._given)) and not self._used.issuperset(self._given)

    def _take_in(self, keys: list[bytes]) -> set[QueueKey]:
        queues = self._keys.queues_in(keys)
        self._found |= {queue.prefix for queue in queues}
        self._used |= self._found.intersection(self._given)
        if self._unfiltered:
            self._note_used_prefixes(keys)
        return queues

    def _note_used_prefixes(self, keys: list[bytes]) -> None:
        for prefix in set(self._given) - self._used:
            # `shop_` is not right just because `shop_database_` begins with it.
            longer = tuple(
                other.encode() for other in self._found if other != prefix and other.startswith(prefix)
            )
            ours = prefix.encode()
            if prefix and any(key.startswith(ours) and not key.startswith(longer) for key in keys):
                self._used.add(prefix)


def _is_of_use(key: bytes) -> bool:
    return b"que" in key or key.endswith(b"masters")
