"""Timeouts against the lease: past it, or too near it."""

from collections.abc import Callable
from typing import NamedTuple

from laravel_queue_exporter.audit.audited_app import AuditedApp, Taker, lease_of
from laravel_queue_exporter.audit.violation import (
    Seen,
    Violation,
    deployment_title,
    limit,
    place_of,
    seconds,
    timeout_text,
    worker_title,
)
from laravel_queue_exporter.laravel.capacity import ladder_for_timeout
from laravel_queue_exporter.laravel.timeouts import is_safe, is_unsafe
from laravel_queue_exporter.model.app_config import QueueConnection
from laravel_queue_exporter.model.app_jobs import QueuedClass
from laravel_queue_exporter.model.facts import Place, value_of
from laravel_queue_exporter.model.findings import Location
from laravel_queue_exporter.model.quantities import duration

# A lease is cut to whole seconds and starts before the alarm is set, and the kill itself takes time.
LEAST_MARGIN = 3


class _Timeout(NamedTuple):
    owner: str
    subject: str
    group: str
    place: Place
    seconds: int
    connection: QueueConnection


def is_thin(timeout: int, lease: int) -> bool:
    return is_safe(timeout, lease) and lease - timeout < LEAST_MARGIN


def own_timeout(job: QueuedClass, taker: Taker) -> int | None:
    """The job's own timeout, if it has one that this taker heeds. `queue:listen` only applies its own."""
    timeout = value_of(job.timeout)
    if timeout is None or (taker.worker and taker.worker.command == "queue:listen"):
        return None
    return max(timeout, 0)


def timeout_exceeds_retry_after(app: AuditedApp) -> Seen:
    harm = "A run that outlasts the lease is handed to a second worker, which runs it again or fails it."
    return _judge(app, "job timeouts against retry_after", is_unsafe, harm)


def timeout_margin_thin(app: AuditedApp) -> Seen:
    harm = f"With under {LEAST_MARGIN}s to spare, the lease can end before the job is stopped."
    return _judge(app, "the margin of job timeouts", is_thin, harm)


def _judge(app: AuditedApp, what: str, fails: Callable[[int, int], bool], harm: str) -> Seen:
    def fails_on(timeout: int | None, connection: QueueConnection) -> bool:
        lease = lease_of(connection)
        return timeout is not None and lease is not None and fails(timeout, lease)

    pairs, gaps = app.failing(what, lambda job, taker: fails_on(own_timeout(job, taker), taker.connection))
    yield from gaps
    for job, taker in pairs:
        place = place_of(job.timeout, job.place)
        own = own_timeout(job, taker) or 0
        yield _violation(_Timeout(job.name, job.name, "jobs", place, own, taker.connection), harm)
    for worker, connection in app.usage.consumers:
        if (written := value_of(worker.timeout)) is None:
            continue
        timeout = max(written, 0)
        if fails_on(timeout, connection):
            group = deployment_title(worker.launch.deployment)
            place = place_of(worker.timeout, worker.place)
            yield _violation(
                _Timeout(worker_title(worker), worker.name, group, place, timeout, connection), harm
            )


def _violation(timeout: _Timeout, harm: str) -> Violation:
    connection = timeout.connection
    lease = lease_of(connection) or 0
    margin = lease - limit(timeout.seconds)
    lease_place = place_of(connection.retry_after.seconds, connection)
    unset = " by default" if connection.retry_after.form in {"missing", "null"} else ""
    margin_text = f": margin {'-' if margin < 0 else ''}{duration(abs(margin))}" if timeout.seconds else ""
    if timeout.seconds:
        enough = ladder_for_timeout(timeout.seconds).retry_after
        fix = f"Raise retry_after to {enough} ({lease_place})"
        if lease > LEAST_MARGIN:
            fix += f", or lower the timeout to {lease - LEAST_MARGIN} or less"
    else:
        fix = f"Set a timeout, and keep retry_after ({lease_place}) at least {LEAST_MARGIN}s above it"
    return Violation(
        cause=f"connection {connection.name}, {timeout.group}",
        at=Location(timeout.place, timeout.subject, timeout_text(timeout.seconds)),
        message=f"{timeout.owner} has {timeout_text(timeout.seconds)}, and connection {connection.name} has "
        f"retry_after {seconds(lease)}{unset}{margin_text}. {harm}",
        fix=f"{fix}.",
        numbers={"timeout": timeout.seconds, "retry_after": lease, "margin": margin},
    )
