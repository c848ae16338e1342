"""Tells Laravel's queue keys from other keys with `queues:` in their names."""

import re
import time
from collections.abc import Iterable
from typing import NamedTuple

from laravel_queue_exporter.clients.payloads import read_job
from laravel_queue_exporter.clients.redis.client import UNKNOWN_PAYLOAD_BYTES, RedisClient
from laravel_queue_exporter.clients.redis.refusals import Refusals
from laravel_queue_exporter.model.readings import QueueKey

_MAX_JUDGED_KEYS = 50_000
_REJUDGE_SECONDS = 3600
_ABSENT_SECONDS = 60
_LONGEST_KEY = 512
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
    """Judges each key once. Under a prefix that is not known yet, a key must hold a Laravel payload."""

    def __init__(self, client: RedisClient, given_prefixes: Iterable[str]) -> None:
        self._client = client
        self._given = sorted(given_prefixes, key=len, reverse=True)
        self._known = set(self._given)
        self._refusals = Refusals()
        self._judged: set[bytes] = set()
        self._passed: set[bytes] = set()  # Those of them that were seen lately.
        self._judged_since = self._passed_since = time.monotonic()

    def note_scan_ended(self) -> None:
        """Forgets the keys that are gone, so that a queue which comes back is found again."""
        if time.monotonic() > self._passed_since + _ABSENT_SECONDS:
            self._judged &= self._passed
            self._passed, self._passed_since = set(), time.monotonic()

    def queues_in(self, keys: Iterable[bytes]) -> set[QueueKey]:
        if len(self._judged) > _MAX_JUDGED_KEYS or time.monotonic() > self._judged_since + _REJUDGE_SECONDS:
            self._judged, self._passed, self._judged_since = set(), set(), time.monotonic()
        named = [key for key in keys if b"queues:" in key]
        fresh = (key for key in named if key not in self._judged and not self._refusals.pending(key))
        candidates = list(filter(None, map(self._parse, fresh)))
        queues = set()
        doubtful = []
        for candidate, kind in zip(
            candidates, self._client.run([("TYPE", c.key) for c in candidates]), strict=True
        ):
            if isinstance(kind, Exception):
                self._refusals.record(candidate.key, kind)
                # An ACL hides a key's type but not its name, which is enough to show a wrong prefix.
                queues |= {candidate.queue()} if candidate.suffix and self._given else set()
            elif kind != b"none":
                self._judged.add(candidate.key)
            if kind == b"list" or (kind == b"zset" and candidate.suffix in {"delayed", "reserved"}):
                if candidate.prefix in self._known and candidate.suffix != "notify":
                    queues.add(candidate.queue(as_ready_list=kind == b"list"))
                else:
                    doubtful.append((candidate, kind))
        self._passed |= self._judged.intersection(named)
        return queues | self._by_content(doubtful)

    def _by_content(self, doubtful: list[tuple[_Candidate, bytes]]) -> set[QueueKey]:
        commands = [((_RANGE_COMMANDS[kind], c.key, 0, 0), UNKNOWN_PAYLOAD_BYTES) for c, kind in doubtful]
        queues = set()
        undecided = []
        for (candidate, kind), first in zip(doubtful, self._client.fetch(commands), strict=True):
            self._refusals.record(candidate.key, first)
            if not first or isinstance(first, Exception):
                self._judged.discard(candidate.key)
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
        match = _NAME.fullmatch(text, len(f"{prefix}queues:")) if len(key) <= _LONGEST_KEY else None
        return _Candidate(key, prefix, match["name"], match["suffix"]) if match else None
