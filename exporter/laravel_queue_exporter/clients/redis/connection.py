"""One pooled connection to a Redis process. It serves every database of one user."""

import socket
from collections.abc import Sequence
from typing import Any

import hiredis
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from laravel_queue_exporter.clients.redis.commands import Command
from laravel_queue_exporter.clients.redis.role_check import RoleCheck
from laravel_queue_exporter.clients.tls_contexts import tls_context
from laravel_queue_exporter.model.addresses import RedisAddress, Tls

# These errors are temporary. They are raised, because as replies they would count as refusals.
_OUTAGE_CODES = {"BUSY", "CLUSTERDOWN", "MASTERDOWN"}


class RedisConnection:
    """Connects when it is first used. A command that the server refuses gives its error as the reply."""

    def __init__(self, address: RedisAddress, timeout: float) -> None:
        self.database = 0
        self.role = RoleCheck()
        self._driver = _driver(address, timeout)
        self._timeout = timeout
        self._selecting: int | None = None
        self._unread = 0
        self._has_answered = False

    @property
    def is_reusable(self) -> bool:
        return self._has_answered and not self._unread

    def send(self, database: int, commands: Sequence[Command]) -> None:
        if database != self.database:
            self._selecting, commands = database, [("SELECT", database), *commands]
        self._unread = len(commands)
        self.role.note_sent(len(commands))
        # redis-py's own packer wraps this in so much Python that it took a third of a count's time.
        packed = b"".join(map(hiredis.pack_command, commands))  # type: ignore[arg-type]
        self._driver.send_packed_command([packed])

    def receive(self, timeout: float) -> list[Any]:
        """Raises if the database could not be selected, since the replies are then of another one."""
        options = {} if timeout == self._timeout else {"timeout": timeout}
        replies = [self._reply(options) for _ in range(self._unread)]
        self._unread, self._has_answered = 0, True
        database, self._selecting = self._selecting, None
        if database is not None:
            if isinstance(selected := replies.pop(0), Exception):
                raise selected
            self.database = database
        return replies

    def close(self) -> None:
        self._has_answered = False
        self._driver.disconnect()

    def _reply(self, options: dict[str, float]) -> object:
        try:
            return self._driver.read_response(**options)
        except redis.ResponseError as refusal:
            if refusal.status_code in _OUTAGE_CODES:
                raise
            return refusal


class _TlsDriver(redis.Connection):
    """redis-py keeps a TLS context only while a connection uses it, so each failed attempt builds one."""

    def __init__(self, tls: Tls, **options: Any) -> None:  # noqa: ANN401 - redis-py's own options
        super().__init__(**options)  # type: ignore[no-untyped-call]
        self._tls = tls

    def _connect(self) -> socket.socket:
        context = tls_context(self._tls, always_trusts_system=True)
        with super()._connect() as plain:  # type: ignore[no-untyped-call]
            return context.wrap_socket(plain, server_hostname=self.host)


def _driver(address: RedisAddress, timeout: float) -> Any:  # noqa: ANN401 - redis-py leaves it untyped
    options: dict[str, Any] = {
        "username": address.username,
        "password": address.password,
        "socket_timeout": timeout,
        "socket_connect_timeout": timeout,
        "retry": Retry(NoBackoff(), 0),
        "protocol": 2,
        "driver_info": None,  # CLIENT SETINFO would raise the server's error count.
    }
    options |= {"path": address.socket} if address.socket else {"host": address.host, "port": address.port}
    plain: Any = redis.UnixDomainSocketConnection if address.socket else redis.Connection
    return _TlsDriver(address.tls, **options) if address.tls else plain(**options)
