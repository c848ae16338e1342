"""A Redis that answers the commands which the exporter sends, as Redis 7 does."""

import fnmatch
import itertools
import math
from collections import Counter, defaultdict, deque

from redis import ResponseError

from tests.simulation.world.server import Server

_TYPES = {deque: b"list", dict: b"zset", list: b"hash", bytes: b"string"}


def _bytes(value):
    return value if isinstance(value, bytes) else str(value).encode()


def _bound(text):
    """The score, and whether it is left out of the range."""
    text = _bytes(text)
    return float(text.removeprefix(b"(")), text.startswith(b"(")


def _between(members, least, most):
    (low, open_low), (high, open_high) = _bound(least), _bound(most)
    low = math.nextafter(low, math.inf) if open_low else low
    high = math.nextafter(high, -math.inf) if open_high else high
    return [(score, member) for member, score in members.items() if low <= score <= high]


def _reply(pairs, options):
    if "LIMIT" in options:
        offset, count = options[options.index("LIMIT") + 1 :][:2]
        pairs = pairs[offset : offset + count]
    if "WITHSCORES" in options:
        return [each for score, member in pairs for each in (member, b"%.17g" % score)]
    return [member for _, member in pairs]


def _ranks(values, start, stop):
    return values[start : None if stop == -1 else stop + 1]


class RedisServer(Server):
    """A list is a deque, a sorted set a dict of scores, and a hash a list with one dict in it."""

    def __init__(self, loop, *, persistent):
        super().__init__(loop)
        self.persistent = persistent
        self.databases = defaultdict(dict)
        self.expiries = {}
        self.calls = Counter()
        self._run_ids = itertools.count(1)
        self._keys = self.databases[0]
        self._boot(loop.now - 86400)

    def start(self):
        if not self.persistent:
            self.clear()
        self._boot(self.loop.now)
        super().start()

    def clear(self):
        for keys in self.databases.values():
            keys.clear()
        self.expiries.clear()

    def run(self, database, commands):
        for key in [key for key, at in self.expiries.items() if at <= self.time]:
            del self.expiries[key]
            self.databases[0].pop(key, None)
        self._keys = self.databases[database]
        return [getattr(self, f"_{name.lower()}")(*arguments) for name, *arguments in commands]

    def _boot(self, at):
        self._run_id, self._booted_at = f"{next(self._run_ids):040x}", at
        self._keys_loaded = sum(map(len, self.databases.values()))
        self.calls.clear()

    def _get(self, key, default=()):
        return self._keys.get(_bytes(key), default)

    def _sorted(self, key):
        return sorted((score, member) for member, score in self._get(key, {}).items())

    def _time(self):
        seconds, micros = divmod(int(self.time * 1e6), 1_000_000)
        return [b"%d" % seconds, b"%d" % micros]

    def _scan(self, _cursor, _match, pattern, *_):
        return [b"0", fnmatch.filter(self._keys, _bytes(pattern))]

    def _sscan(self, *_):
        return [b"0", []]

    def _exists(self, *keys):
        return sum(_bytes(key) in self._keys for key in keys)

    def _type(self, key):
        return _TYPES.get(type(self._get(key)), b"none")

    def _pttl(self, key):
        if not self._exists(key):
            return -2
        return int((self.expiries[_bytes(key)] - self.time) * 1000) if _bytes(key) in self.expiries else -1

    def _memory(self, _usage, key, *_):
        return sum(len(member) + 100 for member in self._get(key)) or None

    def _hmget(self, key, *fields):
        return [self._get(key, [{}])[0].get(field) for field in fields]

    def _llen(self, key):
        return len(self._get(key))

    _zcard = _llen

    def _lindex(self, key, index):
        values = self._get(key)
        return values[index] if -len(values) <= index < len(values) else None

    def _lrange(self, key, start, stop):
        return _ranks(list(self._get(key)), start, stop)

    def _lpos(self, key, value, *_):
        values = self._get(key)
        found = (len(values) - 1 - back for back, each in enumerate(reversed(values)) if each == value)
        return next(found, None)

    def _zcount(self, key, least, most):
        members = self._get(key)
        return len(_between(members, least, most)) if members else 0

    def _zscore(self, key, member):
        score = self._get(key, {}).get(member)
        return None if score is None else b"%.17g" % score

    def _zrange(self, key, start, stop, *options):
        return _reply(_ranks(self._sorted(key), start, stop), options)

    def _zrevrange(self, key, start, stop, *options):
        return _reply(_ranks(self._sorted(key)[::-1], start, stop), options)

    def _zrangebyscore(self, key, least, most, *options):
        return _reply(sorted(_between(self._get(key, {}), least, most)), options)

    def _zrevrangebyscore(self, key, most, least, *options):
        return _reply(sorted(_between(self._get(key, {}), least, most), reverse=True), options)

    def _config(self, *_):
        return ResponseError("unknown command 'CONFIG'")

    def _info(self, section=None):
        if section:
            self.calls["info"] += 2
            return "\r\n".join(f"cmdstat_{name}:calls={n},usec=1" for name, n in self.calls.items()).encode()
        fields = {
            "run_id": self._run_id,
            "uptime_in_seconds": int(self.loop.now - self._booted_at),
            "used_memory": 1_000_000,
            "maxmemory": 0,
            "maxmemory_policy": "noeviction",
            "evicted_keys": 0,
            "aof_enabled": int(self.persistent),
            # Redis 7 starts an append-only file with a snapshot, and counts only that part's keys.
            "rdb_last_load_keys_loaded": 0 if self.persistent else self._keys_loaded,
            **{f"db{n}": f"keys={len(keys)},expires=0" for n, keys in self.databases.items() if keys},
        }
        return "\r\n".join(f"{name}:{value}" for name, value in fields.items()).encode()
