"""Short jobs that wait a long time to come back after a crash."""

from laravel_queue_exporter.audit.audited_app import AuditedApp, JobConsumer, lease_of
from laravel_queue_exporter.audit.checks.timeouts import own_timeout
from laravel_queue_exporter.audit.violation import CheckResults, Violation, place_of, seconds, timeout_text
from laravel_queue_exporter.model.app_jobs import QueuedClass
from laravel_queue_exporter.model.facts import Unknown, value_of
from laravel_queue_exporter.model.findings import Location

_LONG_LEASE_SECONDS = 900
_MIN_LEASE_TO_TIMEOUT_RATIO = 10


def short_jobs_on_long_lease(app: AuditedApp) -> CheckResults:
    pairs, gaps = app.find_failures("short jobs against long leases", _is_short)
    yield from gaps
    for job, consumer in pairs:
        timeout, lease = _timeout(job, consumer) or 0, lease_of(consumer.connection) or 0
        yield Violation(
            cause=f"connection {consumer.connection.name}",
            at=Location(place_of(job.timeout, job.place), job.name, timeout_text(timeout)),
            message=f"{job.name} has {timeout_text(timeout)}, and connection {consumer.connection.name} has "
            f"retry_after {seconds(lease)}. If its worker dies, the job waits that long to be retried.",
            fix="Move short jobs to a connection with a short retry_after and its own queue name.",
            numbers={"timeout": timeout, "retry_after": lease},
        )


def _timeout(job: QueuedClass, consumer: JobConsumer) -> int | None:
    timeout = own_timeout(job, consumer)
    if timeout is None and consumer.worker and not isinstance(job.timeout, Unknown):
        return value_of(consumer.worker.timeout)
    return timeout


def _is_short(job: QueuedClass, consumer: JobConsumer) -> bool:
    timeout, lease = _timeout(job, consumer), lease_of(consumer.connection)
    return bool(
        timeout and lease and lease >= max(_LONG_LEASE_SECONDS, timeout * _MIN_LEASE_TO_TIMEOUT_RATIO)
    )
