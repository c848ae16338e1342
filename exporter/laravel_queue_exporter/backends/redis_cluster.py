"""Sends each command of a batch to the primary that holds its key.

Not redis-py's RedisCluster: its pipelines keep no order between nodes, which TIME needs to date a reading.
It also sleeps between tries, and fetches COMMAND whenever it connects.
"""

import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import redis
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot
from redis.exceptions import AskError, MovedError

from laravel_queue_exporter.backends.redis_node import Command, Informants, Node
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.errors import SourceError

_KEYLESS = {"TIME", "SCAN"}
_MOST_REDIRECTIONS = 4
# A key that has moved says so at once. This is for a new primary that holds no key we know of.
_LAYOUT_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Layout:
    """The first slot of each range, rising, and the `server` name of the primary that holds it."""

    starts: tuple[int, ...]
    primaries: tuple[str, ...]

    def primary_of(self, key: str | bytes) -> str:
        return self.holder(key_slot(key.encode() if isinstance(key, str) else key))

    def holder(self, slot: int) -> str:
        return self.primaries[bisect_right(self.starts, slot) - 1]

    def next_primary_at(self, slot: int) -> int:
        """The first slot of the next primary whose slots all come after `slot`; 0 after the last."""
        passed = set(self.primaries[: bisect_right(self.starts, slot)])
        ranges = zip(self.starts, self.primaries, strict=True)
        return next((start for start, primary in ranges if primary not in passed), 0)


class Cluster:
    """A command has one key, as its first argument, or is TIME or SCAN."""

    def __init__(self, address: RedisAddress) -> None:
        self._address = replace(address, cluster_seeds=(), socket=None)
        self._seeds = address.cluster_seeds or (address,)
        self._informants = Informants(self._seeds)
        self._nodes: dict[str, Node] = {}
        self._layout: Layout | None = None
        self._layout_at = 0.0

    def run(self, commands: Sequence[Command]) -> list[Any]:
        replies: list[Any] = []
        for keyless, group in groupby(commands, lambda command: command[0] in _KEYLESS):
            batch = list(group)
            replies += map(self._run_keyless, batch) if keyless else self._run_keyed(batch)
        return replies

    def run_on(self, primary: str, commands: Sequence[Command]) -> list[Any]:
        if self._layout is None:
            self.read_layout()
        if primary not in self._nodes:
            raise redis.ConnectionError(f"{primary} is no longer a primary")
        return self._nodes[primary].run(commands)

    def read_layout(self) -> Layout:
        if self._address.database:
            raise SourceError("a cluster has only database 0")
        asked, ranges = self._informants.ask(("CLUSTER", "SLOTS"), "no node names the cluster's primaries")
        members = {
            start: [self._address_of(host and host.decode(), port, asked) for host, port, *_ in nodes]
            for start, _, *nodes in sorted(ranges, key=lambda slots: slots[0])
        }
        # Any member can be asked from now on, so the seeds may all go away.
        self._informants.replace([*(node for nodes in members.values() for node in nodes), *self._seeds])
        primaries = tuple(self._node(nodes[0]).address.server for nodes in members.values())
        for gone in self._nodes.keys() - primaries:
            self._nodes.pop(gone).close()
        self._layout, self._layout_at = Layout(tuple(members), primaries), time.monotonic()
        return self._layout

    def close(self) -> None:
        self._layout = None
        self._informants.close()
        for node in self._nodes.values():
            node.close()

    def _run_keyless(self, command: Command) -> object:
        if command[0] == "SCAN":
            return self._scan(int(command[1]), command[2:])
        # Always the same node, so that times compare.
        return self.run_on((self._layout or self.read_layout()).primaries[0], [command])[0]

    def _scan(self, cursor: int, options: Command) -> object:
        """The cursor joins a primary's own with its first slot, and so walks each of them in turn."""
        layout = self._layout
        if layout is None or (not cursor and time.monotonic() > self._layout_at + _LAYOUT_SECONDS):
            layout = self.read_layout()
        own_cursor, slot = divmod(cursor, REDIS_CLUSTER_HASH_SLOTS)
        reply = self.run_on(layout.holder(slot), [("SCAN", own_cursor, *options)])[0]
        if isinstance(reply, Exception):
            return reply
        own_cursor = int(reply[0])
        cursor = own_cursor * REDIS_CLUSTER_HASH_SLOTS + slot if own_cursor else layout.next_primary_at(slot)
        return [b"%d" % cursor, reply[1]]

    def _run_keyed(self, commands: Sequence[Command]) -> list[Any]:
        layout = self._layout or self.read_layout()
        keys = (key if isinstance(key, bytes) else str(key) for _, key, *_ in commands)
        targets = {index: self._nodes[layout.primary_of(key)] for index, key in enumerate(keys)}
        replies: list[Any] = [None] * len(commands)
        for _ in range(_MOST_REDIRECTIONS):
            self._exchange(commands, targets, replies)
            # MovedError is a kind of AskError.
            redirected = {index: replies[index] for index in targets if isinstance(replies[index], AskError)}
            if not redirected:
                return replies
            if any(isinstance(reply, MovedError) for reply in redirected.values()):
                self._layout = None
            targets = {
                index: self._node(self._address_of(reply.host, reply.port, targets[index].address))
                for index, reply in redirected.items()
            }
        raise redis.ConnectionError("the cluster's nodes disagree on which holds a key")

    @staticmethod
    def _exchange(commands: Sequence[Command], targets: Mapping[int, Node], replies: list[Any]) -> None:
        """Sends to every node before it waits for any."""
        batches: dict[Node, list[tuple[int, Command]]] = defaultdict(list)
        for index, node in targets.items():
            if type(replies[index]) is AskError:
                batches[node].append((index, ("ASKING",)))
            batches[node].append((index, commands[index]))
        for node, batch in batches.items():
            node.send([command for _, command in batch])
        for node, batch in batches.items():
            for (index, _), reply in zip(batch, node.receive(len(batch)), strict=True):
                replies[index] = reply

    def _node(self, address: RedisAddress) -> Node:
        if address.server not in self._nodes:
            self._nodes[address.server] = Node(address)
        return self._nodes[address.server]

    def _address_of(self, host: str | None, port: int, told_by: RedisAddress) -> RedisAddress:
        # No host means the one by which the teller was reached.
        return replace(self._address, host=host if host and host != "?" else told_by.host, port=port)
