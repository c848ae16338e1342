"""The control keys of a Redis cache store."""

import time
from collections.abc import Collection

from laravel_queue_exporter.clients.redis.client import RedisClient, scan_step
from laravel_queue_exporter.collectors.pauses.readers.control_keys import control_keys
from laravel_queue_exporter.model.addresses import RedisAddress

# In a hurry, a million keys are swept before a stall would page.
_HURRIED_STEPS_A_SECOND = 4
_FIRST_STEPS = 50
_REFUSAL_SECONDS = 3600


class RedisCacheKeys:
    """Takes one SCAN step a poll, and more while a queue is left waiting. `sweeps`: nobody else does."""

    def __init__(self, address: RedisAddress, *, sweeps: bool) -> None:
        self._client = RedisClient(address)
        self._sweeps = sweeps
        self._cursor = b"0"
        self._keys: frozenset[str] = frozenset()
        self._refused: set[str] = set()
        self._refused_since = time.monotonic()
        self._read_at: float | None = None

    def read(self, probes: Collection[str], *, hurry: bool) -> frozenset[str]:
        if time.monotonic() > self._refused_since + _REFUSAL_SECONDS:
            self._refused, self._refused_since = set(), time.monotonic()
        found = control_keys([*self._keys, *self._search(hurry=hurry)])
        names = sorted((found | control_keys(probes)) - self._refused)
        replies = self._client.run([("EXISTS", name) for name in names])
        # An ACL shows the names of other apps' keys, and refuses the rest. Each refusal is in its log.
        self._refused |= {
            name for name, reply in zip(names, replies, strict=True) if isinstance(reply, Exception)
        }
        self._keys = frozenset(name for name, reply in zip(names, replies, strict=True) if reply == 1)
        return self._keys

    def close(self) -> None:
        self._client.close()

    def _search(self, *, hurry: bool) -> list[str]:
        found = []
        for _ in range(self._steps_due(hurry=hurry) if self._sweeps else 0):
            step = scan_step(self._cursor, "*illuminate:*")
            [reply] = self._client.run([step])
            if isinstance(reply, Exception):
                self._sweeps = False
                break
            self._cursor = reply[0]
            found += [key.decode(errors="replace") for key in reply[1]]
            if self._cursor == b"0":
                break
        return found

    def _steps_due(self, *, hurry: bool) -> int:
        last, self._read_at = self._read_at, time.monotonic()
        if last is None:
            return _FIRST_STEPS
        hurried = round((self._read_at - last) * _HURRIED_STEPS_A_SECOND)
        return max(min(hurried, _FIRST_STEPS), 1) if hurry else 1
