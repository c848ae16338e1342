"""A process manager that kills a worker before its job can finish."""

from laravel_queue_exporter.audit.audited_app import AuditedApp, JobConsumer
from laravel_queue_exporter.audit.checks.timeouts import own_timeout
from laravel_queue_exporter.audit.violation import (
    CheckResults,
    Violation,
    deployment_title,
    place_of,
    seconds,
    worker_title,
)
from laravel_queue_exporter.laravel.capacity import ladder_for_timeout
from laravel_queue_exporter.model.app_jobs import QueuedClass
from laravel_queue_exporter.model.app_workers import Worker
from laravel_queue_exporter.model.facts import Unknown, value_of
from laravel_queue_exporter.model.findings import Gap, Location


def stop_wait_is_shorter(worker: Worker | None, timeout: int | None) -> bool:
    """Whether the stop wait is shorter than a timeout.

    A job starts before the stop signal, so an equal wait is enough. A timeout of 0 is not reported, because
    no wait would be enough.
    """
    wait = value_of(worker.launch.stop_wait) if worker else None
    return wait is not None and timeout is not None and wait < timeout


def stop_wait_too_short(app: AuditedApp) -> CheckResults:
    for worker, _ in app.usage.consumers:
        launch, timeout = worker.launch, value_of(worker.timeout)
        if isinstance(launch.stop_wait, Unknown):
            at = Location(place_of(launch.stop_wait, launch.place), worker.name)
            yield Gap("the stop wait", launch.stop_wait.why, (at,))
        elif timeout and stop_wait_is_shorter(worker, timeout):
            yield _violation(worker, timeout, "it")
    pairs, gaps = app.find_failures("job timeouts against the stop wait", _job_outlasts_stop_wait)
    yield from gaps
    for job, consumer in pairs:
        if consumer.worker:
            yield _violation(consumer.worker, own_timeout(job, consumer) or 0, job.name)


def _job_outlasts_stop_wait(job: QueuedClass, consumer: JobConsumer) -> bool:
    return stop_wait_is_shorter(consumer.worker, own_timeout(job, consumer))


def _violation(worker: Worker, timeout: int, owner: str) -> Violation:
    launch = worker.launch
    wait = value_of(launch.stop_wait) or 0
    setting = launch.stop_wait_setting or "the stop wait"
    unset = "" if launch.stop_wait.places else " by default"
    note = f"stop wait {seconds(wait)}, timeout {seconds(timeout)}"
    return Violation(
        cause=deployment_title(launch.deployment),
        at=Location(place_of(launch.stop_wait, launch.place), worker.name, note),
        message=f"{worker_title(worker)} gets {seconds(wait)} to stop{unset}, but {owner} has timeout "
        f"{seconds(timeout)}. A deploy can kill a running job, which is retried only after retry_after.",
        fix=f"Set {setting} to {ladder_for_timeout(timeout).stop_wait} seconds.",
        numbers={"stop_wait": wait, "timeout": timeout, "margin": wait - timeout},
    )
