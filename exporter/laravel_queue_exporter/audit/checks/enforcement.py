"""Workers that do not stop a job at its timeout."""

from laravel_queue_exporter.audit.audited_app import AuditedApp
from laravel_queue_exporter.audit.violation import (
    CheckResults,
    Violation,
    deployment_title,
    place_of,
    worker_title,
)
from laravel_queue_exporter.laravel.app_usage import why_unenforced
from laravel_queue_exporter.model.app_workers import Worker
from laravel_queue_exporter.model.facts import Unknown
from laravel_queue_exporter.model.findings import Gap, Location

_WHAT = "whether timeouts are enforced"
_UNBOUNDED = "so a job can run for longer than any retry_after"


def timeout_not_enforced(app: AuditedApp) -> CheckResults:
    for worker, _ in app.usage.consumers:
        for fact in (worker.once, worker.launch.has_pcntl):
            if isinstance(fact, Unknown):
                yield Gap(_WHAT, fact.why, (Location(place_of(fact, worker.place), worker.name),))
        if violation := not_enforced_by(worker):
            yield violation

    kills = app.facts.kills_on_timeout
    at = Location(place_of(kills), "Worker::$killOnTimeout")
    if isinstance(kills, Unknown):
        yield Gap(_WHAT, kills.why, (at,))
    elif not kills.value and app.usage.connections:
        yield Violation(
            cause="killOnTimeout",
            at=at,
            message="Worker::$killOnTimeout is false. A timeout is then an exception that the job may catch, "
            f"{_UNBOUNDED}.",
            fix="Remove the assignment, or make sure that no job catches the timeout and continues.",
        )


def not_enforced_by(worker: Worker) -> Violation | None:
    reason, pcntl = why_unenforced(worker), worker.launch.has_pcntl
    if reason == "queue:listen":
        place = worker.place
        fault = (
            "runs queue:listen, which ignores each job's own timeout, and exits when its --timeout is reached"
        )
        fix = "Run queue:work in production."
    elif reason == "--once":
        place = place_of(worker.once, worker.place)
        fault = f"runs with --once, which turns timeouts off, {_UNBOUNDED}"
        fix = "Use --max-jobs=1 --stop-when-empty instead of --once."
    elif reason and pcntl:
        place = place_of(pcntl, worker.place)
        fault = f"runs in an image without the pcntl extension, which timeouts need, {_UNBOUNDED}"
        fix = "Install pcntl in the image, for example with docker-php-ext-install pcntl."
    else:
        return None
    return Violation(
        cause=f"{reason}, {deployment_title(worker.launch.deployment)}",
        at=Location(place, worker.name),
        message=f"{worker_title(worker)} {fault}.",
        fix=fix,
    )
