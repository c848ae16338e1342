"""Finds queues and prefixes with SCAN: a full scan at first, then a few steps a second."""

import math
import time
from collections.abc import Iterable, Iterator

from laravel_queue_exporter.clients.redis.client import RedisClient
from laravel_queue_exporter.clients.redis.scan import Scan, ScanRefusedError, ScanStep
from laravel_queue_exporter.collectors.queues.drivers.redis.keys import QueueKeys
from laravel_queue_exporter.model.readings import DiscoveryResult, Pace, QueueKey
from laravel_queue_exporter.model.snapshot import Unseen

# A small keyspace is scanned fast: 50,000 keys in 13 s. A larger one takes up to _LARGE_SCAN_SECONDS.
# Whatever the size, that is a twentieth of the load of a full scan at each 15 s scrape.
_FAST_STEPS_PER_SECOND = 4
_SMALL_KEYSPACE_STEPS = 55
_LARGE_SCAN_SECONDS = 290
# While the queues are idle, a small keyspace takes this long, or half a lease.
_IDLE_SCAN_SECONDS = 45
_MAX_STEPS_PER_SECOND = 50
_FIRST_SCAN_SLICE_SECONDS = 0.5
# With shorter leases, or unknown ones, a small keyspace is scanned each second.
_LONG_LEASE_SECONDS = 30
# One scan serves every collector: `que` is also in the names of locks and pauses,
# and `mas` is in Horizon's `masters`.
_WIDE_PATTERN = "*[qm][ua][es]*"
# This is a tenth cheaper to match. It misses only a new Horizon that has a custom prefix.
_NARROW_PATTERN = "*que*"
_NARROW_SECONDS = 1800
# Steps cost the server less in a burst than one by one, because its caches go cold in between.
_BURST_SECONDS = 5


class Discovery:
    """Scans one Redis database."""

    def __init__(self, client: RedisClient, prefixes: Iterable[str]) -> None:
        self._client = client
        self._given = list(prefixes)
        self._found: set[str] = set()
        self._used: set[str] = set()
        self._unused: frozenset[str] = frozenset()
        self._keys = QueueKeys(client, self._given)
        self._scan = Scan(client, read_clock=True)
        self._steps_due = 0.0
        self._pace = Pace(interval=1, shortest_lease=math.inf)
        self._unfiltered = False
        self._pattern, self._wide_at = _WIDE_PATTERN, -math.inf
        self._scan_started = 0.0
        self._last_scan_started: float | None = None
        self._scanned_once = False

    def period(self, pace: Pace) -> float:
        """The next discovery takes as many steps as are due at this pace."""
        self._pace = pace
        if delay := self._scan.seconds_to_retry:
            return max(delay, 1)
        if not self._scanned_once:
            return 0
        if not self._scan.at_start or self._scan.last_steps > _FAST_STEPS_PER_SECOND:
            return self._burst_period
        if self._scan.last_steps > 1 or _LONG_LEASE_SECONDS <= pace.shortest_lease < math.inf:
            return max(min(pace.interval, _LONG_LEASE_SECONDS / 4), 1)
        # Until a queue is found, only these scans show when its first lease began.
        return 1 if self._found or self._given else 0.5

    def discover(self) -> DiscoveryResult:
        scan, absent_at = self._scan, self._last_scan_started
        queues: set[QueueKey] = set()
        other_keys: set[str] = set()
        if scan.at_start:
            self._choose_pattern()
        try:
            for step in self._due_steps():
                if scan.at_start:
                    self._scan_started = scan.server_time
                queues |= self._queues_in(step.keys)
                other_keys.update(key.decode(errors="replace") for key in step.keys if _is_shared(key))
        except ScanRefusedError as error:
            why = f"SCAN was refused ({error}). List the queues in the config file."
            unseen = Unseen("Queues that the settings do not name are not monitored", why)
            return DiscoveryResult(at=self._client.now(), unseen=(unseen,))
        if scan.at_start:
            self._end_scan()
        skipped = (
            Unseen(f"Some queues may not have been found on the primary {primary}", why)
            for primary, why in sorted((scan.last_skipped | scan.skipped).items())
        )
        return DiscoveryResult(
            at=scan.server_time,
            queues=frozenset(queues),
            absent_at=absent_at,
            complete=self._scanned_once,
            used_prefixes=frozenset(self._used),
            unused_prefixes=self._unused,
            other_keys=frozenset(other_keys),
            scan_ended=scan.at_start and not scan.last_skipped,
            unseen=(*skipped, *self._keys.unseen()),
        )

    def _due_steps(self) -> Iterator[ScanStep]:
        if not self._scanned_once:
            return self._scan.advance(self._pattern, max_seconds=_FIRST_SCAN_SLICE_SECONDS)
        # The fraction of a step that was left over last time is carried forward.
        self._steps_due = self._steps_due % 1 + self._steps_per_second * max(
            self._burst_period, self._pace.least_period
        )
        return self._scan.advance(self._pattern, max_steps=int(self._steps_due))

    @property
    def _is_large(self) -> bool:
        return self._scan.last_steps > _SMALL_KEYSPACE_STEPS

    @property
    def _burst_period(self) -> int:
        return _BURST_SECONDS if self._is_large else 1

    @property
    def _steps_per_second(self) -> float:
        steps, last_steps = self._scan.steps, self._scan.last_steps
        pace = min(max(last_steps, steps) / _LARGE_SCAN_SECONDS, _MAX_STEPS_PER_SECOND)
        # Once a scan is longer than the last one, its length is unknown.
        fast = not self._is_large or steps > last_steps
        if fast and self._pace.idle and steps <= last_steps:
            seconds = min(_IDLE_SCAN_SECONDS, self._pace.shortest_lease / 2)
            return min(last_steps / seconds, _FAST_STEPS_PER_SECOND)
        return max(pace, _FAST_STEPS_PER_SECOND if fast else 1)

    def _choose_pattern(self) -> None:
        self._unfiltered = self._prefix_unconfirmed
        if self._is_large and not self._unfiltered and time.monotonic() < self._wide_at + _NARROW_SECONDS:
            self._pattern = _NARROW_PATTERN
        else:
            self._pattern, self._wide_at = "*" if self._unfiltered else _WIDE_PATTERN, time.monotonic()

    def _end_scan(self) -> None:
        self._keys.note_scan_ended()
        # Only a scan of every primary shows that something is not there.
        if not self._scan.last_skipped:
            self._last_scan_started = self._scan_started
            if self._unfiltered:
                self._unused = frozenset(self._given) - self._used
        self._scanned_once = self._scanned_once or self._unfiltered or not self._prefix_unconfirmed

    @property
    def _prefix_unconfirmed(self) -> bool:
        """Whether a given prefix has no queues while others do. Any key under it would prove it right."""
        return bool(self._found.difference(self._given)) and not self._used.issuperset(self._given)

    def _queues_in(self, keys: list[bytes]) -> set[QueueKey]:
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


def _is_shared(key: bytes) -> bool:
    """Whether the lock, pause or Horizon collector may want this key."""
    return b"que" in key or key.endswith(b"masters")
