"""Sends each command of a batch to the primary that holds its key.

redis-py's RedisCluster is not used. Its pipelines keep no order between nodes, and TIME needs that order to
date a reading. It also sleeps between tries, and fetches COMMAND whenever it connects.
"""

import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

import redis
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot
from redis.exceptions import AskError, ClusterDownError, MovedError

from laravel_queue_exporter.clients.redis.cluster_state import ClusterState
from laravel_queue_exporter.clients.redis.commands import Command
from laravel_queue_exporter.clients.redis.node import (
    Node,
    SeedNodes,
    StaleConnectionError,
    explain,
    may_have_moved,
)
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.errors import SourceError

_KEYLESS = {"TIME", "SCAN"}
_MAX_REDIRECTIONS = 4
# Redis reports a moved key at once. The layout is also read this often, to find a new primary
# that holds no known key.
_LAYOUT_SECONDS = 10
# A longer wait would count as a stall of the whole store, after which leases prove nothing for a while.
_SCAN_TIMEOUT = 1.0
_MAX_NODES_IN_ERROR = 3


class SkippedPrimary(NamedTuple):
    """A primary whose keys a scan has left out."""

    primary: str
    why: str


@dataclass(frozen=True, slots=True)
class Layout:
    """The first slot of each range in ascending order, and the `server` name of the primary that holds it."""

    starts: tuple[int, ...]
    primaries: tuple[str, ...]

    def primary_of(self, key: str | bytes) -> str:
        return self.primary_of_slot(key_slot(key.encode() if isinstance(key, str) else key))

    def primary_of_slot(self, slot: int) -> str:
        return self.primaries[bisect_right(self.starts, slot) - 1]

    def next_primary_at(self, slot: int) -> int:
        """The first slot of the next primary whose slots all come after `slot`; 0 after the last."""
        earlier = set(self.primaries[: bisect_right(self.starts, slot)])
        ranges = zip(self.starts, self.primaries, strict=True)
        return next((start for start, primary in ranges if primary not in earlier), 0)


