"""A Redis server's INFO, and the few settings that only CONFIG gives."""

import math
import time
from collections.abc import Mapping

from laravel_queue_exporter.backends.redis_link import RedisLink
from laravel_queue_exporter.model.readings import RedisInfo
from laravel_queue_exporter.model.settings import RedisAddress

_SETTINGS = ("appendfsync", "save", "stop-writes-on-bgsave-error")
_CONFIG_SECONDS = 60


class RedisServer:
    """Reads one server. Managed services block CONFIG, and everything else works without it."""

    def __init__(self, address: RedisAddress) -> None:
        self._link = RedisLink(address)
        self._config: dict[str, str] = {}
        self._config_due = 0.0
        self._run_id: str | None = None

    def read(self) -> RedisInfo:
        general, commands = self._link.run([("INFO",), ("INFO", "commandstats")])
        info = _fields(self._link.require(general))
        calls = _fields(commands) if isinstance(commands, bytes) else {}
        if info.get("run_id") != self._run_id or time.monotonic() >= self._config_due:
            self._run_id = info.get("run_id")
            self._read_config()
        used = _integer(info, "used_memory")
        return RedisInfo(
            run_id=self._run_id,
            maxmemory=_integer(info, "maxmemory"),
            maxmemory_policy=info.get("maxmemory_policy"),
            used_memory=used and used - (_integer(info, "mem_not_counted_for_evict") or 0),
            evicted_keys=_integer(info, "evicted_keys"),
            appendonly=info["aof_enabled"] == "1" if "aof_enabled" in info else None,
            appendfsync=self._config.get("appendfsync"),
            aof_write_failing=info.get("aof_enabled") == "1" and info.get("aof_last_write_status") == "err",
            aof_rewrite_failing=info.get("aof_last_bgrewrite_status") == "err",
            snapshot_failure_stops_writes=info.get("rdb_last_bgsave_status") == "err"
            and bool(self._config.get("save"))
            and self._config.get("stop-writes-on-bgsave-error") == "yes",
            refusals={
                name.removeprefix("errorstat_"): _first_count(info, name)
                for name in info
                if name.startswith("errorstat_")
            },
            flushes=_first_count(calls, "cmdstat_flushdb") + _first_count(calls, "cmdstat_flushall")
            if calls
            else None,
            zrem_calls=_first_count(calls, "cmdstat_zrem") if calls else None,
        )

    def close(self) -> None:
        self._link.close()

    def _read_config(self) -> None:
        # Asking again after a refusal would only fill the server's ACL log.
        self._config, self._config_due = {}, math.inf
        for name in _SETTINGS:
            reply = self._link.run([("CONFIG", "GET", name)])[0]
            if isinstance(reply, Exception):
                return
            if reply:
                self._config[name] = reply[1].decode(errors="replace")
        self._config_due = time.monotonic() + _CONFIG_SECONDS


def _fields(reply: bytes) -> dict[str, str]:
    lines = (line.partition(":") for line in reply.decode(errors="replace").splitlines())
    return {name: value for name, colon, value in lines if colon}


def _integer(fields: Mapping[str, str], name: str) -> int | None:
    return int(fields[name]) if fields.get(name, "").isdecimal() else None


def _first_count(fields: Mapping[str, str], name: str) -> int:
    """The 7 in `calls=7,usec=...`. A counter is not listed until it has counted something."""
    return int(fields.get(name, "=0").partition(",")[0].partition("=")[2])
