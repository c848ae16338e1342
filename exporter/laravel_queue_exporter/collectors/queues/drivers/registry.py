"""What a queue driver provides, and the table of drivers. Each is imported only when configured."""

from collections.abc import Callable, Collection
from importlib import import_module
from typing import NamedTuple, Protocol

from laravel_queue_exporter.model.drivers import Driver
from laravel_queue_exporter.model.readings import (
    DiscoveryResult,
    LeaseCheck,
    LeaseReading,
    Pace,
    QueueCounts,
    QueueKey,
)
from laravel_queue_exporter.model.settings import Connection


class QueueDriver(Protocol):
    """One store of queues. `search`, `count` and `look` run at the same time, each on one thread."""

    def discover(self) -> DiscoveryResult:
        """Looks for what is not known yet: queues on Redis, reservations in a table."""

    def discovery_period(self, pace: Pace) -> float: ...

    def count(self, queues: Collection[QueueKey], seconds_ahead: float = 0, /) -> QueueCounts:
        """Where the workers' clock says when a job is due, the store's is `seconds_ahead` of it."""

    def count_period(self, pace: Pace) -> float: ...

    def check_leases(self, look: LeaseCheck, /) -> LeaseReading:
        """Answers the lease watch. It has half a second."""

    def close(self) -> None: ...


class _Row(NamedTuple):
    module: str
    class_name: str
    # What the class takes after the address, given the connection and the prefixes.
    arguments: Callable[[Connection, Collection[str]], tuple[object, ...]]


_DRIVERS: dict[Driver, _Row] = {
    "redis": _Row("redis.driver", "RedisQueues", lambda _, prefixes: (prefixes,)),
    "database": _Row("database.driver", "DatabaseQueues", lambda connection, _: (connection.table,)),
    "sqs": _Row("sqs", "SqsQueues", lambda connection, _: (connection.queues,)),
    "beanstalkd": _Row("beanstalkd.driver", "BeanstalkdQueues", lambda *_: ()),
}


def open_store(connection: Connection, prefixes: Collection[str]) -> QueueDriver:
    """Connects to nothing until it is first read."""
    row = _DRIVERS[connection.driver]
    module = import_module(f"{__package__}.{row.module}")
    store: QueueDriver = getattr(module, row.class_name)(
        connection.address, *row.arguments(connection, prefixes)
    )
    return store
