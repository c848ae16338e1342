"""Horizon supervisors that kill jobs early, or retry them forever."""

from laravel_queue_exporter.audit.audited_app import AuditedApp, JobConsumer
from laravel_queue_exporter.audit.checks.timeouts import own_timeout
from laravel_queue_exporter.audit.violation import (
    CheckResults,
    Violation,
    max_run_seconds,
    place_of,
    seconds,
    timeout_text,
    worker_title,
)
from laravel_queue_exporter.model.app_jobs import QueuedClass
from laravel_queue_exporter.model.facts import Known, value_of
from laravel_queue_exporter.model.findings import Location


def job_timeout_exceeds_horizon(app: AuditedApp) -> CheckResults:
    pairs, gaps = app.find_failures("job timeouts against Horizon's", _outlasts_supervisor)
    yield from gaps
    for job, consumer in pairs:
        if worker := consumer.worker:
            timeout, allowed = own_timeout(job, consumer) or 0, value_of(worker.timeout) or 0
            first_step = "Raise" if timeout else "Give the job a timeout. Raise"
            yield Violation(
                cause=f"supervisor {worker.name}",
                at=Location(place_of(job.timeout, job.place), job.name, timeout_text(timeout)),
                message=f"{job.name} has {timeout_text(timeout)}, and {worker_title(worker)} has "
                f"{seconds(allowed)}. On a deploy or a scale-down Horizon waits only that long, then kills "
                "the job.",
                fix=f"{first_step} the supervisor's timeout ({place_of(worker.timeout, worker.place)}) above "
                f"{timeout or 'it'}, and keep retry_after above both.",
                numbers={
                    "timeout": timeout,
                    "horizon_timeout": allowed,
                    "margin": allowed - max_run_seconds(timeout),
                },
            )


def _outlasts_supervisor(job: QueuedClass, consumer: JobConsumer) -> bool:
    if consumer.worker is None or consumer.worker.command != "horizon:supervisor":
        return False
    timeout, allowed = own_timeout(job, consumer), value_of(consumer.worker.timeout)
    return timeout is not None and allowed is not None and max_run_seconds(timeout) > max_run_seconds(allowed)


def horizon_tries_missing(app: AuditedApp) -> CheckResults:
    for worker, _ in app.usage.consumers:
        # A 0 that is written in the config has a place. It is deliberate, so it is not reported.
        if worker.command == "horizon:supervisor" and worker.tries == Known(0):
            yield Violation(
                cause="config/horizon.php",
                at=Location(worker.place, worker.name),
                message=f"{worker_title(worker)} does not set tries, so Horizon uses 0. "
                "A failing job that has no limit of its own is retried forever.",
                fix="Add 'tries' => 1, or the number that you want, to the supervisor.",
                numbers={"tries": 0},
            )
