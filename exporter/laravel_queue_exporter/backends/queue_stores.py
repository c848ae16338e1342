"""What a queue driver provides, and the table of drivers. Each is imported only when configured."""

from collections.abc import Callable, Collection
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple, Protocol, runtime_checkable

from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.readings import Census, Findings, LeaseReading, Look, Pace, QueueKey
from laravel_queue_exporter.model.settings import Connection, Driver


class QueueStore(Protocol):
    """One store of queues. `search`, `count` and `look` run at the same time, each on one thread."""

    def search(self) -> Findings:
        """Looks for what is not known yet: queues on Redis, reservations in a table."""

    def search_period(self, pace: Pace) -> float: ...

    def count(self, queues: Collection[QueueKey], /) -> Census: ...

    def count_period(self, pace: Pace) -> float: ...

    def look(self, look: Look, /) -> LeaseReading:
        """Answers the lease watch. It has half a second."""

    def close(self) -> None: ...


@runtime_checkable
class StampedByWorkers(Protocol):
    """A store in which the workers' clock, not its own, says when a job is due."""

    seconds_ahead: float  # Of that clock.


class _Row(NamedTuple):
    store: str  # Its class, in the module `<driver>_queues`.
    # What the class takes after the address, given the connection and the prefixes.
    arguments: Callable[[Connection, Collection[str]], tuple[object, ...]]
    library: str | None = None  # Installed by the extra with the driver's name.


_DRIVERS: dict[Driver, _Row] = {
    "redis": _Row("RedisQueues", lambda _, prefixes: (prefixes,)),
    "database": _Row("DatabaseQueues", lambda connection, _: (connection.table,)),
    "sqs": _Row("SqsQueues", lambda connection, _: (connection.queues,), "boto3"),
    "beanstalkd": _Row("BeanstalkdQueues", lambda *_: (), "greenstalk"),
}


def require_extra(connection: Connection) -> None:
    driver = connection.driver
    if (library := _DRIVERS[driver].library) and find_spec(library) is None:
        raise SettingsError(
            f"the connection {connection.name} needs the {driver} extra; "
            f"in the project's folder run: pip install '.[{driver}]'"
        )


def open_store(connection: Connection, prefixes: Collection[str]) -> QueueStore:
    """Connects to nothing until it is first read."""
    require_extra(connection)
    row = _DRIVERS[connection.driver]
    module = import_module(f"{__package__}.{connection.driver}_queues")
    store: QueueStore = getattr(module, row.store)(connection.address, *row.arguments(connection, prefixes))
    return store
