"""An app's facts, with each job class traced to the workers and leases that it can meet."""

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
# Every app has these, so that one is defined says nothing of its use.
_DEFAULT_CONNECTIONS = frozenset({"database", "beanstalkd", "sqs", "redis"})


def lease_of(connection: QueueConnection) -> int | None:
    """The connection's `retry_after`, if it is known and usable."""
    lease = value_of(connection.retry_after.seconds)
    has_lease = value_of(connection.driver) in DRIVERS_WITH_RETRY_AFTER
    return lease if has_lease and lease and lease > 0 else None


class Taker(NamedTuple):
    """Who takes a job: a worker, if one is known, and the connection whose lease it gets."""

    worker: Worker | None
    connection: QueueConnection


class Run(NamedTuple):
    """One way that a class is dispatched. If it is not certain, only some of the takers get it."""

    job: QueuedClass
    takers: tuple[Taker, ...]
    certain: bool


class AuditedApp:
    """What the checks read."""

    def __init__(self, facts: AppFacts) -> None:
        self.facts = facts
        self.config = facts.config
        self.usage = AppUsage(facts)

    @cached_property
    def runs(self) -> list[Run]:
        """A class that only ever runs on `sync` has none."""
        routes = {route for job in self.facts.queued_classes for route in job.routes}
        traced = {route: list(self._trace(route)) for route in routes}
        return [
            Run(job, takers, certain)
            for job in self.facts.queued_classes
            for route in job.routes
            for takers, certain in traced[route]
            if takers
        ]

    @cached_property
    def stored_jobs(self) -> list[QueuedClass]:
        return list({run.job.name: run.job for run in self.runs}.values())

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
        """Each connection and queue that a route is known to push to. None is a queue that is unknown."""
        name = self._connection_name(route)
        for connection in self.usage.pushed_to(name) if name else ():
            chooses_queue = isinstance(route.queue, Unknown) or bool(route.queue.value)
            yield connection, value_of(route.queue if chooses_queue else connection.queue)

    def failing(
        self, what: str, fails: Callable[[QueuedClass, Taker], bool]
    ) -> tuple[list[tuple[QueuedClass, Taker]], list[Gap]]:
        """The pairs that fail a test, and a gap for each class whose answer hangs on an unknown route."""
        pairs: list[tuple[QueuedClass, Taker]] = []
        gaps = []
        for job, takers, certain in self.runs:
            failed = [taker for taker in takers if fails(job, taker)]
            if certain:
                pairs += ((job, taker) for taker in failed)
            elif len(failed) == len(takers):
                pairs.append((job, max(failed, key=_leniency)))
            elif failed:
                names = ", ".join(sorted({_differing_name(taker, takers) for taker in failed}))
                why = f"the files do not show who takes these jobs, and the check would fail on {names}"
                gaps.append(Gap(what, why, (Location(place_of(job.timeout, job.place), job.name),)))
        return pairs, gaps

    def _connection_name(self, route: Route) -> str | None:
        if isinstance(route.connection, Unknown):
            return None
        return route.connection.value or value_of(self.config.default_connection)

    def _trace(self, route: Route) -> Iterator[tuple[tuple[Taker, ...], bool]]:
        if self._connection_name(route) is None:
            queue = value_of(route.queue)
            candidates = [*self.usage.connections, *self._own_connections]
            yield tuple(taker for one in candidates for taker in self._takers(one, queue)[0]), False
        for connection, queue in self.destinations(route):
            yield self._takers(connection, queue)

    def _takers(self, connection: QueueConnection, queue: str | None) -> tuple[tuple[Taker, ...], bool]:
        store = store_of(connection)
        if queue and (consumers := self.usage.consumers_by_queue.get(StoredQueue(store, queue))):
            return tuple(Taker(*consumer) for consumer in consumers), True
        possible = [
            consumer
            for consumer in self.usage.consumers
            if store_of(consumer.connection) == store and _may_consume(consumer, queue)
        ]
        if possible:
            return tuple(Taker(*consumer) for consumer in possible), False
        # With no worker in sight, a connection that was made for this queue may well be the one that pops.
        # So may any on the same store, if a worker's connection is unknown.
        any_may_pop = queue is None or any(isinstance(one.connection, Unknown) for one in self.facts.workers)
        rivals = [
            other
            for other in self._own_connections
            if other is not connection
            and store_of(other) == store
            and (any_may_pop or value_of(other.queue) == queue != value_of(connection.queue))
        ]
        return tuple(Taker(None, one) for one in (connection, *rivals)), not rivals

    @cached_property
    def _own_connections(self) -> list[QueueConnection]:
        return [
            connection
            for name, connection in self.usage.defined.items()
            if name not in _DEFAULT_CONNECTIONS and value_of(connection.driver) in DRIVERS_WITH_RETRY_AFTER
        ]


def _may_consume(consumer: Consumer, queue: str | None) -> bool:
    return queue is None or not isinstance(consumer.worker.queues, Known)


def _leniency(taker: Taker) -> tuple[float, float]:
    return lease_of(taker.connection) or math.inf, (taker.worker and value_of(taker.worker.timeout)) or 0


def _differing_name(taker: Taker, among: tuple[Taker, ...]) -> str:
    if taker.worker and all(other.connection is taker.connection for other in among):
        return f"worker {taker.worker.name}"
    return f"connection {taker.connection.name}"
