"""What the connections to one cluster have learned about its nodes."""

import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress

import redis

from laravel_queue_exporter.clients.redis.node import Node
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.errors import SourceError


class ClusterState:
    """A store's threads share this, so that only one of them waits for a node that hangs."""

    def __init__(self) -> None:
        self.members: tuple[RedisAddress, ...] = ()
        self.clock_key: str | None = None
        self.clock_primary: str | None = None  # The primary that was last asked for the time.
        self._failing: dict[str, str] = {}
        self._probing: set[str] = set()

    @property
    def failing(self) -> Mapping[str, str]:
        """The reason why each failing node fails, by `server` name."""
        return self._failing.copy()

    def use_clock_of(self, key: str | None) -> None:
        """Takes the time from this key's primary. With a key that is read anyway, no other node is needed."""
        self.clock_key = key

    def note_clock_primary(self, server: str) -> None:
        self.clock_primary = server

    def note_members(self, members: Iterable[RedisAddress]) -> None:
        self.members = tuple(members)
        for gone in self.failing.keys() - {member.server for member in self.members}:
            self._failing.pop(gone, None)

    def note_failure(self, server: str, why: str) -> None:
        self._failing[server] = why

    def note_answer(self, server: str) -> None:
        self._failing.pop(server, None)

    def probe(self, address: RedisAddress) -> None:
        """Checks a failing node in the background, and takes it out of `failing` if it answers."""
        if address.server not in self._probing:
            self._probing.add(address.server)
            threading.Thread(target=self._probe, args=(address,), name="probe", daemon=True).start()

    def _probe(self, address: RedisAddress) -> None:
        try:
            with suppress(redis.RedisError, OSError, SourceError):
                Node(address).run([("TIME",)])
                self.note_answer(address.server)
        finally:
            self._probing.discard(address.server)
