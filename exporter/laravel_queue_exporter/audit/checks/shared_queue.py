"""One queue that is used by connections with different `retry_after` values."""

from laravel_queue_exporter.audit.audited_app import AuditedApp, lease_of
from laravel_queue_exporter.audit.violation import (
    CheckResults,
    Violation,
    deployment_title,
    place_of,
    seconds,
)
from laravel_queue_exporter.laravel.app_usage import StoredQueue, store_of
from laravel_queue_exporter.model.app_config import QueueConnection
from laravel_queue_exporter.model.app_jobs import DEFAULT_ROUTE
from laravel_queue_exporter.model.findings import Gap, Location


def queue_lease_conflict(app: AuditedApp) -> CheckResults:
    for deployment, workers in app.deployments.items():
        for queue, everywhere in app.usage.consumers_by_queue.items():
            leased = [
                (lease, consumer)
                for consumer in everywhere
                if consumer.worker in workers and (lease := lease_of(consumer.connection))
            ]
            if len({lease for lease, _ in leased}) <= 1:
                continue
            leased.sort(key=lambda pair: pair[0])
            (shortest, short), (longest, long) = leased[0], leased[-1]
            for lease, (worker, connection) in leased:
                yield Violation(
                    cause=f"queue {queue.name}, {deployment_title(deployment)}",
                    at=Location(
                        worker.place, worker.name, f"{connection.name}, retry_after {seconds(lease)}"
                    ),
                    message=f"Queue {queue.name} is consumed on connection {short.connection.name} with "
                    f"retry_after {seconds(shortest)} and on {long.connection.name} with "
                    f"{seconds(longest)}. Storage does not record a job's connection, so any job there can "
                    "get the shorter lease.",
                    fix=f"Give {long.connection.name} its own queue name, in its config and its workers.",
                    numbers={"retry_after": shortest, "other_retry_after": longest},
                )
    yield from _shared_with_no_known_worker(app)


def _shared_with_no_known_worker(app: AuditedApp) -> CheckResults:
    senders: dict[StoredQueue, dict[str, QueueConnection]] = {}
    for route in dict.fromkeys([DEFAULT_ROUTE, *(route for job in app.stored_jobs for route in job.routes)]):
        for connection, name in app.destinations(route):
            if name and lease_of(connection):
                senders.setdefault(StoredQueue(store_of(connection), name), {})[connection.name] = connection
    for queue, connections in senders.items():
        if queue not in app.usage.consumers_by_queue and len(set(map(lease_of, connections.values()))) > 1:
            why = "these connections share the queue, and the one that a worker uses sets the lease"
            locations = tuple(
                Location(place_of(one.retry_after.seconds, one), name, f"retry_after {lease_of(one)}s")
                for name, one in connections.items()
            )
            yield Gap(f"the lease of queue {queue.name}", why, locations)
