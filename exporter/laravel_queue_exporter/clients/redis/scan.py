"""The SCAN and SSCAN loop. Each reader chooses its own pattern and pace."""

import math
import time
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

from laravel_queue_exporter.clients.redis.client import Command, RedisClient, seconds
from laravel_queue_exporter.clients.redis.refusals import Refusals
from laravel_queue_exporter.model.errors import SourceError

# Larger steps cost the same in total, and only pause the server for longer.
_KEYS_PER_STEP = 1000
_START = b"0"


class ScanRefusedError(SourceError):
    """Redis refused the scan, either now or so recently that it was not asked again."""


class ScanStep(NamedTuple):
    """The result of one SCAN command."""

    keys: list[bytes]
    is_last: bool

    @property
    def names(self) -> list[str]:
        return [key.decode(errors="replace") for key in self.keys]


class Scan:
    """Scans a database again and again, a few steps at a time. With `set_key`, it scans that set's members.

    With `read_clock`, each step also reads the server's time, in the same round trip.
    """

    def __init__(self, client: RedisClient, *, set_key: str | None = None, read_clock: bool = False) -> None:
        self._client = client
        self._command: Command = ("SCAN",) if set_key is None else ("SSCAN", set_key)
        self._read_clock = read_clock
        self._refusals = Refusals()
        self._cursor = _START
        self.server_time = 0.0  # At the latest step.
        # The steps taken by the current scan, and by the last one that ended.
        self.steps = self.last_steps = 0
        # The cluster primaries that those two scans skipped, each with the reason.
        self.skipped: dict[str, str] = {}
        self.last_skipped: dict[str, str] = {}

    @property
    def at_start(self) -> bool:
        return self._cursor == _START

    @property
    def seconds_to_retry(self) -> float:
        """The rest of the delay after a refusal, or 0."""
        return self._refusals.seconds_left(self._command)

    def restart(self) -> None:
        self._cursor, self.steps, self.skipped = _START, 0, {}

    def advance(
        self, pattern: str = "*", *, max_steps: float = math.inf, max_seconds: float = math.inf
    ) -> Iterator[ScanStep]:
        """Takes at least one step, and stops at a limit or at the end of the scan.

        The cursor moves only after the caller has handled a step, so a step that it fails on is repeated.
        """
        deadline = time.monotonic() + max_seconds
        for taken in count(1):
            cursor, keys, *skipped = self._send(pattern)
            yield ScanStep(keys, is_last=cursor == _START)
            self._cursor, self.steps, self.skipped = cursor, self.steps + 1, self.skipped | dict(skipped)
            if self.at_start:
                self.last_steps, self.last_skipped = self.steps, self.skipped
                self.restart()
                return
            # Timeouts on several primaries in one call would add up and look like a stall.
            newly_skipped = any(primary not in self.last_skipped for primary, _ in skipped)
            if newly_skipped or taken >= max_steps or time.monotonic() > deadline:
                return

    def _send(self, pattern: str) -> list[Any]:
        reply: Any = self._refusals.pending(self._command)
        if reply is None:
            step = (*self._command, self._cursor, "MATCH", pattern, "COUNT", _KEYS_PER_STEP)
            *clock, reply = self._client.run([("TIME",), step] if self._read_clock else [step])
            if clock:
                self.server_time = seconds(self._client.require(clock[0]))
            if isinstance(reply, Exception) and str(reply).startswith("WRONGTYPE"):
                reply = [_START, []]  # A key of another type counts as an empty set.
            self._refusals.record(self._command, reply)
        if isinstance(reply, Exception):
            raise ScanRefusedError(str(self._client.error(reply)))
        return list(reply)
