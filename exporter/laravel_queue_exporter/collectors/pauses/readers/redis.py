"""The control keys of a Redis cache store."""

import time
from collections.abc import Collection
from contextlib import suppress

from laravel_queue_exporter.clients.redis.client import RedisClient
from laravel_queue_exporter.clients.redis.refusals import Refusals
from laravel_queue_exporter.clients.redis.scan import Scan, ScanRefusedError
from laravel_queue_exporter.collectors.pauses.readers.control_keys import control_keys
from laravel_queue_exporter.model.addresses import RedisAddress

# At this pace, a million keys are scanned before a stall would page.
_FAST_STEPS_PER_SECOND = 4
_MAX_STEPS_PER_POLL = 50


class RedisCacheKeys:
    """Checks which control keys exist.

    If no other collector scans the database, it takes one SCAN step a poll, and more while a queue waits.
    """

    def __init__(self, address: RedisAddress, *, scans: bool) -> None:
        self._client = RedisClient(address)
        self._scan = Scan(self._client) if scans else None
        self._keys: frozenset[str] = frozenset()
        self._refusals = Refusals()
        self._read_at: float | None = None

    def read(self, probes: Collection[str], *, fast: bool) -> frozenset[str]:
        found = control_keys([*self._keys, *self._scan_keys(fast=fast)])
        names = sorted(found | control_keys(probes))
        # Under an ACL, SCAN shows the names of other apps' keys, but EXISTS is refused for them.
        replies = self._refusals.run(self._client.run, [("EXISTS", name) for name in names])
        self._keys = frozenset(name for name, reply in zip(names, replies, strict=True) if reply == 1)
        return self._keys

    def close(self) -> None:
        self._client.close()

    def _scan_keys(self, *, fast: bool) -> list[str]:
        found: list[str] = []
        if self._scan:
            with suppress(ScanRefusedError):
                for step in self._scan.advance("*illuminate:*", max_steps=self._steps_due(fast=fast)):
                    found += step.names
        return found

    def _steps_due(self, *, fast: bool) -> int:
        last, self._read_at = self._read_at, time.monotonic()
        if last is None:
            return _MAX_STEPS_PER_POLL
        steps = round((self._read_at - last) * _FAST_STEPS_PER_SECOND)
        return min(steps, _MAX_STEPS_PER_POLL) if fast else 1
