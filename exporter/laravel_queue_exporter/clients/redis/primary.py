"""Reads a server only while it is the primary: on a replica that lags, finished jobs look held."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import redis

from laravel_queue_exporter.clients.redis.commands import Command
from laravel_queue_exporter.clients.redis.connection import RedisConnection
from laravel_queue_exporter.clients.redis.node import Node, SeedNodes
from laravel_queue_exporter.model.addresses import RedisAddress, Sentinel
from laravel_queue_exporter.model.errors import SourceError

# The round trips of one poll share one answer from the Sentinels.
_SENTINEL_SECONDS = 0.1


class ClusterNodeError(Exception):
    """The server holds only a part of the keys."""


class Primary:
    """One server. Its role is checked in the same round trip as other commands."""

    def __init__(self, address: RedisAddress, *, always_checks: bool = False) -> None:
        self.address = address
        self._node = Node(address)
        self._always_checks = always_checks

    def run(self, commands: Sequence[Command]) -> list[Any]:
        return self._node.use(lambda connection: self._run(connection, commands))

    def reset(self) -> None:
        """There is nothing to forget after a failure: the pool drops a connection that has failed."""

    def close(self) -> None:
        self._node.close()

    def _run(self, connection: RedisConnection, commands: Sequence[Command]) -> list[Any]:
        if not connection.role.is_due(always=self._always_checks):
            return self._node.ask(connection, commands)
        # Unlike ROLE and INFO, HELLO needs no permission, and it tells the mode too.
        *replies, hello = self._node.ask(connection, [*commands, ("HELLO", 2)])
        if isinstance(hello, Exception):
            connection.role.note_refusal(hello)
            return replies
        facts = dict(zip(hello[::2], hello[1::2], strict=True))
        if facts.get(b"mode") == b"cluster":
            raise ClusterNodeError
        if facts.get(b"mode") == b"sentinel":
            raise SourceError(f"this is a Sentinel; use redis+sentinel://{self.address.server}/MASTER_NAME")
        if facts.get(b"role") in {b"replica", b"slave"}:  # Dragonfly uses the older word.
            self._node.retire_connections()  # The name may lead to the new primary already.
            raise redis.ConnectionError(
                f"{self.address.server} is a replica, whose lag makes finished jobs look held; "
                "only a primary is read"
            )
        connection.role.note_primary()
        return replies


class SentinelPrimary:
    """The master that Sentinels name.

    After a failover, the old master still reports that role for many seconds. So a reading counts only
    once a Sentinel has named the same server after it.
    redis-py's pool asks only when it connects.
    """

    def __init__(self, address: RedisAddress, sentinel: Sentinel) -> None:
        self._address = address
        self._service = sentinel.service
        self._sentinels = SeedNodes(sentinel.nodes)
        self._master: Primary | None = None
        self._confirmed_at = 0.0

    def run(self, commands: Sequence[Command]) -> list[Any]:
        if self._master is None:
            self._master = Primary(self._ask_sentinels(), always_checks=True)
        replies = self._master.run(commands)
        due = time.monotonic() > self._confirmed_at + _SENTINEL_SECONDS
        if due and self._ask_sentinels() != self._master.address:
            raise redis.ConnectionError("the Sentinels have named another master")
        return replies

    def reset(self) -> None:
        if self._master:
            self._master.close()
        self._master = None

    def close(self) -> None:
        self._sentinels.close()
        self.reset()

    def _ask_sentinels(self) -> RedisAddress:
        # SENTINEL MASTERS would name the old master until every replica has been moved.
        _, (host, port) = self._sentinels.ask(
            ("SENTINEL", "GET-MASTER-ADDR-BY-NAME", self._service),
            f"no Sentinel names the master {self._service}",
        )
        self._confirmed_at = time.monotonic()
        return replace(self._address, host=host.decode(), port=int(port), sentinel=None)
