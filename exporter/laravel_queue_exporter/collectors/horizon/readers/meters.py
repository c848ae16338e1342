"""Reads Horizon's throughput and run time, and the snapshots that reset them."""

from typing import Literal

from laravel_queue_exporter.clients.redis.client import Command, RedisClient
from laravel_queue_exporter.clients.redis.scan import Scan
from laravel_queue_exporter.collectors.horizon.readers.fields import (
    class_named,
    integer,
    items,
    json_object,
    number,
    scores_by_member,
    text,
)
from laravel_queue_exporter.collectors.horizon.readings import Meter
from laravel_queue_exporter.model.horizon import Completions
from laravel_queue_exporter.model.names import UNKNOWN_CLASS

MAX_METERS = 1000
# A display name with an id in it makes a meter for each job. Those must not crowd out the classes.
_MAX_CUSTOM_NAMES = 100
_MAX_SNAPSHOTS = 50


class HorizonMeters:
    """The meters of all queues, or of all job names."""

    def __init__(self, client: RedisClient, prefix: str, kind: Literal["queue", "job"]) -> None:
        self._client = client
        self._prefix = prefix
        self._kind = kind
        self._scan = Scan(client, set_key=f"{prefix}measured_{kind}s")
        self._began_at = 0
        self._listed_once = False
        self._labels: dict[bytes, str] = {}
        self._custom_names = 0
        self._existed_at_start: set[bytes] = set()
        self._snapshot_at: dict[bytes, float] = {}
        self.full = False

    def read(self, now: float) -> dict[bytes, Meter]:
        self._began_at = self._began_at or int(now) - 1
        self._list_names()
        commands: list[Command] = []
        for name in self._labels:
            since = f"({self._snapshot_at.get(name, 0)}"
            snapshots = f"{self._prefix}snapshot:{self._kind}:".encode() + name
            # Snapshots are read first, so one taken between the two reads is counted late and never twice.
            commands += [
                ("ZREVRANGEBYSCORE", snapshots, "+inf", since, "WITHSCORES", "LIMIT", 0, _MAX_SNAPSHOTS),
                ("HMGET", f"{self._prefix}{self._kind}:".encode() + name, "throughput", "runtime"),
            ]
        replies = self._client.run(commands)
        meters, newest = {}, {}
        for (name, label), listed, fields in zip(
            self._labels.items(), replies[::2], replies[1::2], strict=True
        ):
            if taken := scores_by_member(self._client, listed):
                newest[name] = max(taken.values())
            closed = [_completions(s.get("throughput"), s.get("runtime")) for s in map(json_object, taken)]
            meters[name] = Meter(
                label=label,
                current=_completions(*items(self._client, fields, 2)),
                closed=Completions(jobs=sum(c.jobs for c in closed), seconds=sum(c.seconds for c in closed)),
                snapshots=len(closed),
                existed_at_start=name in self._existed_at_start,
            )
        self._snapshot_at |= newest
        return meters

    def _list_names(self) -> None:
        marker = f"{self._kind}:".encode()
        for step in self._scan.advance(max_steps=1):
            for member in step.keys:
                name = member.removeprefix(self._prefix.encode()).partition(marker)[2]
                if name and name not in self._labels:
                    self._add_meter(name)
            self._listed_once |= step.is_last

    def _add_meter(self, name: bytes) -> None:
        label = text(name) if self._kind == "queue" else class_named(name.decode(errors="replace"))
        if len(self._labels) >= MAX_METERS or (label is None and self._custom_names >= _MAX_CUSTOM_NAMES):
            self.full = True
            return
        self._custom_names += label is None
        self._labels[name] = label or UNKNOWN_CLASS
        if self._listed_once:
            # Clearing Horizon's metrics can leave old snapshots behind.
            self._snapshot_at[name] = self._began_at
        else:
            self._existed_at_start.add(name)


def _completions(throughput: object, mean_milliseconds: object) -> Completions:
    jobs = integer(throughput) or 0
    return Completions(jobs=jobs, seconds=jobs * (number(mean_milliseconds) or 0) / 1000)
