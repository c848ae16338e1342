"""Reads Horizon's masters and supervisors.

A hash expires by the store's clock, so it shows which processes are alive. A score comes from the clock of
the process that wrote it, so it shows clock skew.
"""

from dataclasses import dataclass

from laravel_queue_exporter.clients.redis.client import Command, RedisClient, seconds
from laravel_queue_exporter.collectors.horizon.readers.fields import (
    integer,
    items,
    json_object,
    scores_by_member,
    text,
)
from laravel_queue_exporter.collectors.horizon.readers.serializers import is_compressed
from laravel_queue_exporter.collectors.horizon.readings import Processes
from laravel_queue_exporter.model.horizon import Balance, MasterState, MasterView, SupervisorView
from laravel_queue_exporter.model.workers import WorkerGroup

_MAX_PROCESSES = 1000
_MASTER_TTL_SECONDS = 15
_BALANCES: dict[str | None, Balance] = {"auto": "auto", "simple": "simple"}


@dataclass(frozen=True, slots=True)
class _Kind:
    name: str
    ttl_seconds: int  # The expiry that each heartbeat sets.
    fields: tuple[str, ...]


_MASTER = _Kind("master", _MASTER_TTL_SECONDS, ("status", "environment"))
_SUPERVISOR = _Kind("supervisor", 30, ("status", "processes", "options"))


@dataclass(frozen=True, slots=True)
class _Record:
    name: str
    fields: dict[str, bytes | None]
    alive: bool
    age: float | None
    skew: float | None

    @property
    def paused(self) -> bool:
        return self.fields["status"] == b"paused"


class HorizonProcesses:
    """Reads one Horizon's processes in two round trips."""

    def __init__(self, client: RedisClient, prefix: str) -> None:
        self._client = client
        self._prefix = prefix
        self._alive: set[tuple[_Kind, bytes]] = set()

    def read(self) -> Processes | None:
        """None if its records are compressed, so that a live master cannot be told from a dead one."""
        kinds = (_MASTER, _SUPERVISOR)
        clock, *members = self._client.run(
            [
                ("TIME",),
                *(("ZREVRANGE", f"{self._prefix}{k.name}s", 0, _MAX_PROCESSES, "WITHSCORES") for k in kinds),
            ]
        )
        now = seconds(self._client.require(clock))
        # A master whose clock is ahead prunes the others from the sets while they live.
        scores: dict[tuple[_Kind, bytes], float | None] = dict.fromkeys(self._alive)
        for kind, reply in zip(kinds, members, strict=True):
            scores |= {(kind, name): score for name, score in scores_by_member(self._client, reply).items()}
        records = self._records(scores, now)
        self._alive = {key for key, record in records.items() if record.alive}
        masters, supervisors = (
            sorted((r for (k, _), r in records.items() if k is kind), key=lambda r: r.name) for kind in kinds
        )
        live_masters = {master.name for master in masters if master.alive}
        if not live_masters and any(is_compressed(name) for _, name in scores):
            return None
        views = tuple(_supervisor(record, live_masters) for record in supervisors)
        return Processes(at=now, masters=tuple(_master(each, views) for each in masters), supervisors=views)

    def _records(
        self, scores: dict[tuple[_Kind, bytes], float | None], now: float
    ) -> dict[tuple[_Kind, bytes], _Record]:
        commands: list[Command] = []
        for kind, name in scores:
            key = f"{self._prefix}{kind.name}:".encode() + name
            commands += [("HMGET", key, *kind.fields), ("PTTL", key)]
        replies = self._client.run(commands)
        records = {}
        for ((kind, name), score), values, ttl in zip(
            scores.items(), replies[::2], replies[1::2], strict=True
        ):
            fields = dict(zip(kind.fields, items(self._client, values, len(kind.fields)), strict=True))
            left = self._client.require(ttl) / 1000
            age = max(now - score, 0) if score is not None and 0 < score < 2 * now else None
            alive = any(fields.values()) and (left >= 0 or (age is not None and age < kind.ttl_seconds))
            skew = None
            if alive and left >= 0:
                heartbeat_known = left <= kind.ttl_seconds and age is not None
                age = max(kind.ttl_seconds - left, 0)
                # A score is cut to whole seconds.
                skew = round(score + 0.5 - (now - age)) if score and heartbeat_known else None
            if alive or score is not None:
                records[kind, name] = _Record(text(name) or "", fields, alive, age, skew)
        return records


def _master(record: _Record, supervisors: tuple[SupervisorView, ...]) -> MasterView:
    state: MasterState = "paused" if record.paused else "running"
    if not record.alive:
        state = "dead"
    elif not any(each.master == record.name and each.state != "dead" for each in supervisors):
        state = "no_supervisors"
    return MasterView(
        name=record.name,
        state=state,
        environment=text(record.fields["environment"]),
        heartbeat_age_seconds=record.age,
        clock_skew_seconds=record.skew,
    )


def _supervisor(record: _Record, live_masters: set[str]) -> SupervisorView:
    master, _, name = record.name.partition(":")
    # When both are killed, a supervisor's hash expires later than its master's.
    if not record.alive or (master not in live_masters and (record.age or 0) >= _MASTER_TTL_SECONDS - 1):
        return SupervisorView(name=name, master=master, state="dead")
    options = json_object(record.fields["options"])
    counts = json_object(record.fields["processes"])
    if not counts and (connection := text(options.get("connection"))) and options.get("queue"):
        counts = {f"{connection}:{options['queue']}": None}
    pools = ((*pool.partition(":"), count) for pool, count in counts.items())
    return SupervisorView(
        name=name,
        master=master,
        state="paused" if record.paused else "running",
        balance=_BALANCES.get(text(options["balance"]), "off") if "balance" in options else None,
        min_workers=integer(options.get("minProcesses")),
        max_workers=integer(options.get("maxProcesses")),
        pools=tuple(
            WorkerGroup(
                connection=connection,
                queues=tuple(filter(None, map(text, queues.split(",")))),
                timeout=integer(options.get("timeout")),
                tries=integer(options.get("maxTries")),
                processes=integer(count),
            )
            for connection, _, queues, count in pools
            if queues
        ),
    )
