"""The INFO of each primary, and the few settings that only CONFIG gives."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass

from laravel_queue_exporter.clients.redis.client import RedisClient, queue_key
from laravel_queue_exporter.clients.redis.cluster import Layout
from laravel_queue_exporter.clients.redis.hash_tags import with_hash_tag
from laravel_queue_exporter.clients.redis.refusals import Refusals
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.readings import QueueKey, RedisInfo

_SETTINGS = ("appendfsync", "save", "stop-writes-on-bgsave-error")
# Settings are read again when both of these have passed.
_CONFIG_SECONDS, _CONFIG_POLLS = 60, 6
_DATABASE = re.compile(r"db[0-9]+")


@dataclass(frozen=True, slots=True)
class PrimaryReading:
    """One primary's INFO."""

    info: RedisInfo
    # A different process answered, and it was already running at the last reading.
    # Its counters therefore include earlier events.
    took_over: bool


@dataclass(frozen=True, slots=True)
class _LastRead:
    at: float
    run_id: str | None
    config: Mapping[str, str] | None  # None when CONFIG was refused or not sent.
    config_at: float


class RedisServers:
    """Reads the primaries behind one address. Managed services block CONFIG; the rest works without it."""

    def __init__(self, address: RedisAddress) -> None:
        self.layout: Layout | None = None
        self._server = address.server
        self._client = RedisClient(address)
        self._last: dict[str, _LastRead] = {}
        self._info_refusals, self._config_refusals = Refusals(), Refusals(optional=True)  # By primary.

    def read(self) -> dict[str, PrimaryReading | SourceError]:
        """Returns a reading for each `server` name. One of a cluster's primaries may fail alone."""
        self.layout = self._client.layout()
        if self.layout is None:
            return {self._server: self._read(self._server)}
        readings: dict[str, PrimaryReading | SourceError] = {}
        for primary in sorted(set(self.layout.primaries)):
            try:
                readings[primary] = self._read(primary)
            except SourceError as error:
                readings[primary] = error
        self._last = {primary: last for primary, last in self._last.items() if primary in readings}
        return readings

    def primary_of(self, queue: QueueKey) -> str:
        # A tag in the prefix comes first, so the slot is the same however the name is stored.
        return self.layout.primary_of(queue_key(with_hash_tag(queue))) if self.layout else self._server

    def close(self) -> None:
        self._client.close()

    def _read(self, primary: str) -> PrimaryReading:
        if refusal := self._info_refusals.pending(primary):
            raise self._client.error(refusal)
        general, commands = self._client.run_on(primary, [("INFO",), ("INFO", "commandstats")])
        self._info_refusals.record(primary, general)
        info = _fields(self._client.require(general))
        now, run_id, last = time.monotonic(), info.get("run_id"), self._last.get(primary)
        gap = now - last.at if last else 0
        config, config_at = (last.config, last.config_at) if last else (None, now)
        if config is None:
            # A cluster's nodes usually have the same ACL, so the others wait too after one has refused.
            if not any(map(self._config_refusals.pending, self._last)):
                config, config_at = self._read_config(primary), now
        elif (last and last.run_id != run_id) or now - config_at >= max(_CONFIG_SECONDS, _CONFIG_POLLS * gap):
            config, config_at = self._read_config(primary), now
        self._last[primary] = _LastRead(now, run_id, config, config_at)
        uptime = _integer(info, "uptime_in_seconds")
        return PrimaryReading(
            _info(info, _fields(commands) if isinstance(commands, bytes) else {}, config or {}),
            took_over=last is not None
            and last.run_id != run_id
            and (uptime is None or uptime > now - last.at),
        )

    def _read_config(self, primary: str) -> dict[str, str] | None:
        config = {}
        for name in _SETTINGS:
            reply = self._client.run_on(primary, [("CONFIG", "GET", name)])[0]
            self._config_refusals.record(primary, reply)
            if isinstance(reply, Exception):
                return None
            if reply:
                config[name] = reply[1].decode(errors="replace")
        return config


def _info(info: Mapping[str, str], calls: Mapping[str, str], config: Mapping[str, str]) -> RedisInfo:
    used = _integer(info, "used_memory") or None  # No server uses nothing, but Upstash says so.
    # A service without the section may answer with other fields. Redis has at least counted our own INFO.
    counts_calls = any(name.startswith("cmdstat_") for name in calls)
    stops_writes = bool(config.get("save")) and config.get("stop-writes-on-bgsave-error") == "yes"
    flushes = _first_count(calls, "cmdstat_flushdb") + _first_count(calls, "cmdstat_flushall")
    return RedisInfo(
        run_id=info.get("run_id") or None,
        maxmemory=_integer(info, "maxmemory"),
        maxmemory_policy=info.get("maxmemory_policy"),
        used_memory=used and used - (_integer(info, "mem_not_counted_for_evict") or 0),
        evicted_keys=_integer(info, "evicted_keys"),
        appendonly=info["aof_enabled"] == "1" if "aof_enabled" in info else None,
        appendfsync=config.get("appendfsync"),
        aof_write_failing=info.get("aof_enabled") == "1" and info.get("aof_last_write_status") == "err",
        aof_rewrite_failing=info.get("aof_last_bgrewrite_status") == "err",
        snapshot_failure_stops_writes=stops_writes and info.get("rdb_last_bgsave_status") == "err",
        refusals={
            name.removeprefix("errorstat_"): _first_count(info, name)
            for name in info
            if name.startswith("errorstat_")
        },
        flushes=flushes if counts_calls else None,
        zrem_calls=_first_count(calls, "cmdstat_zrem") if counts_calls else None,
        full_flushes=_first_count(calls, "cmdstat_flushall"),
        # Idle workers call LPOP too, and Horizon calls ZADD. Taking a job needs both.
        pops=min(_first_count(calls, "cmdstat_lpop"), _first_count(calls, "cmdstat_zadd")),
        deletes=_first_count(calls, "cmdstat_del"),
        scripts=_first_count(calls, "cmdstat_eval"),
        migrations=_first_count(calls, "cmdstat_zremrangebyrank"),
        keys={int(name[2:]): _first_count(info, name) for name in info if _DATABASE.fullmatch(name)},
        keys_loaded=_integer(info, "rdb_last_load_keys_loaded"),
        uptime_seconds=_integer(info, "uptime_in_seconds"),
    )


def _fields(reply: bytes) -> dict[str, str]:
    lines = (line.partition(":") for line in reply.decode(errors="replace").splitlines())
    return {name: value for name, colon, value in lines if colon}


def _integer(fields: Mapping[str, str], name: str) -> int | None:
    return int(fields[name]) if fields.get(name, "").isdecimal() else None


def _first_count(fields: Mapping[str, str], name: str) -> int:
    """Returns the 7 in `calls=7,usec=...`. A counter is not listed until it has counted something."""
    return int(fields.get(name, "=0").partition(",")[0].partition("=")[2])
