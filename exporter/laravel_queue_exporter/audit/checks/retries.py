"""Retries that follow a failure at once."""

from laravel_queue_exporter.audit.audited_app import AuditedApp, Taker
from laravel_queue_exporter.audit.violation import Seen, Violation, place_of
from laravel_queue_exporter.model.app_jobs import QueuedClass
from laravel_queue_exporter.model.facts import Known, Unknown, value_of
from laravel_queue_exporter.model.findings import Location


def tries_of(job: QueuedClass, taker: Taker) -> int | None:
    """The job's own, else its worker's. None is unknown, and 0 is no limit."""
    if isinstance(job.tries, Known) and job.tries.value is None and taker.worker:
        return value_of(taker.worker.tries)
    return value_of(job.tries)


def retries_without_backoff(app: AuditedApp) -> Seen:
    pairs, gaps = app.failing("the backoff of jobs that retry", _retries_at_once)
    yield from gaps
    for job, taker in pairs:
        tries = tries_of(job, taker) or 0
        allowed = f"{tries} tries" if tries else "no limit on tries"
        # Where the tries are the worker's, so is the fix.
        worker = taker.worker if value_of(job.tries) is None else None
        place = place_of(worker.tries, worker.place) if worker else place_of(job.tries, job.place)
        yield Violation(
            cause="workers" if worker else "jobs",
            at=Location(place, worker.name if worker else job.name, allowed),
            message=f"{job.name} has {allowed} and no backoff, so a short outage can use up its tries at "
            "once.",
            fix="Set a backoff on the worker."
            if worker
            else "Add a backoff, such as public $backoff = [10, 60].",
            numbers={"tries": tries, "backoff": 0},
        )


def _retries_at_once(job: QueuedClass, taker: Taker) -> bool:
    if tries_of(job, taker) in {None, 1} or isinstance(job.backoff, Unknown):
        return False
    backoff = job.backoff.value
    if backoff is None:
        backoff = value_of(taker.worker.backoff) if taker.worker else ()
    return backoff is not None and not any(backoff)
