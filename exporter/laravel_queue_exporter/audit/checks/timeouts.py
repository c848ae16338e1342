"""Timeouts that reach `retry_after`, or are too close to it."""

from collections.abc import Callable
from typing import NamedTuple

from laravel_queue_exporter.audit.audited_app import AuditedApp, JobConsumer, lease_of
from laravel_queue_exporter.audit.violation import (
    CheckResults,
    Violation,
    deployment_title,
    max_run_seconds,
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

# A lease is rounded down to whole seconds and starts before the timeout does. The kill also takes time.
MIN_MARGIN_SECONDS = 3


class _Timeout(NamedTuple):
    owner: str
    subject: str
    group: str
    place: Place
    seconds: int
    connection: QueueConnection


def is_thin(timeout: int, lease: int) -> bool:
    return is_safe(timeout, lease) and lease - timeout < MIN_MARGIN_SECONDS


def own_timeout(job: QueuedClass, consumer: JobConsumer) -> int | None:
    """The job's own timeout, if it has one and the worker applies it. `queue:listen` ignores it."""
    timeout = value_of(job.timeout)
    if timeout is None or (consumer.worker and consumer.worker.command == "queue:listen"):
        return None
    return max(timeout, 0)


def timeout_exceeds_retry_after(app: AuditedApp) -> CheckResults:
    consequence = "If a job outlives the lease, a second worker takes it and runs it again or fails it."
    return _check_timeouts(app, "job timeouts against retry_after", is_unsafe, consequence)


def timeout_margin_thin(app: AuditedApp) -> CheckResults:
    consequence = (
        f"With a margin under {duration(MIN_MARGIN_SECONDS)}, the lease can end before the job is stopped."
    )
    return _check_timeouts(app, "the margin of job timeouts", is_thin, consequence)


def _check_timeouts(
    app: AuditedApp, what: str, fails: Callable[[int, int], bool], consequence: str
) -> CheckResults:
    def fails_on(timeout: int | None, connection: QueueConnection) -> bool:
        lease = lease_of(connection)
        return timeout is not None and lease is not None and fails(timeout, lease)

    pairs, gaps = app.find_failures(
        what, lambda job, consumer: fails_on(own_timeout(job, consumer), consumer.connection)
    )
    yield from gaps
    for job, consumer in pairs:
        place = place_of(job.timeout, job.place)
        own = own_timeout(job, consumer) or 0
        yield _violation(_Timeout(job.name, job.name, "jobs", place, own, consumer.connection), consequence)
    for worker, connection in app.usage.consumers:
        if (written := value_of(worker.timeout)) is None:
            continue
        timeout = max(written, 0)
        if fails_on(timeout, connection):
            group = deployment_title(worker.launch.deployment)
            place = place_of(worker.timeout, worker.place)
            yield _violation(
                _Timeout(worker_title(worker), worker.name, group, place, timeout, connection), consequence
            )


def _violation(timeout: _Timeout, consequence: str) -> Violation:
    connection = timeout.connection
    lease = lease_of(connection) or 0
    margin = lease - max_run_seconds(timeout.seconds)
    lease_place = place_of(connection.retry_after.seconds, connection)
    unset = " by default" if connection.retry_after.form in {"missing", "null"} else ""
    margin_text = f": margin {'-' if margin < 0 else ''}{duration(abs(margin))}" if timeout.seconds else ""
    if timeout.seconds:
        enough = ladder_for_timeout(timeout.seconds).retry_after
        fix = f"Raise retry_after to {enough} ({lease_place})"
        if lease > MIN_MARGIN_SECONDS:
            fix += f", or lower the timeout to {lease - MIN_MARGIN_SECONDS} or less"
    else:
        fix = f"Set a timeout at least {duration(MIN_MARGIN_SECONDS)} below retry_after ({lease_place})"
    return Violation(
        cause=f"connection {connection.name}, {timeout.group}",
        at=Location(timeout.place, timeout.subject, timeout_text(timeout.seconds)),
        message=f"{timeout.owner} has {timeout_text(timeout.seconds)}, and connection {connection.name} has "
        f"retry_after {seconds(lease)}{unset}{margin_text}. {consequence}",
        fix=f"{fix}.",
        numbers={"timeout": timeout.seconds, "retry_after": lease, "margin": margin},
    )
