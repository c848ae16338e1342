"""What a queue driver provides, and the table of drivers. Each is imported only when configured."""

from collections.abc import Collection
from typing import Protocol

from laravel_queue_exporter.model.readings import Census, Findings, LeaseReading, Look, Pace, QueueKey
from laravel_queue_exporter.model.settings import Connection, RedisAddress, SqlAddress


class QueueStore(Protocol):
    """One store of queues. `search`, `count` and `look` run at the same time, each on one thread."""

    def search(self) -> Findings:
        """Looks for what is not known yet: queues on Redis, reservations in a table."""

    def search_period(self, pace: Pace) -> float: ...

    def count(self, queues: Collection[QueueKey]) -> Census: ...

    def count_period(self, pace: Pace) -> float: ...

    def look(self, look: Look) -> LeaseReading:
        """Answers the lease watch. It has half a second."""

    def close(self) -> None: ...


def open_store(connection: Connection, prefixes: Collection[str]) -> QueueStore:
    """Connects to nothing until it is first read."""
    match connection.address:
        case RedisAddress() as address:
            from laravel_queue_exporter.backends.redis_queues import RedisQueues

            return RedisQueues(address, prefixes)
        case SqlAddress() as address:
            from laravel_queue_exporter.backends.database_queues import DatabaseQueues

            return DatabaseQueues(address, connection.table)
