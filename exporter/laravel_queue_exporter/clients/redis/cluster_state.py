"""What the connections to one cluster have learned of its nodes."""

import threading
from collections.abc import Iterable
from contextlib import closing, suppress

import redis

from laravel_queue_exporter.clients.redis.node import Node
from laravel_queue_exporter.model.addresses import RedisAddress


class ClusterState:
    """Shared by a store's threads, so that only one of them waits for a node that hangs."""

    def __init__(self) -> None:
        self.members: tuple[RedisAddress, ...] = ()
        # A key that is read anyway. Its primary tells the time, which so depends on no other node.
        self.clock_key: str | None = None
        self.timekeeper: str | None = None  # The primary that last told it.
        self.failing: dict[str, str] = {}  # Why, by `server` name.
        self._probing: set[str] = set()

    def note_members(self, members: Iterable[RedisAddress]) -> None:
        self.members = tuple(members)
        for gone in self.failing.copy().keys() - {member.server for member in self.members}:
            self.failing.pop(gone, None)

    def probe(self, address: RedisAddress) -> None:
        """Takes a node off `failing` if it answers, without waiting for that."""
        if address.server not in self._probing:
            self._probing.add(address.server)
            threading.Thread(target=self._probe, args=(address,), name="probe", daemon=True).start()

    def _probe(self, address: RedisAddress) -> None:
        try:
            with suppress(redis.RedisError, OSError), closing(Node(address)) as node:
                node.run([("TIME",)])
                self.failing.pop(address.server, None)
        finally:
            self._probing.discard(address.server)
