"""A queue that jobs are sent to and that no worker takes from."""

from laravel_queue_exporter.audit.audited_app import AuditedApp
from laravel_queue_exporter.audit.checks.horizon_setup import unserved_default_connection
from laravel_queue_exporter.audit.violation import CheckResults, Violation, deployment_title, place_of
from laravel_queue_exporter.laravel.app_usage import store_of
from laravel_queue_exporter.model.app_config import QueueConnection
from laravel_queue_exporter.model.app_workers import Worker
from laravel_queue_exporter.model.facts import Unknown, value_of
from laravel_queue_exporter.model.findings import Location


def queue_without_worker(app: AuditedApp) -> CheckResults:
    reported_elsewhere = unserved_default_connection(app)
    sent = [
        (Location(place_of(route.queue, route.connection, job.place), job.name), connection, queue)
        for job in app.stored_jobs
        for route in job.routes
        for connection, queue in app.destinations(route)
        if queue and connection is not reported_elsewhere
    ]
    for deployment, workers in app.deployments.items():
        # A worker that is ignored or has an unknown connection may take from any queue. It is listed as not
        # evaluated.
        if app.facts.ignored_workers or any(isinstance(one.connection, Unknown) for one in workers):
            continue
        served = {
            connection.name: _queues_served(app, workers, connection) for connection in app.usage.connections
        }
        for at, connection, queue in sent:
            queues = served[connection.name]
            if queues is not None and queue not in queues:
                others = ", ".join(sorted(queues)) or "none"
                yield Violation(
                    cause=f"queue {queue}, connection {connection.name}, {deployment_title(deployment)}",
                    at=at,
                    message=f"{at.subject} is sent to queue {queue} on connection {connection.name}. No "
                    f"worker of {deployment_title(deployment)} takes jobs from it. "
                    f"Queues with a worker there: {others}.",
                    fix=f"Add {queue} to the queues of a worker on {connection.name}. "
                    "If its worker is defined elsewhere, give that file with --workers.",
                )


def _queues_served(app: AuditedApp, workers: list[Worker], connection: QueueConnection) -> set[str] | None:
    """The queues that these workers take from on the connection's store. None if any are unknown."""
    lists = [
        value_of(consumer.worker.queues)
        for consumer in app.usage.consumers
        if consumer.worker in workers and store_of(consumer.connection) == store_of(connection)
    ]
    return None if None in lists else {queue for queues in lists for queue in queues or ()}
