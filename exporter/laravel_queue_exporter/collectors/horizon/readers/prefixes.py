"""Looks for Horizon's prefix in one Redis database."""

import time
from collections.abc import Collection, Iterable

from laravel_queue_exporter.clients.payloads import read_job
from laravel_queue_exporter.clients.redis.client import UNKNOWN_PAYLOAD_BYTES, RedisClient, scan_step, seconds
from laravel_queue_exporter.collectors.horizon.readers.fields import number

_MASTERS = "masters"
_MAX_CANDIDATES = 500
# Between sweeps, for each step that the last one took.
_REST_A_STEP, _LONGEST_REST = 10, 1800


class HorizonSearch:
    """Gathers prefixes that may be a Horizon's, and tests them."""

    def __init__(self, client: RedisClient) -> None:
        self._client = client
        self._refused: set[str] = set()
        self.found_closed = False  # A key that may be a Horizon's is there, and may not be read.
        self._cursor = b"0"
        self._steps = 0
        self._rested_at = 0.0
        self.candidates: frozenset[str] = frozenset()

    def offer(self, keys: Iterable[str]) -> None:
        found = {key.removesuffix(_MASTERS) for key in keys if key.endswith(_MASTERS)}
        if found and len(self.candidates) < _MAX_CANDIDATES:
            self.candidates |= set(sorted(found)[:_MAX_CANDIDATES])

    def sweep(self, steps: int) -> None:
        for _ in range(steps):
            if time.monotonic() < self._rested_at:
                return
            scan = scan_step(self._cursor, f"*{_MASTERS}")
            if isinstance(reply := self._client.run([scan])[0], Exception):
                self._rested_at = time.monotonic() + _LONGEST_REST
                return
            self.offer(key.decode(errors="replace") for key in reply[1])
            self._cursor, self._steps = reply[0], self._steps + 1
            if self._cursor == b"0":
                self._rested_at = time.monotonic() + min(self._steps * _REST_A_STEP, _LONGEST_REST)
                self._steps = 0

    def glance(self) -> None:
        """One step, which is a whole sweep of a small database and no part of a later one."""
        self.sweep(1)
        self._cursor, self._steps = b"0", 0

    def silences(self, prefixes: Iterable[str]) -> dict[str, float]:
        """For each prefix that has had a master, the seconds since one was heard from."""
        if not (asked := sorted(set(prefixes) - self._refused)):
            return {}
        clock, *replies = self._client.run(
            [("TIME",), *(("ZREVRANGE", prefix + _MASTERS, 0, 0, "WITHSCORES") for prefix in asked)]
        )
        now, newest = seconds(self._client.require(clock)), {}
        for prefix, reply in zip(asked, replies, strict=True):
            if isinstance(reply, Exception):
                # Another app's key, or not Horizon's. A server that is loading or busy is asked again.
                if "WRONGTYPE" in str(reply) or "permission" in str(reply):
                    self._refused.add(prefix)
                self.found_closed |= "permission" in str(reply) and prefix in self.candidates
            elif reply:
                newest[prefix] = reply
        alive = self._client.run(
            [("EXISTS", f"{prefix}master:".encode() + name) for prefix, (name, _) in newest.items()]
        )
        return {
            prefix: 0 if exists == 1 else abs(now - (number(score) or 0))
            for (prefix, (_, score)), exists in zip(newest.items(), alive, strict=True)
        }

    def recorder_of(self, uuids: Collection[str], prefixes: Collection[str]) -> str | None:
        """The Horizon that has a record of one of these jobs."""
        pairs = [(prefix, uuid) for prefix in prefixes for uuid in uuids]
        replies = self._client.run([("EXISTS", prefix + uuid) for prefix, uuid in pairs])
        return next((prefix for (prefix, _), reply in zip(pairs, replies, strict=True) if reply == 1), None)


def newest_waiting(client: RedisClient, lists: Iterable[str]) -> list[str]:
    """The uuid of the last job in each list: Horizon's record of an older one may have expired."""
    payloads = client.fetch([(("LINDEX", key, -1), UNKNOWN_PAYLOAD_BYTES) for key in lists])
    jobs = (read_job(payload) for payload in payloads if isinstance(payload, bytes))
    return [job.uuid for job in jobs if job and job.uuid]
