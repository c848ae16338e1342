"""Decides which connection owns a queue.

Laravel does not store a queue's connection, so several connections on one store could each mean the same
queue. The first of these that applies decides:

1. The user's settings give the connection a worker for the queue.
2. The user's settings list the queue under the connection.
3. One of the app's workers takes jobs from the queue through the connection.
4. One of the app's classes sends jobs to the queue through the connection.
5. It is the connection's default queue.
6. A worker of the connection's other queues also takes jobs from it.
7. The connection is the first on the store.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from laravel_queue_exporter.model.facts import Fact, Known, Place, Unknown, value_of
from laravel_queue_exporter.model.names import DEFAULT_QUEUE
from laravel_queue_exporter.model.settings import Connection
from laravel_queue_exporter.model.workers import WorkerGroup

if TYPE_CHECKING:  # A run with no app folder need not load the facts.
    from laravel_queue_exporter.laravel.app_usage import AppUsage
    from laravel_queue_exporter.model.app_config import QueueConnection
    from laravel_queue_exporter.model.app_facts import AppFacts


class Candidate(NamedTuple):
    """A connection that may own a queue, and the places in the app's files that suggest it."""

    connection: str
    store: Hashable
    queue: str
    places: tuple[Place, ...] = ()


class QueueLists(NamedTuple):
    """The queues that the user, or the app's files, name for one connection."""

    connection: str
    store: Hashable
    queues: tuple[str, ...]
    workers: tuple[WorkerGroup, ...]


class _HasConnection(Protocol):
    @property
    def connection(self) -> Connection: ...


C = TypeVar("C", bound=_HasConnection)


def owners_in_settings(given: Sequence[QueueLists], from_app: Sequence[QueueLists]) -> list[Candidate]:
    """Rules 1 to 6. The queues in `from_app` are the result of `owners_in_app`."""
    ranked = (
        *((each, _served(each.workers)) for each in given),
        *((each, each.queues) for each in (*given, *from_app)),
        *((each, _served(each.workers)) for each in from_app),
    )
    return _first_for_each_queue(
        Candidate(each.connection, each.store, name) for each, names in ranked for name in names
    )


def owners_in_app(
    facts: "AppFacts", usage: "AppUsage", without_guess: Callable[[Fact[str]], Fact[str]]
) -> list[Candidate]:
    """Rules 3 to 5. `without_guess` makes a queue's name unknown if it is only a guess."""
    from laravel_queue_exporter.laravel.app_usage import store_of

    return _first_for_each_queue(
        Candidate(connection.name, store_of(connection), name.value, name.places or connection.places)
        for connection, written in _queues_in_app(facts, usage)
        if isinstance(name := without_guess(written), Known) and name.value
    )


def owner_of(queue: str, on_store: Sequence[C]) -> C:
    """The owner among the connections on one store: the one that rules 1 to 6 gave it to, else rule 7."""
    return next((each for each in on_store if queue in each.connection.queues), on_store[0])


def configured_queues(connection: Connection) -> tuple[str, ...]:
    """The queues that a connection is known to use, even if they never hold a job."""
    return (DEFAULT_QUEUE, *connection.queues, *_served(connection.workers))


def _first_for_each_queue(candidates: Iterable[Candidate]) -> list[Candidate]:
    owners: dict[tuple[Hashable, str], Candidate] = {}
    for candidate in candidates:
        owners.setdefault((candidate.store, candidate.queue), candidate)
    return list(owners.values())


def _served(workers: Iterable[WorkerGroup]) -> tuple[str, ...]:
    return tuple(queue for group in workers for queue in group.queues)


def _queues_in_app(facts: "AppFacts", usage: "AppUsage") -> Iterator[tuple["QueueConnection", Fact[str]]]:
    """Workers come first, because a worker's connection sets the lease wherever the job was sent."""
    # If two connections consume one queue, the shorter lease is the one that is breached.
    by_lease = sorted(usage.consumers, key=lambda one: value_of(one.connection.retry_after.seconds) or 0)
    for worker, connection in by_lease:
        for name in value_of(worker.queues) or ():
            yield connection, Known(name, (worker.place,))
    default = value_of(facts.config.default_connection)
    routes = dict.fromkeys(route for queued in facts.queued_classes for route in queued.routes)
    # A class that names its connection is better evidence than one that uses the default.
    for route in sorted(routes, key=lambda route: value_of(route.connection) is None):
        if isinstance(route.connection, Unknown) or isinstance(route.queue, Unknown):
            continue
        for connection in usage.pushed_to(route.connection.value or default or ""):
            if route.queue.value:
                yield connection, Known(route.queue.value, route.queue.places)
    for connection in usage.connections:
        yield connection, connection.queue
