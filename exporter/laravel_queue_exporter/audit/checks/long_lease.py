"""Short jobs that wait a long time to come back after a crash."""

from laravel_queue_exporter.audit.audited_app import AuditedApp, Taker, lease_of
from laravel_queue_exporter.audit.checks.timeouts import own_timeout
from laravel_queue_exporter.audit.violation import Seen, Violation, place_of, seconds, timeout_text
from laravel_queue_exporter.model.app_jobs import QueuedClass
from laravel_queue_exporter.model.facts import Unknown, value_of
from laravel_queue_exporter.model.findings import Location

_LONG_LEASE = 900
_TIMES_THE_TIMEOUT = 10


def short_jobs_on_long_lease(app: AuditedApp) -> Seen:
    pairs, gaps = app.failing("short jobs against long leases", _is_short)
    yield from gaps
    for job, taker in pairs:
        timeout, lease = _timeout(job, taker) or 0, lease_of(taker.connection) or 0
        yield Violation(
            cause=f"connection {taker.connection.name}",
            at=Location(place_of(job.timeout, job.place), job.name, timeout_text(timeout)),
            message=f"{job.name} has {timeout_text(timeout)}, and connection {taker.connection.name} has "
            f"retry_after {seconds(lease)}. If its worker dies, the job waits that long for another.",
            fix="Keep short jobs on a connection with a short retry_after and a queue name of its own.",
            numbers={"timeout": timeout, "retry_after": lease},
        )


def _timeout(job: QueuedClass, taker: Taker) -> int | None:
    timeout = own_timeout(job, taker)
    if timeout is None and taker.worker and not isinstance(job.timeout, Unknown):
        return value_of(taker.worker.timeout)
    return timeout


def _is_short(job: QueuedClass, taker: Taker) -> bool:
    timeout, lease = _timeout(job, taker), lease_of(taker.connection)
    return bool(timeout and lease and lease >= max(_LONG_LEASE, timeout * _TIMES_THE_TIMEOUT))
