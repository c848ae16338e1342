"""Each connection's timers, side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from laravel_queue_exporter.audit.audited_app import AuditedApp, JobConsumer, lease_of
from laravel_queue_exporter.audit.checks.enforcement import not_enforced_by
from laravel_queue_exporter.audit.checks.stop_wait import stop_wait_is_shorter
from laravel_queue_exporter.audit.checks.timeouts import is_thin, own_timeout
from laravel_queue_exporter.audit.violation import deployment_title, max_run_seconds, place_of
from laravel_queue_exporter.laravel.timeouts import is_unsafe
from laravel_queue_exporter.model.app_config import QueueConnection, RedisStore
from laravel_queue_exporter.model.app_workers import Worker
from laravel_queue_exporter.model.facts import Place, value_of
from laravel_queue_exporter.model.findings import ConnectionSummary, Ladder, Level, Rung


def summarise_connections(app: AuditedApp) -> Iterator[ConnectionSummary]:
    """The connections in use come first. Only they have ladders."""
    defined = app.usage.defined
    for name in dict.fromkeys([*app.usage.names_in_use, *defined]):
        if connection := defined.get(name):
            store = connection.store
            yield ConnectionSummary(
                name=name,
                driver=value_of(connection.driver),
                queue=value_of(connection.queue),
                retry_after=value_of(connection.retry_after.seconds),
                prefix=value_of(store.prefix) if isinstance(store, RedisStore) else None,
                in_use=name in app.usage.names_in_use,
                ladders=tuple(_ladders(app, connection)) if connection in app.usage.connections else (),
            )


def _ladders(app: AuditedApp, connection: QueueConnection) -> Iterator[Ladder]:
    workers = [consumer.worker for consumer in app.usage.consumers if consumer.connection is connection]
    for deployment in sorted({worker.launch.deployment for worker in workers}):
        together = [worker for worker in workers if worker.launch.deployment == deployment]
        yield Ladder(deployment_title(deployment), tuple(_rungs(app, connection, together)))
    if not workers:
        yield Ladder(None, tuple(_rungs(app, connection, [])))


def _rungs(app: AuditedApp, connection: QueueConnection, workers: Sequence[Worker]) -> Iterator[Rung]:
    """The longest timeout of each kind, then `retry_after`, then the worst stop wait."""
    lease = lease_of(connection)
    jobs = list(_job_timeouts(app, connection, workers))
    if jobs:
        timeout, place, _ = max(jobs, key=lambda job: max_run_seconds(job[0]))
        yield _timeout_rung("job timeout", timeout, place, lease)
    flags: dict[str, list[Rung]] = {}
    for worker in workers:
        name = "Horizon timeout" if worker.command == "horizon:supervisor" else "worker timeout"
        place = place_of(worker.timeout, worker.place)
        rung = _timeout_rung(name, value_of(worker.timeout), place, lease)
        if not_enforced_by(worker):
            rung = replace(rung, fault=rung.fault or "warning")
        flags.setdefault(name, []).append(rung)
    for rungs in flags.values() or [[Rung("worker timeout", None)]]:
        yield max(rungs, key=lambda rung: rung.seconds or 0)
    setting = connection.retry_after.seconds
    yield Rung("retry_after", lease or value_of(setting), place_of(setting, connection))
    if workers:
        waits = [
            _stop_rung(worker, [timeout for timeout, _, taken_by in jobs if taken_by is worker])
            for worker in workers
        ]
        yield min(waits, key=lambda rung: (rung.fault is None, rung.seconds or 0))


def _job_timeouts(
    app: AuditedApp, connection: QueueConnection, workers: Sequence[Worker]
) -> Iterator[tuple[int, Place, Worker | None]]:
    """The timeouts of the jobs that are certain to get this connection's lease."""

    def is_here(consumer: JobConsumer) -> bool:
        return consumer.connection is connection and (consumer.worker is None or consumer.worker in workers)

    for job, consumers, certain in app.dispatches:
        if value_of(job.timeout) is None:
            continue
        if certain or all(one.connection is connection for one in consumers):
            for consumer in filter(is_here, consumers):
                if (timeout := own_timeout(job, consumer)) is not None:
                    yield timeout, place_of(job.timeout, job.place), consumer.worker if certain else None


def _timeout_rung(name: str, timeout: int | None, place: Place, lease: int | None) -> Rung:
    if timeout is None:
        return Rung(name, None, place)
    timeout = max(timeout, 0)
    fault: Level | None = None
    if lease and is_unsafe(timeout, lease):
        fault = "error"
    elif lease and is_thin(timeout, lease):
        fault = "warning"
    return Rung(name, max_run_seconds(timeout), place, fault)


def _stop_rung(worker: Worker, job_timeouts: list[int]) -> Rung:
    launch = worker.launch
    too_short = any(
        stop_wait_is_shorter(worker, timeout) for timeout in (value_of(worker.timeout), *job_timeouts)
    )
    place = place_of(launch.stop_wait, launch.place)
    return Rung("stop wait", value_of(launch.stop_wait), place, "warning" if too_short else None)
