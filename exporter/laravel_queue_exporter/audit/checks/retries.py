"""Jobs that are retried with no delay."""

from laravel_queue_exporter.audit.audited_app import AuditedApp, JobConsumer
from laravel_queue_exporter.audit.violation import CheckResults, Violation, place_of
from laravel_queue_exporter.model.app_jobs import QueuedClass
from laravel_queue_exporter.model.facts import Known, Unknown, value_of
from laravel_queue_exporter.model.findings import Location


def tries_of(job: QueuedClass, consumer: JobConsumer) -> int | None:
    """The job's own tries, or else its worker's. None is unknown, and 0 is no limit."""
    if isinstance(job.tries, Known) and job.tries.value is None and consumer.worker:
        return value_of(consumer.worker.tries)
    return value_of(job.tries)


def retries_without_backoff(app: AuditedApp) -> CheckResults:
    pairs, gaps = app.find_failures("the backoff of jobs that retry", _retries_without_delay)
    yield from gaps
    for job, consumer in pairs:
        tries = tries_of(job, consumer) or 0
        allowed = f"{tries} tries" if tries else "no limit on tries"
        # If the worker sets the tries, the fix belongs on the worker too.
        worker = consumer.worker if value_of(job.tries) is None else None
        place = place_of(worker.tries, worker.place) if worker else place_of(job.tries, job.place)
        yield Violation(
            cause="workers" if worker else "jobs",
            at=Location(place, worker.name if worker else job.name, allowed),
            message=f"{job.name} has {allowed} and no backoff, so a short outage can use up its tries.",
            fix="Set a backoff on the worker."
            if worker
            else "Add a backoff, such as public $backoff = [10, 60].",
            numbers={"tries": tries, "backoff": 0},
        )


def _retries_without_delay(job: QueuedClass, consumer: JobConsumer) -> bool:
    if tries_of(job, consumer) in {None, 1} or isinstance(job.backoff, Unknown):
        return False
    backoff = job.backoff.value
    if backoff is None:
        backoff = value_of(consumer.worker.backoff) if consumer.worker else ()
    return backoff is not None and not any(backoff)
