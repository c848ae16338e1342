"""Reports the inputs that many checks need, but that the app's files do not show."""

from collections.abc import Iterator

from laravel_queue_exporter.audit.audited_app import DRIVERS_WITH_RETRY_AFTER, AuditedApp, lease_of
from laravel_queue_exporter.audit.violation import place_of
from laravel_queue_exporter.laravel.timeouts import is_unsafe
from laravel_queue_exporter.model.app_config import QueueConnection
from laravel_queue_exporter.model.facts import Fact, Place, Unknown, value_of
from laravel_queue_exporter.model.findings import Gap, Location

_DEFAULT_WORKER_TIMEOUT = 60


def shared_gaps(app: AuditedApp) -> Iterator[Gap]:
    yield from _files(app)
    yield from _leases(app)
    yield from _workers(app)
    yield from _jobs(app)


def _files(app: AuditedApp) -> Iterator[Gap]:
    config = app.config
    for problem in config.problems:
        rejected = problem.rejected_by_laravel
        why = problem.why + ("; Laravel would not start" if rejected and "Laravel" not in problem.why else "")
        # Any retry_after may come from a variable in the .env file.
        is_env_file = problem.place.file == config.env_file
        yield Gap(
            problem.place.file, why, (Location(problem.place, ""),), hides_lease=rejected and is_env_file
        )
    for unread in app.facts.unread:
        what = unread.places[0].file if unread.places else "the app's files"
        yield Gap(what, unread.why, tuple(Location(place, "") for place in unread.places))
    if config.env_file is None and config.config_cache is None:
        why = "there is no .env, so each env() took its default. Give the variables with --env-file"
        yield Gap("the app's variables", why)


def _leases(app: AuditedApp) -> Iterator[Gap]:
    config = app.config
    if isinstance(config.connections, Unknown):
        yield from _gap_if_unknown("the queue connections", config.connections, "", hides_lease=True)
        return
    yield from _gap_if_unknown("the default connection", config.default_connection, "", hides_lease=True)
    for name in app.usage.names_in_use:
        what = f"the lease of connection {name}"
        if connection := app.usage.defined.get(name):
            yield from _gap_if_unknown(what, connection.failover, name, hides_lease=True)
        elif name != "null":  # Laravel has this one built in.
            why = "the app uses it, but it is not defined. Add it to config/queue.php"
            yield Gap(what, why, hides_lease=True)
    for connection in app.usage.connections:
        what = f"the lease of connection {connection.name}"
        yield from _gap_if_unknown(
            what, _lease(connection), connection.name, place_of(connection), hides_lease=True
        )


def _lease(connection: QueueConnection) -> Fact[object]:
    driver = connection.driver
    if isinstance(driver, Unknown):
        return driver
    if driver.value == "sqs":
        return Unknown("on SQS it is the queue's VisibilityTimeout, which is set in AWS")
    if driver.value not in DRIVERS_WITH_RETRY_AFTER:
        return Unknown(f"the {driver.value} driver is not one of Laravel's own")
    return connection.retry_after.seconds


def _workers(app: AuditedApp) -> Iterator[Gap]:
    for ignored in app.facts.ignored_workers:
        yield Gap("the workers", ignored.why, tuple(Location(place, "") for place in ignored.places))
    if app.usage.connections and not app.facts.workers and not app.facts.ignored_workers:
        why = "none was found. Give the files that start them with --workers"
        short = [
            one.name
            for one in app.usage.connections
            if (lease := lease_of(one)) and is_unsafe(_DEFAULT_WORKER_TIMEOUT, lease)
        ]
        if short:
            why += (
                f". The default timeout of {_DEFAULT_WORKER_TIMEOUT}s would be unsafe on {', '.join(short)}"
            )
        yield Gap("the workers", why)
    for worker in app.facts.workers:
        flags = {
            "connection": worker.connection,
            "queues": worker.queues,
            "timeout": worker.timeout,
            "tries": worker.tries,
        }
        names_by_cause: dict[str, list[str]] = {}
        for name, fact in flags.items():
            if isinstance(fact, Unknown):
                names_by_cause.setdefault(fact.why, []).append(name)
        for why, names in names_by_cause.items():
            yield Gap(f"a worker's {', '.join(names)}", why, (Location(worker.place, worker.name),))


def _jobs(app: AuditedApp) -> Iterator[Gap]:
    default = app.config.default_connection
    if value_of(default) == "sync" and app.facts.queued_classes:
        why = "it is sync, which runs them at once. If production uses another, give --env-file"
        yield Gap("jobs on the default connection", why, (Location(place_of(default), "sync"),))
    for job in app.stored_jobs:
        yield from _gap_if_unknown("a job's timeout", job.timeout, job.name, job.place)
        if job.overlap_locks:
            yield from _gap_if_unknown("a job's tries", job.tries, job.name, job.place)
    for job in app.facts.queued_classes:
        for route in job.routes:
            yield from _gap_if_unknown("a job's connection", route.connection, job.name, job.place)
            if app.facts.workers and value_of(route.connection) != "sync":
                yield from _gap_if_unknown("a job's queue", route.queue, job.name, job.place)


def _gap_if_unknown(
    what: str, fact: Fact[object], subject: str, *near: Place, hides_lease: bool = False
) -> Iterator[Gap]:
    if isinstance(fact, Unknown):
        locations = tuple(Location(place, subject) for place in (*fact.places, *near)[:1])
        yield Gap(what, fact.why, locations, hides_lease)
