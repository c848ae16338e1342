"""Supervisors that cut jobs short, or retry them for ever."""

from laravel_queue_exporter.audit.audited_app import AuditedApp, Taker
from laravel_queue_exporter.audit.checks.timeouts import own_timeout
from laravel_queue_exporter.audit.violation import (
    Seen,
    Violation,
    limit,
    place_of,
    seconds,
    timeout_text,
    worker_title,
)
from laravel_queue_exporter.model.app_jobs import QueuedClass
from laravel_queue_exporter.model.facts import Known, value_of
from laravel_queue_exporter.model.findings import Location


def job_timeout_exceeds_horizon(app: AuditedApp) -> Seen:
    pairs, gaps = app.failing("job timeouts against Horizon's", _outlasts_supervisor)
    yield from gaps
    for job, taker in pairs:
        if worker := taker.worker:
            timeout, allowed = own_timeout(job, taker) or 0, value_of(worker.timeout) or 0
            wanted = f"above {timeout}" if timeout else "above a timeout that you give the job"
            yield Violation(
                cause=f"supervisor {worker.name}",
                at=Location(place_of(job.timeout, job.place), job.name, timeout_text(timeout)),
                message=f"{job.name} has {timeout_text(timeout)}, and {worker_title(worker)} has "
                f"{seconds(allowed)}. On a deploy or a scale-down Horizon waits only that long, then kills "
                "the job.",
                fix=f"Raise the supervisor's timeout ({place_of(worker.timeout, worker.place)}) {wanted}, "
                "and keep retry_after above both.",
                numbers={"timeout": timeout, "horizon_timeout": allowed, "margin": allowed - limit(timeout)},
            )


def _outlasts_supervisor(job: QueuedClass, taker: Taker) -> bool:
    if taker.worker is None or taker.worker.command != "horizon:supervisor":
        return False
    timeout, allowed = own_timeout(job, taker), value_of(taker.worker.timeout)
    return timeout is not None and allowed is not None and limit(timeout) > limit(allowed)


def horizon_tries_missing(app: AuditedApp) -> Seen:
    for worker, _ in app.usage.consumers:
        # A 0 that someone wrote has a place, and is meant.
        if worker.command == "horizon:supervisor" and worker.tries == Known(0):
            yield Violation(
                cause="config/horizon.php",
                at=Location(worker.place, worker.name),
                message=f"{worker_title(worker)} has no tries, which Horizon takes as 0: "
                "a failing job with no limit of its own is retried for ever.",
                fix="Add 'tries' => 1, or the number that you want, to the supervisor.",
                numbers={"tries": 0},
            )
