"""The job locks of a Redis cache store."""

import math
import threading
import time
from collections.abc import Iterable, Sequence
from typing import Any

from laravel_queue_exporter.clients.redis.client import Command, RedisClient
from laravel_queue_exporter.clients.redis.refusals import Refusals, is_command_refusal
from laravel_queue_exporter.clients.redis.scan import Scan
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.locks import MAX_LOCKS, HeldLock, LocksReading, lock_name

_CHECKS_PER_SECOND = 100
_COMMANDS_PER_TRIP = 500
_SCAN_SLICE_SECONDS = 2
# A million keys are scanned in about 8 minutes.
_STEPS_PER_SECOND = 2
_MAX_STEPS_PER_POLL = 100
_OWNER_BYTES = 64
_NO_EXPIRY, _NO_KEY = -1, -2


class RedisLocks:
    """Checks the keys that a scan has found. It scans by itself if no other collector offers it keys."""

    def __init__(self, address: RedisAddress, *, scans: bool) -> None:
        self._client = RedisClient(address)
        self._scan = Scan(self._client) if scans else None
        self._refusals = Refusals()
        self._scanned_at = 0.0
        self._held: dict[str, HeldLock] = {}
        self._lock = threading.Lock()
        self._offered: dict[str, set[str]] = {"overlap": set(), "unique": set()}
        self._overflowing = self._overflowed = False
        self.scanned_once = False
        self.spacing = 0.0

    def offer(self, keys: Iterable[str], scan_ended: bool) -> None:  # noqa: FBT001 - a KeysListener
        """Adds keys to check. Each kind has its own limit, so many unique locks hide no overlap lock."""
        with self._lock:
            for key in keys:
                if key not in self._held and (name := lock_name(key)):
                    if len(offered := self._offered[name.kind]) < MAX_LOCKS:
                        offered.add(key)
                    else:
                        self._overflowing = True
            if scan_ended:
                self.scanned_once = True
                self._overflowed, self._overflowing = self._overflowing, False

    def read(self) -> LocksReading:
        self._client.now()  # With no key to check, nothing else would show an outage.
        if self._scan:
            self._scan_keys(self._scan)
        with self._lock:
            offered = {kind: keys.copy() for kind, keys in self._offered.items()}
        keys = list(dict.fromkeys([*self._held, *offered["overlap"], *offered["unique"]]))
        ttls = dict(zip(keys, self._refusals.run(self._run, [("PTTL", key) for key in keys]), strict=True))
        alive = [key for key, ttl in ttls.items() if isinstance(ttl, int) and ttl != _NO_KEY]
        alive.sort(key=lambda key: (ttls[key] != _NO_EXPIRY, "-overlap:" not in key))
        kept = alive[:MAX_LOCKS]
        endless = [key for key in kept if ttls[key] == _NO_EXPIRY]
        owners = self._refusals.run(self._run, [("GETRANGE", key, 0, _OWNER_BYTES) for key in endless])
        held = {key: HeldLock(key=key, owner="", endless=False) for key in kept[len(endless) :]}
        # A key that has just gone has no owner, and one of another type is not a lock.
        held |= {
            key: HeldLock(key=key, owner=owner.hex(), endless=True)
            for key, owner in zip(endless, owners, strict=True)
            if owner and isinstance(owner, bytes)
        }
        with self._lock:
            self._held = held
            self._overflowing |= len(alive) > MAX_LOCKS
            for kind, checked in offered.items():
                self._offered[kind] -= checked
            capped = self._overflowing or self._overflowed
        self.spacing = len(keys) / _CHECKS_PER_SECOND
        return LocksReading(locks=tuple(held.values()), capped=capped)

    def close(self) -> None:
        self._client.close()

    def _run(self, commands: Sequence[Command]) -> list[Any]:
        replies = []
        for start in range(0, len(commands), _COMMANDS_PER_TRIP):
            replies += self._client.run(commands[start : start + _COMMANDS_PER_TRIP])
        # Under an ACL, SCAN shows the names of other apps' keys, but reading them is refused. That is normal.
        # The error leaves out the server's own text, because that can quote the key.
        if any(map(is_command_refusal, replies)):
            raise SourceError(f"this user may not run {commands[0][0]!s}")
        return replies

    def _scan_keys(self, scan: Scan) -> None:
        """The first scan goes at full speed, in slices."""
        now = time.monotonic()
        steps = (
            min((now - self._scanned_at) * _STEPS_PER_SECOND, _MAX_STEPS_PER_POLL)
            if self.scanned_once
            else math.inf
        )
        for step in scan.advance("*laravel[-_]*que*:*", max_steps=steps, max_seconds=_SCAN_SLICE_SECONDS):
            self.offer(step.names, step.is_last)
        self._scanned_at = now