class Cluster:
    """The connections to a cluster. A command has one key, as its first argument, or is TIME or SCAN.

    With a `cluster_state`, SCAN skips a primary that fails, and adds a `SkippedPrimary` to its reply.
    """

    def __init__(self, address: RedisAddress, cluster_state: ClusterState | None = None) -> None:
        self._cluster = cluster_state or ClusterState()
        self._skips_failing = cluster_state is not None
        self._address = replace(address, cluster_seeds=(), socket=None)
        self._seeds = address.cluster_seeds or (address,)
        self._seed_nodes = SeedNodes(self._seeds)
        self._nodes: dict[str, Node] = {}
        self._scan_nodes: dict[str, Node] = {}
        self._layout: Layout | None = None
        self._layout_at = 0.0

    def run(self, commands: Sequence[Command]) -> list[Any]:
        replies: list[Any] = []
        clock_key = self._cluster.clock_key or next((_key(c) for c in commands if c[0] not in _KEYLESS), None)
        for keyless, group in groupby(commands, lambda command: command[0] in _KEYLESS):
            if keyless:
                replies += (self._scan(c) if c[0] == "SCAN" else self._time(clock_key) for c in group)
            else:
                replies += self._run_keyed(list(group))
        return replies

    def run_on(self, primary: str, commands: Sequence[Command]) -> list[Any]:
        if self._layout is None:
            self.read_layout()
        if primary not in self._nodes:
            raise redis.ConnectionError(f"{primary} is no longer a primary")
        if why := self._seed_nodes.pop_timeout(primary):
            # Waiting for it a second time would make the whole poll look hung.
            raise SourceError(f"node {primary}: {why}")
        return self._ask(self._nodes[primary], commands)

    def read_layout(self) -> Layout:
        if self._address.database:
            raise SourceError("a cluster has only database 0")
        asked, ranges = self._ask_any(("CLUSTER", "SLOTS"), "no node names the cluster's primaries")
        members = {
            start: [self._address_of(host and host.decode(), port, asked) for host, port, *_ in nodes]
            for start, _, *nodes in sorted(ranges, key=lambda slots: slots[0])
        }
        self._cluster.note_members(node for nodes in members.values() for node in nodes)
        primaries = tuple(self._node(nodes[0]).address.server for nodes in members.values())
        for nodes in (self._nodes, self._scan_nodes):
            for gone in nodes.keys() - primaries:
                nodes.pop(gone).close()
        self._layout, self._layout_at = Layout(tuple(members), primaries), time.monotonic()
        return self._layout

    def reset(self) -> None:
        self._layout = None

    def close(self) -> None:
        self.reset()
        self._seed_nodes.close()
        for node in (*self._nodes.values(), *self._scan_nodes.values()):
            node.close()

    def _ask_any(self, command: Command, failure: str) -> tuple[RedisAddress, Any]:
        # Any member can be asked, so the seeds may all go away.
        self._seed_nodes.replace([*self._cluster.members, *self._seeds])
        self._seed_nodes.prefer(self._cluster.clock_primary, self._cluster.failing)
        return self._seed_nodes.ask(command, failure)

    def _time(self, clock_key: str | bytes | None) -> object:
        """Always asks the same node, so that times can be compared."""
        layout = self._layout or self.read_layout()
        if clock_key is None:
            return self._ask_any(("TIME",), "no node tells the time")[1]
        primary = layout.primary_of(clock_key)
        self._cluster.note_clock_primary(primary)
        return self._ask(self._nodes[primary], [("TIME",)])[0]

    def _scan(self, command: Command) -> object:
        """Scans each primary in turn. The cursor combines a primary's first slot with its own cursor."""
        cursor, layout = int(command[1]), self._layout
        if layout is None or (not cursor and time.monotonic() > self._layout_at + _LAYOUT_SECONDS):
            layout = self.read_layout()
        own_cursor, slot = divmod(cursor, REDIS_CLUSTER_HASH_SLOTS)
        primary, step = layout.primary_of_slot(slot), ("SCAN", own_cursor, *command[2:])
        reply = self._scan_or_skip(primary, step) if self._skips_failing else self.run_on(primary, [step])[0]
        if isinstance(reply, SkippedPrimary):
            return [b"%d" % layout.next_primary_at(slot), [], reply]
        if isinstance(reply, Exception):
            return reply
        own_cursor = int(reply[0])
        cursor = own_cursor * REDIS_CLUSTER_HASH_SLOTS + slot if own_cursor else layout.next_primary_at(slot)
        return [b"%d" % cursor, reply[1]]

    def _scan_or_skip(self, primary: str, step: Command) -> Any:  # noqa: ANN401 - replies are untyped
        """Waits for a primary only once. After that it is skipped until a probe gets an answer."""
        address = self._nodes[primary].address
        if why := self._cluster.failing.get(primary):
            self._cluster.probe(address)
            return SkippedPrimary(primary, why)
        if primary not in self._scan_nodes:
            self._scan_nodes[primary] = Node(address, _SCAN_TIMEOUT)
        try:
            return self._scan_nodes[primary].run([step])[0]
        except (redis.RedisError, OSError, SourceError) as error:
            why = explain(error, address)
            self._cluster.note_failure(primary, why)
            return SkippedPrimary(primary, why)

    def _run_keyed(self, commands: Sequence[Command]) -> list[Any]:
        layout = self._layout or self.read_layout()
        targets = {index: self._nodes[layout.primary_of(_key(each))] for index, each in enumerate(commands)}
        replies: list[Any] = [None] * len(commands)
        for _ in range(_MAX_REDIRECTIONS):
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

    def _exchange(self, commands: Sequence[Command], targets: Mapping[int, Node], replies: list[Any]) -> None:
        batches: dict[Node, list[tuple[int, Command]]] = defaultdict(list)
        for index, node in targets.items():
            if type(replies[index]) is AskError:
                batches[node].append((index, ("ASKING",)))
            batches[node].append((index, commands[index]))
        sent = {node: [command for _, command in batch] for node, batch in batches.items()}
        try:
            answers = self._ask_together(sent)
        except StaleConnectionError:
            answers = {node: self._ask(node, batch) for node, batch in sent.items()}
        for node, batch in batches.items():
            for (index, _), reply in zip(batch, answers[node], strict=True):
                replies[index] = reply

    def _ask_together(self, batches: Mapping[Node, Sequence[Command]]) -> dict[Node, list[Any]]:
        """Sends to every node before it waits for any."""
        receivers, answers = {}, {}
        with ExitStack() as held:
            # All threads take their connections in one order, so no two can wait for each other.
            for node in sorted(batches, key=lambda node: node.key):
                with self._errors_naming(node):
                    receivers[node] = node.send(held.enter_context(node.borrow()), batches[node])
            for node, receive in receivers.items():
                with self._errors_naming(node):
                    answers[node] = receive()
                self._cluster.note_answer(node.address.server)
        return answers

    def _ask(self, node: Node, commands: Sequence[Command]) -> list[Any]:
        with self._errors_naming(node):
            replies = node.run(commands)
        self._cluster.note_answer(node.address.server)
        return replies

    @contextmanager
    def _errors_naming(self, node: Node) -> Iterator[None]:
        """Names the failed node in an error. The source has its first seed's name, and that may be up."""
        server = node.address.server
        try:
            yield
        except ClusterDownError as error:
            # The node that reports this error is not its cause.
            causes = [f"node {name}: {why}" for name, why in sorted(self._cluster.failing.items())]
            message = explain(error, node.address)
            raise SourceError(
                f"{message} ({'; '.join(causes[:_MAX_NODES_IN_ERROR])})" if causes else message
            ) from None
        except StaleConnectionError:
            raise
        except (redis.RedisError, OSError, SourceError) as error:
            why = explain(error, node.address)
            self._cluster.note_failure(server, why)
            # The client tries again after a ConnectionError.
            kind = redis.ConnectionError if may_have_moved(error) else SourceError
            raise kind(f"node {server}: {why}") from None

    def _node(self, address: RedisAddress) -> Node:
        if address.server not in self._nodes:
            self._nodes[address.server] = Node(address)
        return self._nodes[address.server]

    def _address_of(self, host: str | None, port: int, answered_by: RedisAddress) -> RedisAddress:
        # An empty host means the host of the node that answered.
        return replace(self._address, host=host if host and host != "?" else answered_by.host, port=port)


def _key(command: Command) -> str | bytes:
    return command[1] if isinstance(command[1], bytes) else str(command[1])
