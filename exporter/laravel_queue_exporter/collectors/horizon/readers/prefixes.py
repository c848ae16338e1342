"""Looks for Horizon's prefix in one Redis database."""

import time
from collections.abc import Collection, Iterable
from contextlib import suppress

from laravel_queue_exporter.clients.payloads import read_job
from laravel_queue_exporter.clients.redis.client import UNKNOWN_PAYLOAD_BYTES, RedisClient, seconds
from laravel_queue_exporter.clients.redis.refusals import Refusals
from laravel_queue_exporter.clients.redis.scan import Scan, ScanRefusedError
from laravel_queue_exporter.collectors.horizon.readers.fields import number
from laravel_queue_exporter.collectors.horizon.readers.serializers import unwrapped

_MASTERS = "masters"
_MAX_CANDIDATES = 500
# The delay between scans grows with the number of steps that the last scan took.
_DELAY_SECONDS_PER_STEP, _MAX_DELAY_SECONDS = 10, 1800


class HorizonSearch:
    """Gathers prefixes that may be a Horizon's, and tests them."""

    def __init__(self, client: RedisClient) -> None:
        self._client = client
        self._scan = Scan(client)
        self._next_scan_at = 0.0
        self._refusals, self._job_refusals = Refusals(), Refusals()
        self._forbidden: set[str] = set()
        self.candidates: frozenset[str] = frozenset()

    @property
    def found_forbidden(self) -> bool:
        """Whether a key that may be a Horizon's exists, but this user may not read it."""
        return bool(self._forbidden)

    def offer(self, keys: Iterable[str]) -> None:
        found = {key.removesuffix(_MASTERS) for key in keys if key.endswith(_MASTERS)}
        if found and len(self.candidates) < _MAX_CANDIDATES:
            self.candidates |= set(sorted(found)[:_MAX_CANDIDATES])

    def scan(self, steps: int) -> None:
        if time.monotonic() < self._next_scan_at:
            return
        with suppress(ScanRefusedError):
            for step in self._scan.advance(f"*{_MASTERS}", max_steps=steps):
                self.offer(step.names)
            if self._scan.at_start:
                delay = min(self._scan.last_steps * _DELAY_SECONDS_PER_STEP, _MAX_DELAY_SECONDS)
                self._next_scan_at = time.monotonic() + delay

    def scan_one_step(self) -> None:
        """Takes one step, which covers a small database. A later scan starts from the beginning."""
        self.scan(1)
        self._scan.restart()

    def heartbeat_ages(self, prefixes: Iterable[str]) -> dict[str, float]:
        """For each prefix that has had a master, the seconds since its last heartbeat."""
        if not (asked := sorted(prefix for prefix in set(prefixes) if not self._refusals.pending(prefix))):
            return {}
        clock, *replies = self._client.run(
            [("TIME",), *(("ZREVRANGE", prefix + _MASTERS, 0, 0, "WITHSCORES") for prefix in asked)]
        )
        now, newest = seconds(self._client.require(clock)), {}
        for prefix, reply in zip(asked, replies, strict=True):
            # An error means that the key is another app's, or is not Horizon's.
            self._refusals.record(prefix, reply)
            if not isinstance(reply, Exception):
                self._forbidden.discard(prefix)
                if reply:
                    newest[prefix] = reply
            elif "permission" in str(reply) and prefix in self.candidates:
                self._forbidden.add(prefix)
        alive = self._refusals.run(
            self._client.run,
            [
                ("EXISTS", f"{prefix}master:".encode() + unwrapped(name))
                for prefix, (name, _) in newest.items()
            ],
        )
        return {
            prefix: 0 if exists == 1 else abs(now - (number(score) or 0))
            for (prefix, (_, score)), exists in zip(newest.items(), alive, strict=True)
        }

    def prefix_with_jobs(self, uuids: Collection[str], prefixes: Collection[str]) -> str | None:
        """The prefix of the Horizon that has a record of one of these jobs."""
        # The uuids change at each poll, so a refusal applies to the whole prefix.
        asked = [prefix for prefix in prefixes if not self._job_refusals.pending(prefix)]
        replies = iter(self._client.run([("EXISTS", prefix + uuid) for prefix in asked for uuid in uuids]))
        answers = {prefix: [next(replies) for _ in uuids] for prefix in asked}
        for prefix, exists in answers.items():
            self._job_refusals.record(prefix, *exists)
        return next((prefix for prefix, exists in answers.items() if 1 in exists), None)


def newest_waiting(client: RedisClient, lists: Iterable[str]) -> list[str]:
    """Returns the uuid of the last job in each list. Horizon's record of an older job may have expired."""
    payloads = client.fetch([(("LINDEX", key, -1), UNKNOWN_PAYLOAD_BYTES) for key in lists])
    jobs = (read_job(payload) for payload in payloads if isinstance(payload, bytes))
    return [job.uuid for job in jobs if job and job.uuid]
