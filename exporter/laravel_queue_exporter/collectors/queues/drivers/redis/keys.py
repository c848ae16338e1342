"""Tells Laravel's queue keys from other keys with `queues:` in their names."""

import re
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from laravel_queue_exporter.clients.payloads import read_job
from laravel_queue_exporter.clients.redis.client import UNKNOWN_PAYLOAD_BYTES, RedisClient
from laravel_queue_exporter.clients.redis.refusals import Refusals
from laravel_queue_exporter.model.readings import QueueKey
from laravel_queue_exporter.model.snapshot import Unseen

_MAX_CHECKED_KEYS = 50_000
_RECHECK_SECONDS = 3600
_ABSENT_SECONDS = 60
_MAX_KEY_BYTES = 512
_SHOWN_KEY_BYTES = 80
_LARAVELS_PREFIX_ENDS = ("_database_", "-database-")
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
    """Checks each key once. A prefix must be given, be in Laravel's form, or hold a Laravel payload."""

    def __init__(self, client: RedisClient, given_prefixes: Iterable[str]) -> None:
        self._client = client
        self._given = sorted(given_prefixes, key=len, reverse=True)
        self._known = set(self._given)
        self._refusals = Refusals()
        self._checked: set[bytes] = set()
        self._recently_seen: set[bytes] = set()  # The checked keys that a recent scan returned.
        self._checked_since = self._seen_since = time.monotonic()
        self._unconfirmed: dict[
            bytes, QueueKey
        ] = {}  # The keys under prefixes that may be another program's.
        self._unnamed: set[bytes] = set()  # The keys of queues whose names cannot be used.

    def note_scan_ended(self) -> None:
        """Forgets the keys that are gone, so that a queue which comes back is found again."""
        if time.monotonic() > self._seen_since + _ABSENT_SECONDS:
            self._unconfirmed = {k: q for k, q in self._unconfirmed.items() if k in self._recently_seen}
            self._unnamed &= self._recently_seen
            # A key that is not confirmed may hold a payload by now.
            self._checked = (self._checked & self._recently_seen).difference(self._unconfirmed)
            self._recently_seen, self._seen_since = set(), time.monotonic()

    def queues_in(self, keys: Iterable[bytes]) -> set[QueueKey]:
        if (
            len(self._checked) > _MAX_CHECKED_KEYS
            or time.monotonic() > self._checked_since + _RECHECK_SECONDS
        ):
            self._checked, self._checked_since = set(), time.monotonic()
            self._recently_seen &= {*self._unconfirmed, *self._unnamed}
        named = [key for key in keys if b"queues:" in key]
        fresh = (key for key in named if key not in self._checked and not self._refusals.pending(key))
        candidates = list(filter(None, map(self._parse, fresh)))
        queues: dict[bytes, QueueKey] = {}
        to_confirm = []
        for candidate, kind in zip(
            candidates, self._client.run([("TYPE", c.key) for c in candidates]), strict=True
        ):
            if isinstance(kind, Exception):
                self._refusals.record(candidate.key, kind)
                # An ACL hides a key's type but not its name, which is enough to show a wrong prefix.
                if candidate.suffix and self._given:
                    queues[candidate.key] = candidate.queue()
            elif kind != b"none":
                self._checked.add(candidate.key)
            if kind == b"list" or (kind == b"zset" and candidate.suffix in {"delayed", "reserved"}):
                if candidate.prefix in self._known and candidate.suffix != "notify":
                    queues[candidate.key] = candidate.queue(as_ready_list=kind == b"list")
                else:
                    to_confirm.append((candidate, kind))
        self._recently_seen |= self._checked.intersection(named)
        queues |= self._confirm(to_confirm)
        self._unnamed.update(key for key in queues if not _is_usable(key))
        return {queue for key, queue in queues.items() if key not in self._unnamed}

    def unseen(self) -> Iterator[Unseen]:
        if keys := self._unnamed:
            subject = "1 key of a queue is" if len(keys) == 1 else f"{len(keys):,} keys of queues are"
            why = f"A key must be UTF-8, and at most {_MAX_KEY_BYTES} bytes long. Rename the queue."
            yield Unseen(f"{subject} not monitored, such as {_shown(keys)}", why, hides_jobs=True)
        if keys := set(self._unconfirmed):
            subject = (
                "1 key that may be a queue is"
                if len(keys) == 1
                else f"{len(keys):,} keys that may be queues are"
            )
            why = (
                "No Laravel payload was found under its prefix. "
                "If it is Laravel's, set --redis-prefix, or `prefix` in the config file."
            )
            yield Unseen(f"{subject} not monitored, such as {_shown(keys)}", why)

    def _is_laravels(self, prefix: str) -> bool:
        return prefix in self._known or prefix.endswith(_LARAVELS_PREFIX_ENDS)

    def _confirm(self, candidates: list[tuple[_Candidate, bytes]]) -> dict[bytes, QueueKey]:
        """Returns the queues among these keys, and among earlier ones whose prefix is now known."""
        queues: dict[bytes, QueueKey] = {}
        # One broken payload must not hide a queue, so both ends are tried.
        for index in (0, -1):
            confirmed, candidates = self._confirm_by_payload(candidates, index)
            queues |= confirmed
        for candidate, kind in candidates:
            if candidate.suffix != "notify" and len(self._unconfirmed) < _MAX_CHECKED_KEYS:
                self._unconfirmed[candidate.key] = candidate.queue(as_ready_list=kind == b"list")
        for key in [key for key, queue in self._unconfirmed.items() if self._is_laravels(queue.prefix)]:
            queues[key] = self._unconfirmed.pop(key)
        return queues

    def _confirm_by_payload(
        self, candidates: list[tuple[_Candidate, bytes]], index: int
    ) -> tuple[dict[bytes, QueueKey], list[tuple[_Candidate, bytes]]]:
        """Returns the queues, and the candidates whose entry at `index` is no payload."""
        commands = [
            ((_RANGE_COMMANDS[kind], c.key, index, index), UNKNOWN_PAYLOAD_BYTES) for c, kind in candidates
        ]
        queues, undecided = {}, []
        for (candidate, kind), entry in zip(candidates, self._client.fetch(commands), strict=True):
            self._refusals.record(candidate.key, entry)
            if not entry or isinstance(entry, Exception):
                self._checked.discard(candidate.key)
            elif entry == [b"1"] and candidate.suffix == "notify":
                queues[candidate.key] = candidate.queue()
            elif read_job(entry[0]):
                queues[candidate.key] = candidate.queue(as_ready_list=kind == b"list")
            else:
                undecided.append((candidate, kind))
        self._known |= {queue.prefix for queue in queues.values()}
        return queues, undecided

    def _parse(self, key: bytes) -> _Candidate | None:
        text = key.decode(errors="replace")
        given = (prefix for prefix in self._given if text.startswith(f"{prefix}queues:"))
        prefix = next(given, text.partition("queues:")[0])
        match = _NAME.fullmatch(text, len(f"{prefix}queues:"))
        return _Candidate(key, prefix, match["name"], match["suffix"]) if match else None


def _is_usable(key: bytes) -> bool:
    """Whether its queue's name can be a label, and be saved."""
    return len(key) <= _MAX_KEY_BYTES and key.decode(errors="replace").encode() == key


def _shown(keys: Iterable[bytes]) -> str:
    return repr(min(keys)[:_SHOWN_KEY_BYTES]).removeprefix("b")
