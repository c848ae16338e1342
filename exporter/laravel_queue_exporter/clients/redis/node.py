"""One Redis process, and a list of seed nodes of which any one can answer."""

import time
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import redis

from laravel_queue_exporter.clients.error_text import failure_text
from laravel_queue_exporter.clients.outage import NoAnswerError, means_no_server, no_answer_text
from laravel_queue_exporter.clients.pool import pool_of
from laravel_queue_exporter.clients.pool_limits import SERVER
from laravel_queue_exporter.clients.redis.commands import Command
from laravel_queue_exporter.clients.redis.connection import RedisConnection
from laravel_queue_exporter.clients.server_pool import Borrower
from laravel_queue_exporter.clients.tls_files import unreadable_tls_file
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.budgets import redis_key
from laravel_queue_exporter.model.errors import SourceError, UnreachableError

T = TypeVar("T")

TIMEOUT = 4.0
# This is short, because another seed node can be asked instead.
_SEED_TIMEOUT = 1.5


class StaleConnectionError(redis.ConnectionError):
    """A connection that had worked is gone. Servers and proxies close idle ones, so it is no outage."""


class Node:
    """One database of one process. It holds a connection from that process's pool only for a round trip."""

    def __init__(self, address: RedisAddress, timeout: float = TIMEOUT) -> None:
        self.address = address
        self.timeout = timeout
        self.key = redis_key(address)
        self._has_selected = False
        self._borrower = Borrower(
            login=replace(address, database=0),
            database=address.database,
            create=lambda: RedisConnection(address, timeout),
            wait_seconds=TIMEOUT,
        )

    def run(self, commands: Sequence[Command]) -> list[Any]:
        return self.use(lambda connection: self.ask(connection, commands))

    def use(self, exchange: Callable[[RedisConnection], T]) -> T:
        try:
            with self.borrow() as connection:
                return exchange(connection)
        except StaleConnectionError:
            pass
        with self.borrow() as connection:
            return exchange(connection)

    def borrow(self) -> AbstractContextManager[RedisConnection]:
        pool = pool_of(self.key)
        return pool.borrow(self._borrower, pool.outage(self.timeout))

    def ask(self, connection: RedisConnection, commands: Sequence[Command]) -> list[Any]:
        return self.send(connection, commands)()

    def send(self, connection: RedisConnection, commands: Sequence[Command]) -> Callable[[], list[Any]]:
        """Returns the function that waits for the replies."""
        database, was_open, started = self.address.database, connection.is_reusable, time.monotonic()
        try:
            if not self._has_selected and database != connection.database:
                # Until SELECT has worked once, no command goes with it, to run on another database.
                connection.send(database, ())
                connection.receive(self.timeout)
            connection.send(database, commands)
        except (redis.RedisError, OSError) as error:
            self._note_failure(error, started, was_open=was_open)
            raise
        return partial(self._receive, connection, started, was_open=was_open)

    def retire_connections(self) -> None:
        pool_of(self.key).retire_connections()

    def close(self) -> None:
        pool_of(self.key).leave(self._borrower)

    def _receive(self, connection: RedisConnection, started: float, *, was_open: bool) -> list[Any]:
        self._has_selected = False
        try:
            replies = connection.receive(self.timeout)
        except (redis.RedisError, OSError) as error:
            self._note_failure(error, started, was_open=was_open)
            raise
        self._has_selected = True
        pool_of(self.key).outage(self.timeout).note_answer()
        return replies

    def _note_failure(self, error: Exception, started: float, *, was_open: bool) -> None:
        """Raises another error in its place if the server is out of reach, or the connection was stale."""
        pool = pool_of(self.key)
        outage = pool.outage(self.timeout)
        if isinstance(error, redis.TimeoutError):
            pool.retire_connections()
            raise outage.note_silence(no_answer_text(self.timeout), since=started) from None
        if was_open and type(error) is redis.ConnectionError:
            pool.retire_connections()
            raise StaleConnectionError(*error.args) from None
        if means_no_server(error.__context__) and not unreadable_tls_file(self.address.tls):
            raise outage.note_unreachable(explain(error, self.address)) from None
        if "max number of clients" in str(error):
            pool.back_off(SERVER)
        outage.note_answer()


class SeedNodes:
    """Servers that know where the data is. The one that last answered is asked first."""

    def __init__(self, addresses: Iterable[RedisAddress]) -> None:
        self._nodes: list[Node] = []
        self._timeouts: dict[str, str] = {}  # The error text for each node that timed out in the last `ask`.
        self.replace(addresses)

    def replace(self, addresses: Iterable[RedisAddress]) -> None:
        wanted = {address.server: address for address in addresses}
        kept = []
        for node in self._nodes:
            if wanted.pop(node.address.server, None):
                kept.append(node)
            else:
                node.close()
        self._nodes = kept + [Node(address, _SEED_TIMEOUT) for address in wanted.values()]

    def prefer(self, first: str | None, last: Container[str]) -> None:
        """Moves these `server` names to the front and to the back. The other nodes keep their order."""
        self._nodes.sort(key=lambda node: (node.address.server in last, node.address.server != first))

    def pop_timeout(self, server: str) -> str | None:
        """The error text if this node timed out in the last `ask`. It is returned only once."""
        return self._timeouts.pop(server, None)

    def ask(self, command: Command, failure: str) -> tuple[RedisAddress, Any]:
        """Returns the first reply that is not empty, with its node. Else the error starts with `failure`."""
        give_up_at, reasons = time.monotonic() + TIMEOUT - _SEED_TIMEOUT, {}
        self._timeouts, unreachable = {}, 0
        for _ in range(len(self._nodes)):
            node = self._nodes[0]
            try:
                reply = node.run([command])[0]
            except (redis.RedisError, OSError, SourceError) as error:
                reply = error.with_traceback(None)
            if reply and not isinstance(reply, Exception):
                return node.address, reply
            why = explain(reply, node.address) if reply else "it knows of none"
            reasons[node.address.server] = f"{node.address.server}: {why}"
            if isinstance(reply, NoAnswerError):
                self._timeouts[node.address.server] = why
            unreachable += isinstance(reply, UnreachableError)
            self._nodes.append(self._nodes.pop(0))
            if time.monotonic() > give_up_at:
                break
        kind = NoAnswerError if self._timeouts else UnreachableError
        message = f"{failure} ({'; '.join(sorted(reasons.values())[:3])})"
        raise kind(message) if unreachable == len(reasons) else SourceError(message)

    def close(self) -> None:
        for node in self._nodes:
            node.close()


def may_have_moved(error: BaseException) -> bool:
    """Whether a failover may be the cause, and finding out would not double a long wait."""
    return isinstance(error, redis.ConnectionError | UnreachableError) and not isinstance(
        error, NoAnswerError
    )


def explain(cause: BaseException, address: RedisAddress) -> str:
    if isinstance(cause, SourceError):
        return str(cause)
    text = failure_text(cause, address.password)
    if isinstance(cause, redis.AuthenticationError):
        return f"the user name or password was refused: {text}"
    return unreadable_tls_file(address.tls) or text
