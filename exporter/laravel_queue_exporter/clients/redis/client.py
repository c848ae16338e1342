"""The client for a Redis server, a master behind Sentinel, or a cluster. Each thread needs its own."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import redis

from laravel_queue_exporter.clients.redis.cluster import Cluster, Layout
from laravel_queue_exporter.clients.redis.cluster_state import ClusterState
from laravel_queue_exporter.clients.redis.commands import Command
from laravel_queue_exporter.clients.redis.node import explain, may_have_moved
from laravel_queue_exporter.clients.redis.primary import ClusterNodeError, Primary, SentinelPrimary
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.readings import QueueKey

__all__ = [
    "PAYLOADS_PER_TRIP",
    "UNKNOWN_PAYLOAD_BYTES",
    "Command",
    "RedisClient",
    "queue_key",
    "seconds",
]

T = TypeVar("T")

# Redis holds a whole round trip's replies in memory until they are read.
_MAX_BYTES_PER_TRIP = 4_000_000
UNKNOWN_PAYLOAD_BYTES = 500_000
# A payload's size is a guess until it arrives. So a round trip asks for a few, or a small share of many.
PAYLOADS_PER_TRIP, _MIN_TRIPS = 4, 8


def queue_key(queue: QueueKey, suffix: str = "") -> str:
    return f"{queue.prefix}queues:{queue.name}{suffix}"


def seconds(time_reply: Sequence[bytes]) -> float:
    return int(time_reply[0]) + int(time_reply[1]) / 1e6


def _next_trip(waiting: deque[tuple[Command, int]], payloads: int) -> list[Command]:
    trip: list[Command] = []
    total = 0
    while waiting:
        command, size = waiting[0]
        if size and trip and (total + size > _MAX_BYTES_PER_TRIP or payloads <= 0):
            break
        trip.append(command)
        total, payloads = total + size, payloads - bool(size)
        waiting.popleft()
    return trip


def _bytes_in(reply: object) -> int:
    if isinstance(reply, list):
        return sum(map(_bytes_in, reply))
    return len(reply) if isinstance(reply, bytes) else 0


class RedisClient:
    """Sends commands in batches. A command that the server refuses gives its error as the reply.

    So that it works on a cluster, a command has one key, as its first argument, or is TIME or SCAN.
    """

    def __init__(self, address: RedisAddress, cluster_state: ClusterState | None = None) -> None:
        self._address = address
        self._cluster = cluster_state
        self._route: Primary | SentinelPrimary | Cluster
        if address.sentinel:
            self._route = SentinelPrimary(address, address.sentinel)
        else:
            self._route = Cluster(address, cluster_state) if address.cluster_seeds else Primary(address)
        self._has_answered = False
        self._window = 1  # The payloads per round trip. It grows while they turn out to be small.

    @property
    def clustered(self) -> bool:
        """Whether this is a cluster. It is certain only after a command has been answered."""
        return isinstance(self._route, Cluster)

    def run(self, commands: Sequence[Command]) -> list[Any]:
        return self._attempt(lambda: self._route.run(commands)) if commands else []

    def layout(self) -> Layout | None:
        """Returns a cluster's current primaries, or None for a single server."""
        if not self._has_answered and not self.clustered:
            self.run([("TIME",)])
        return self._attempt(self._route.read_layout) if isinstance(self._route, Cluster) else None

    def run_on(self, primary: str, commands: Sequence[Command]) -> list[Any]:
        """Runs commands with no key on one of the layout's primaries, or on the only server."""
        if isinstance(route := self._route, Cluster):
            return self._attempt(lambda: route.run_on(primary, commands))
        return self.run(commands)

    def fetch(self, commands: Sequence[tuple[Command, int]], *, measured: bool = False) -> Iterator[Any]:
        """Runs commands that move payloads, each given with its bytes, a few at a time.

        Unless they were `measured`, the bytes are a guess. A command of 0 bytes goes with the one before it.
        """
        max_window = max(PAYLOADS_PER_TRIP, sum(bool(size) for _, size in commands) // _MIN_TRIPS)
        self._window = min(self._window, PAYLOADS_PER_TRIP)
        waiting = deque(commands)
        while waiting:
            replies = self.run(_next_trip(waiting, len(commands) if measured else self._window))
            if not measured:
                self._window = (
                    1 if _bytes_in(replies) > _MAX_BYTES_PER_TRIP else min(2 * self._window, max_window)
                )
            yield from replies

    def now(self) -> float:
        return seconds(self.require(self.run([("TIME",)])[0]))

    def require(self, reply: Any) -> Any:  # noqa: ANN401 - replies are untyped
        if isinstance(reply, redis.ResponseError):
            raise self.error(reply)
        return reply

    def error(self, cause: BaseException) -> SourceError:
        return SourceError(explain(cause, self._address))

    def close(self) -> None:
        self._has_answered = False
        self._route.close()

    def _switch_to_cluster(self) -> None:
        self.close()
        self._route = Cluster(self._address, self._cluster)

    def _attempt(self, exchange: Callable[[], T]) -> T:
        if self._cluster and self._cluster.members and not self.clustered:
            self._switch_to_cluster()  # Another client found that out, and the URL's node may be gone.
        try:
            result = exchange()
        except ClusterNodeError:
            self._switch_to_cluster()
            return self._attempt(exchange)
        except (redis.RedisError, OSError, SourceError) as error:
            # A failover is not an outage, so the route is worked out again.
            should_retry = self._has_answered and may_have_moved(error)
            self._has_answered = False
            self._route.reset()
            if should_retry:
                return self._attempt(exchange)
            if isinstance(error, SourceError):
                raise
            raise self.error(error) from None
        self._has_answered = True
        return result
