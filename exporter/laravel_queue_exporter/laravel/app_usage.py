"""Which connections an app really uses, and which of its workers consume each queue."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from laravel_queue_exporter.model.app_config import QueueConnection, RedisStore, SqlTable
from laravel_queue_exporter.model.app_facts import AppFacts
from laravel_queue_exporter.model.app_workers import Worker
from laravel_queue_exporter.model.facts import Known, value_of

_DRIVERS_WITHOUT_STORAGE = frozenset({"sync", "deferred", "background", "null", "failover"})

StoreId = tuple[object, ...]


class StoredQueue(NamedTuple):
    """A queue in a store. It has no connection name, so two connections can share one queue."""

    store: StoreId
    name: str


class Consumer(NamedTuple):
    """A worker and the connection that it pops from, which sets the lease."""

    worker: Worker
    connection: QueueConnection


def why_unenforced(worker: Worker) -> Literal["queue:listen", "--once", "no pcntl"] | None:
    """The known reason why a worker cannot stop a job at its timeout, if there is one."""
    if worker.command == "queue:listen":
        return "queue:listen"
    if value_of(worker.once):
        return "--once"
    pcntl = worker.launch.has_pcntl
    return "no pcntl" if pcntl is not None and value_of(pcntl) is False else None


def store_of(connection: QueueConnection) -> StoreId:
    """A key that is equal for connections that are known to keep their jobs in the same place.

    If the address is unknown, the name of the Redis or database connection stands in for it. A connection
    with any other driver is taken to have a store of its own.
    """
    match connection.store:
        case RedisStore(full_address=Known(address), prefix=Known(prefix)):
            return (address.store_identity(), prefix)
        case RedisStore(name=Known(name)):
            return ("redis", name)
        case SqlTable(full_address=Known(database), table=Known(table)):
            return (database.store_identity(table),)
        case SqlTable(connection=Known(name), table=Known(table)):
            return ("database", name, table)
        case _:
            return ("connection", connection.name)


class AppUsage:
    """The connections that an app uses. Laravel's default config also defines many that it does not use."""

    def __init__(self, facts: AppFacts) -> None:
        self.defined: Mapping[str, QueueConnection] = value_of(facts.config.connections) or {}
        routes = (route for queued in facts.queued_classes for route in queued.routes)
        mentions = [
            facts.config.default_connection,
            *(worker.connection for worker in facts.workers),
            *(route.connection for route in routes),
        ]
        # The default comes first. This includes failover connections, their members, and undefined names.
        self.names_in_use = tuple(self._reached(filter(None, map(value_of, mentions))))
        # The connections that store jobs, or whose driver is unknown.
        self.connections = tuple(self._storing(self.names_in_use))
        # The workers whose connection is known and stores jobs.
        self.consumers = tuple(
            Consumer(worker, connection)
            for worker in facts.workers
            if (connection := self._popped_by(worker))
        )
        self.consumers_by_queue: dict[StoredQueue, list[Consumer]] = {}
        for consumer in self.consumers:
            for name in dict.fromkeys(value_of(consumer.worker.queues) or ()):
                queue = StoredQueue(store_of(consumer.connection), name)
                self.consumers_by_queue.setdefault(queue, []).append(consumer)

    def pushed_to(self, name: str) -> list[QueueConnection]:
        """The connections that can store a job sent to `name`: that one, or its failover members."""
        return list(self._storing(self._reached([name])))

    def _popped_by(self, worker: Worker) -> QueueConnection | None:
        """A failover connection pops from its first member only."""
        name = value_of(worker.connection)
        reached = self._reached([name] if name else [])
        first = next((name for name in reached if not self._members(name)), None)
        return next(self._storing([first] if first else []), None)

    def _reached(self, names: Iterable[str]) -> list[str]:
        reached: dict[str, None] = {}
        waiting = list(names)[::-1]
        while waiting:
            if (name := waiting.pop()) not in reached:
                reached[name] = None
                waiting.extend(reversed(self._members(name)))
        return list(reached)

    def _members(self, name: str) -> tuple[str, ...]:
        return (value_of(self.defined[name].failover) or ()) if name in self.defined else ()

    def _storing(self, names: Iterable[str]) -> Iterator[QueueConnection]:
        for name in names:
            if name in self.defined and value_of(self.defined[name].driver) not in _DRIVERS_WITHOUT_STORAGE:
                yield self.defined[name]
