"""Gives each queue that an app's files name to one connection."""

from collections import defaultdict
from collections.abc import Iterator

from laravel_queue_exporter.laravel.app_usage import AppUsage, StoredQueue, store_of
from laravel_queue_exporter.model.app_config import QueueConnection
from laravel_queue_exporter.model.app_facts import AppFacts
from laravel_queue_exporter.model.facts import Fact, Known, Place, Unknown, value_of
from laravel_queue_exporter.settings.app.guesses import Guesses


def queues_by_connection(
    facts: AppFacts, usage: AppUsage, guesses: Guesses
) -> dict[str, dict[str, tuple[Place, ...]]]:
    """Each connection's queues, with the places that make them its own."""
    taken: set[StoredQueue] = set()
    owned: dict[str, dict[str, tuple[Place, ...]]] = defaultdict(dict)
    for connection, name in _claims(facts, usage):
        if isinstance(known := guesses.written(name), Known) and known.value:
            queue = StoredQueue(store_of(connection), known.value)
            if queue not in taken:
                taken.add(queue)
                owned[connection.name][queue.name] = known.places or connection.places
    return owned


def _claims(facts: AppFacts, usage: AppUsage) -> Iterator[tuple[QueueConnection, Fact[str]]]:
    """The strongest first: a worker's connection sets the lease, wherever the job was sent."""
    # Of two connections that consume one queue, the shorter lease is the one that is breached.
    by_lease = sorted(usage.consumers, key=lambda one: value_of(one.connection.retry_after.seconds) or 0)
    for worker, connection in by_lease:
        for name in value_of(worker.queues) or ():
            yield connection, Known(name, (worker.place,))
    default = value_of(facts.config.default_connection)
    routes = dict.fromkeys(route for queued in facts.queued_classes for route in queued.routes)
    # A class that names its connection says more than one that leaves it to the default.
    for route in sorted(routes, key=lambda route: value_of(route.connection) is None):
        if isinstance(route.connection, Unknown) or isinstance(route.queue, Unknown):
            continue
        for connection in usage.pushed_to(route.connection.value or default or ""):
            if route.queue.value:
                yield connection, Known(route.queue.value, route.queue.places)
    for connection in usage.connections:
        yield connection, connection.queue
