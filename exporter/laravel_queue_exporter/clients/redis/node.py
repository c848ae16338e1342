"""A connection to one Redis process, and a list of seed nodes of which any one can answer."""

import time
from collections.abc import Container, Iterable, Sequence
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from laravel_queue_exporter.clients.error_text import failure_text
from laravel_queue_exporter.clients.tls_files import unreadable_tls_file
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.quantities import duration

Command = tuple[str | bytes | float, ...]

TIMEOUT = 4.0
# This is short, because another seed node can be asked instead.
_SEED_TIMEOUT = 1.5
# These errors are temporary. They are raised, because as replies they would count as refusals.
_OUTAGE_CODES = {"BUSY", "CLUSTERDOWN", "MASTERDOWN"}


class Node:
    """Connects when it is first used. A command that the server refuses gives its error as the reply."""

    def __init__(self, address: RedisAddress, timeout: float = TIMEOUT) -> None:
        self.address = address
        self.timeout = timeout
        self._connection = _connection(address, timeout)

    def run(self, commands: Sequence[Command]) -> list[Any]:
        self.send(commands)
        return self.receive(len(commands))

    def send(self, commands: Sequence[Command]) -> None:
        self._connection.send_packed_command(self._connection.pack_commands(commands))

    def receive(self, count: int) -> list[Any]:
        replies = []
        for _ in range(count):
            try:
                replies.append(self._connection.read_response())
            except redis.ResponseError as refusal:
                if refusal.status_code in _OUTAGE_CODES:
                    raise
                replies.append(refusal)
        return replies

    def close(self) -> None:
        self._connection.disconnect()


class SeedNodes:
    """Servers that know where the data is. The one that last answered is asked first."""

    def __init__(self, addresses: Iterable[RedisAddress]) -> None:
        self._nodes: list[Node] = []
        self._answered = False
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
        # The last to answer may only have closed an idle connection, so it gets a second attempt.
        attempts, self._answered = len(self._nodes) + self._answered, False
        self._timeouts = {}
        for _ in range(attempts):
            node = self._nodes[0]
            try:
                reply = node.run([command])[0]
            except (redis.RedisError, OSError) as error:
                reply = error
            if reply and not isinstance(reply, Exception):
                self._answered = True
                return node.address, reply
            why = explain(reply, node.address, _SEED_TIMEOUT) if reply else "it knows of none"
            reasons[node.address.server] = f"{node.address.server}: {why}"
            if isinstance(reply, redis.TimeoutError):
                self._timeouts[node.address.server] = why
            node.close()
            self._nodes.append(self._nodes.pop(0))
            if time.monotonic() > give_up_at:
                break
        raise SourceError(f"{failure} ({'; '.join(sorted(reasons.values())[:3])})")

    def close(self) -> None:
        for node in self._nodes:
            node.close()


def explain(cause: BaseException, address: RedisAddress, timeout: float = TIMEOUT) -> str:
    if isinstance(cause, redis.TimeoutError):
        return f"no answer within {duration(timeout, decimals=1 if timeout % 1 else 0)}"
    text = failure_text(cause, address.password)
    if isinstance(cause, redis.AuthenticationError):
        return f"the user name or password was refused: {text}"
    return unreadable_tls_file(address.tls) or text


def _connection(address: RedisAddress, timeout: float) -> Any:  # noqa: ANN401 - redis-py leaves it untyped
    options: dict[str, Any] = {
        "db": address.database,
        "username": address.username,
        "password": address.password,
        "socket_timeout": timeout,
        "socket_connect_timeout": timeout,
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
