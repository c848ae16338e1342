"""One connection to Redis, used by one thread."""

from collections.abc import Iterator, Sequence
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from laravel_queue_exporter.backends.failure_text import failure_text
from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.readings import QueueKey
from laravel_queue_exporter.model.settings import RedisAddress

Command = tuple[str | bytes | float, ...]

_TIMEOUT = 4.0
# Redis holds a whole round trip's replies in memory until they are read.
_BYTES_A_TRIP = 4_000_000
UNKNOWN_PAYLOAD_BYTES = 500_000


def queue_key(queue: QueueKey, suffix: str = "") -> str:
    return f"{queue.prefix}queues:{queue.name}{suffix}"


def seconds(time_reply: Sequence[bytes]) -> float:
    return int(time_reply[0]) + int(time_reply[1]) / 1e6


class RedisLink:
    """Sends commands in batches. A command that the server refuses gives its error as the reply."""

    def __init__(self, address: RedisAddress) -> None:
        self._address = address
        self._connection = _connection(address)
        self._used = False

    def run(self, commands: Sequence[Command]) -> list[Any]:
        try:
            try:
                return self._exchange(commands)
            except redis.ConnectionError:
                # Servers and proxies close idle connections; that is not an outage.
                if not self._used:
                    raise
                self.close()
                return self._exchange(commands)
        except (redis.RedisError, OSError) as error:
            self.close()
            raise self.error(error) from None

    def fetch(self, commands: Sequence[tuple[Command, int]]) -> Iterator[Any]:
        """Runs commands that move payloads, each given with its likely bytes, a few at a time."""
        batch: list[Command] = []
        total = 0
        for command, size in commands:
            if batch and total + size > _BYTES_A_TRIP:
                yield from self.run(batch)
                batch, total = [], 0
            batch.append(command)
            total += size
        if batch:
            yield from self.run(batch)

    def now(self) -> float:
        return seconds(self.require(self.run([("TIME",)])[0]))

    def require(self, reply: Any) -> Any:  # noqa: ANN401 - replies are untyped
        if isinstance(reply, redis.ResponseError):
            raise self.error(reply)
        return reply

    def error(self, cause: BaseException) -> SourceError:
        text = failure_text(cause, self._address.password)
        if isinstance(cause, redis.AuthenticationError):
            text = f"the user name or password was refused: {text}"
        elif isinstance(cause, redis.TimeoutError):
            text = f"no answer within {_TIMEOUT:.0f} s"
        return SourceError(text)

    def close(self) -> None:
        self._used = False
        self._connection.disconnect()

    def _exchange(self, commands: Sequence[Command]) -> list[Any]:
        if not commands:
            return []
        connection = self._connection
        connection.send_packed_command(connection.pack_commands(commands))
        replies = []
        for _ in commands:
            try:
                replies.append(connection.read_response())
            except redis.ResponseError as refusal:
                replies.append(refusal)
        self._used = True
        return replies


def _connection(address: RedisAddress) -> Any:  # noqa: ANN401 - redis-py leaves connections untyped
    options: dict[str, Any] = {
        "db": address.database,
        "username": address.username,
        "password": address.password,
        "socket_timeout": _TIMEOUT,
        "socket_connect_timeout": _TIMEOUT,
        "retry": Retry(NoBackoff(), 0),
        "protocol": 2,
        "driver_info": None,  # CLIENT SETINFO would raise the server's error count.
    }
    kind: Any = redis.Connection
    if address.socket:
        kind = redis.UnixDomainSocketConnection
        options["path"] = address.socket
    else:
        options |= {"host": address.host, "port": address.port}
    if tls := address.tls:
        kind = redis.SSLConnection
        options |= {
            "ssl_cert_reqs": "required" if tls.verify else "none",
            "ssl_check_hostname": tls.verify and tls.check_hostname,
            "ssl_ca_certs": tls.ca_file,
            "ssl_certfile": tls.cert_file,
            "ssl_keyfile": tls.key_file,
        }
    return kind(**options)
