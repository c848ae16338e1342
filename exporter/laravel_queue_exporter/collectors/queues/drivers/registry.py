"""What a queue driver provides, and the table of drivers. Each is imported only when configured."""

from collections.abc import Callable, Collection, Mapping
from importlib import import_module
from typing import NamedTuple, Protocol

from laravel_queue_exporter.model.drivers import Driver
from laravel_queue_exporter.model.readings import (
    Bookmark,
    DiscoveryResult,
    LeaseCheck,
    LeaseReading,
    Pace,
    QueueCounts,
    QueueKey,
)
from laravel_queue_exporter.model.settings import Connection


class QueueDriver(Protocol):
    """One store of queues. `discover`, `count` and `check_leases` run at once, each on its own thread."""

    def discover(self) -> DiscoveryResult:
        """Looks for what is not known yet: queues on Redis, reservations in a table."""

    def discovery_period(self, pace: Pace) -> float: ...

    def count(self, queues: Mapping[QueueKey, Bookmark | None], seconds_ahead: float = 0, /) -> QueueCounts:
        """Counts jobs. The workers' clock decides when one is due, and the store's is `seconds_ahead`."""

    def count_period(self, pace: Pace) -> float: ...

    def check_leases(self, check: LeaseCheck, /) -> LeaseReading:
        """Lists the leases that the check asks for. It must return within half a second."""

    def close(self) -> None: ...


class _DriverEntry(NamedTuple):
    module: str
    class_name: str
    # This builds the arguments that follow the address, from the connection and the prefixes.
    arguments: Callable[[Connection, Collection[str]], tuple[object, ...]]


_DRIVERS: dict[Driver, _DriverEntry] = {
    "redis": _DriverEntry("redis.driver", "RedisQueues", lambda _, prefixes: (prefixes,)),
    "database": _DriverEntry("database.driver", "DatabaseQueues", lambda connection, _: (connection.table,)),
    "sqs": _DriverEntry("sqs", "SqsQueues", lambda connection, _: (connection.queues,)),
    "beanstalkd": _DriverEntry("beanstalkd.driver", "BeanstalkdQueues", lambda *_: ()),
}


def open_store(connection: Connection, prefixes: Collection[str]) -> QueueDriver:
    """Creates the connection's driver, which connects only when it is first read."""
    entry = _DRIVERS[connection.driver]
    module = import_module(f"{__package__}.{entry.module}")
    store: QueueDriver = getattr(module, entry.class_name)(
        connection.address, *entry.arguments(connection, prefixes)
    )
    return store
