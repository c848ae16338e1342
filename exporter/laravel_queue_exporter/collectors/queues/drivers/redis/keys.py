"""Tells Laravel's queue keys from other keys with `queues:` in their names."""

import re
import time
from collections.abc import Iterable
from typing import NamedTuple

from laravel_queue_exporter.clients.payloads import read_job
from laravel_queue_exporter.clients.redis.client import UNKNOWN_PAYLOAD_BYTES, RedisClient
from laravel_queue_exporter.clients.redis.refusals import Refusals
from laravel_queue_exporter.model.readings import QueueKey

_MAX_CHECKED_KEYS = 50_000
_RECHECK_SECONDS = 3600
_ABSENT_SECONDS = 60
_MAX_KEY_BYTES = 512
_NAME = re.compile(r"(?P<name>.+?)(?::(?P<suffix>delayed|reserved|notify))?", re.DOTALL)
_RANGE_COMMANDS = {b"list": "LRANGE", b"zset": "ZRANGE"}


class _Candidate(NamedTuple):
    key: bytes
    prefix: str
    name: str
    suffix: str | None

    def queue(self, *, as_ready_list: bool = False) -> QueueKey:
        """A queue may itself be named `mail:delayed`, and then that key is a list."""
        return QueueKey(
            self.prefix, f"{self.name}:{self.suffix}" if as_ready_list and self.suffix else self.name
        )


class QueueKeys:
    """Checks each key once. Under a prefix that is not known yet, a key must hold a Laravel payload."""

    def __init__(self, client: RedisClient, given_prefixes: Iterable[str]) -> None:
        self._client = client
        self._given = sorted(given_prefixes, key=len, reverse=True)
        self._known = set(self._given)
        self._refusals = Refusals()
        self._checked: set[bytes] = set()
        self._recently_seen: set[bytes] = set()  # The checked keys that a recent scan returned.
        self._checked_since = self._seen_since = time.monotonic()

    def note_scan_ended(self) -> None:
        """Forgets the keys that are gone, so that a queue which comes back is found again."""
        if time.monotonic() > self._seen_since + _ABSENT_SECONDS:
            self._checked &= self._recently_seen
            self._recently_seen, self._seen_since = set(), time.monotonic()

    def queues_in(self, keys: Iterable[bytes]) -> set[QueueKey]:
        if (
            len(self._checked) > _MAX_CHECKED_KEYS
            or time.monotonic() > self._checked_since + _RECHECK_SECONDS
        ):
            self._checked, self._recently_seen, self._checked_since = set(), set(), time.monotonic()
        named = [key for key in keys if b"queues:" in key]
        fresh = (key for key in named if key not in self._checked and not self._refusals.pending(key))
        candidates = list(filter(None, map(self._parse, fresh)))
        queues = set()
        unconfirmed = []
        for candidate, kind in zip(
            candidates, self._client.run([("TYPE", c.key) for c in candidates]), strict=True
        ):
            if isinstance(kind, Exception):
                self._refusals.record(candidate.key, kind)
                # An ACL hides a key's type but not its name, which is enough to show a wrong prefix.
                queues |= {candidate.queue()} if candidate.suffix and self._given else set()
            elif kind != b"none":
                self._checked.add(candidate.key)
            if kind == b"list" or (kind == b"zset" and candidate.suffix in {"delayed", "reserved"}):
                if candidate.prefix in self._known and candidate.suffix != "notify":
                    queues.add(candidate.queue(as_ready_list=kind == b"list"))
                else:
                    unconfirmed.append((candidate, kind))
        self._recently_seen |= self._checked.intersection(named)
        return queues | self._confirm_by_payload(unconfirmed)

    def _confirm_by_payload(self, unconfirmed: list[tuple[_Candidate, bytes]]) -> set[QueueKey]:
        commands = [((_RANGE_COMMANDS[kind], c.key, 0, 0), UNKNOWN_PAYLOAD_BYTES) for c, kind in unconfirmed]
        queues = set()
        undecided = []
        for (candidate, kind), first in zip(unconfirmed, self._client.fetch(commands), strict=True):
            self._refusals.record(candidate.key, first)
            if not first or isinstance(first, Exception):
                self._checked.discard(candidate.key)
            elif first == [b"1"] and candidate.suffix == "notify":
                queues.add(candidate.queue())
            elif read_job(first[0]):
                queues.add(candidate.queue(as_ready_list=kind == b"list"))
            elif candidate.suffix != "notify":
                undecided.append(candidate.queue(as_ready_list=kind == b"list"))
        self._known |= {queue.prefix for queue in queues}
        return queues | {queue for queue in undecided if queue.prefix in self._known}

    def _parse(self, key: bytes) -> _Candidate | None:
        try:
            text = key.decode()
        except UnicodeDecodeError:
            return None
        given = (prefix for prefix in self._given if text.startswith(f"{prefix}queues:"))
        prefix = next(given, text.partition("queues:")[0])
        match = _NAME.fullmatch(text, len(f"{prefix}queues:")) if len(key) <= _MAX_KEY_BYTES else None
        return _Candidate(key, prefix, match["name"], match["suffix"]) if match else None
