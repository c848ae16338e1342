"""An app's facts, with each job class traced to the workers and connections that can take it."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from laravel_queue_exporter.audit.violation import place_of
from laravel_queue_exporter.laravel.app_usage import AppUsage, Consumer, StoredQueue, store_of
from laravel_queue_exporter.model.app_config import CacheStore, QueueConnection
from laravel_queue_exporter.model.app_facts import AppFacts
from laravel_queue_exporter.model.app_jobs import QueuedClass, Route
from laravel_queue_exporter.model.app_workers import Deployment, Worker
from laravel_queue_exporter.model.facts import Known, Unknown, value_of
from laravel_queue_exporter.model.findings import Gap, Location

DRIVERS_WITH_RETRY_AFTER = frozenset({"redis", "database", "beanstalkd"})
# Every app defines these connections, so a definition does not show that one is used.
_DEFAULT_CONNECTIONS = frozenset({"database", "beanstalkd", "sqs", "redis"})


def lease_of(connection: QueueConnection) -> int | None:
    """The connection's `retry_after`, if it is known and usable."""
    lease = value_of(connection.retry_after.seconds)
    has_lease = value_of(connection.driver) in DRIVERS_WITH_RETRY_AFTER
    return lease if has_lease and lease and lease > 0 else None


class JobConsumer(NamedTuple):
    """The worker that takes a job, if it is known, and the connection that sets the job's lease."""

    worker: Worker | None
    connection: QueueConnection


class Dispatch(NamedTuple):
    """One way that a class is dispatched. If `certain` is false, it is unknown which consumer gets it."""

    job: QueuedClass
    consumers: tuple[JobConsumer, ...]
    certain: bool


class AuditedApp:
    """The input of every check."""

    def __init__(self, facts: AppFacts) -> None:
        self.facts = facts
        self.config = facts.config
        self.usage = AppUsage(facts)

    @cached_property
    def dispatches(self) -> list[Dispatch]:
        """Every dispatch that stores a job. A class that only runs on `sync` has none."""
        routes = {route for job in self.facts.queued_classes for route in job.routes}
        traced = {route: list(self._trace(route)) for route in routes}
        return [
            Dispatch(job, consumers, certain)
            for job in self.facts.queued_classes
            for route in job.routes
            for consumers, certain in traced[route]
            if consumers
        ]

    @cached_property
    def stored_jobs(self) -> list[QueuedClass]:
        return list({one.job.name: one.job for one in self.dispatches}.values())

    @cached_property
    def deployments(self) -> dict[Deployment, list[Worker]]:
        """The workers that run side by side in each deployment."""
        workers = self.facts.workers
        found = sorted({worker.launch.deployment for worker in workers})
        separate = [one for one in found if not one.started_by_the_app] or found[:1]
        return {
            deployment: [
                worker
                for worker in workers
                if worker.launch.deployment == deployment or worker.launch.deployment.started_by_the_app
            ]
            for deployment in separate
        }

    @cached_property
    def default_cache(self) -> CacheStore | Unknown:
        name, stores = self.config.default_cache_store, self.config.cache_stores
        if isinstance(name, Unknown):
            return name
        if isinstance(stores, Unknown):
            return stores
        return stores.value.get(name.value) or Unknown("the default cache store is not defined", name.places)

    def destinations(self, route: Route) -> Iterator[tuple[QueueConnection, str | None]]:
        """Each connection and queue that a route is known to push to. None is an unknown queue."""
        name = self._connection_name(route)
        for connection in self.usage.pushed_to(name) if name else ():
            chooses_queue = isinstance(route.queue, Unknown) or bool(route.queue.value)
            yield connection, value_of(route.queue if chooses_queue else connection.queue)

    def find_failures(
        self, what: str, fails: Callable[[QueuedClass, JobConsumer], bool]
    ) -> tuple[list[tuple[QueuedClass, JobConsumer]], list[Gap]]:
        """The jobs and consumers that fail a test, and a gap where the result depends on an unknown route."""
        pairs: list[tuple[QueuedClass, JobConsumer]] = []
        gaps = []
        for job, consumers, certain in self.dispatches:
            failed = [consumer for consumer in consumers if fails(job, consumer)]
            if certain:
                pairs += ((job, consumer) for consumer in failed)
            elif len(failed) == len(consumers):
                pairs.append((job, max(failed, key=_time_allowed)))
            elif failed:
                names = ", ".join(sorted({_differing_name(consumer, consumers) for consumer in failed}))
                why = f"the files do not show which worker takes these jobs. The check would fail on {names}"
                gaps.append(Gap(what, why, (Location(place_of(job.timeout, job.place), job.name),)))
        return pairs, gaps

    def _connection_name(self, route: Route) -> str | None:
        if isinstance(route.connection, Unknown):
            return None
        return route.connection.value or value_of(self.config.default_connection)

    def _trace(self, route: Route) -> Iterator[tuple[tuple[JobConsumer, ...], bool]]:
        if self._connection_name(route) is None:
            queue = value_of(route.queue)
            candidates = [*self.usage.connections, *self._custom_connections]
            possible = (consumer for one in candidates for consumer in self._consumers_of(one, queue)[0])
            yield tuple(possible), False
        for connection, queue in self.destinations(route):
            yield self._consumers_of(connection, queue)

    def _consumers_of(
        self, connection: QueueConnection, queue: str | None
    ) -> tuple[tuple[JobConsumer, ...], bool]:
        store = store_of(connection)
        if queue and (consumers := self.usage.consumers_by_queue.get(StoredQueue(store, queue))):
            return tuple(JobConsumer(*consumer) for consumer in consumers), True
        possible = [
            consumer
            for consumer in self.usage.consumers
            if store_of(consumer.connection) == store and _may_consume(consumer, queue)
        ]
        if possible:
            return tuple(JobConsumer(*consumer) for consumer in possible), False
        # No worker was found, so the job may be taken on another connection that was made for this queue.
        # If a worker's connection is unknown, it may be taken on any connection to the same store.
        any_may_pop = queue is None or any(isinstance(one.connection, Unknown) for one in self.facts.workers)
        alternatives = [
            other
            for other in self._custom_connections
            if other is not connection
            and store_of(other) == store
            and (any_may_pop or value_of(other.queue) == queue != value_of(connection.queue))
        ]
        return tuple(JobConsumer(None, one) for one in (connection, *alternatives)), not alternatives

    @cached_property
    def _custom_connections(self) -> list[QueueConnection]:
        return [
            connection
            for name, connection in self.usage.defined.items()
            if name not in _DEFAULT_CONNECTIONS and value_of(connection.driver) in DRIVERS_WITH_RETRY_AFTER
        ]


def _may_consume(consumer: Consumer, queue: str | None) -> bool:
    return queue is None or not isinstance(consumer.worker.queues, Known)


def _time_allowed(consumer: JobConsumer) -> tuple[float, float]:
    worker_timeout = consumer.worker and value_of(consumer.worker.timeout)
    return lease_of(consumer.connection) or math.inf, worker_timeout or 0


def _differing_name(consumer: JobConsumer, among: tuple[JobConsumer, ...]) -> str:
    if consumer.worker and all(other.connection is consumer.connection for other in among):
        return f"worker {consumer.worker.name}"
    return f"connection {consumer.connection.name}"
