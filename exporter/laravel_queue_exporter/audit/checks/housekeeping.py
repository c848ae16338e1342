"""Things that grow without limit: the failed jobs table and a worker's memory."""

from laravel_queue_exporter.audit.audited_app import AuditedApp
from laravel_queue_exporter.audit.violation import (
    CheckResults,
    Violation,
    deployment_title,
    place_of,
    worker_title,
)
from laravel_queue_exporter.model.facts import value_of
from laravel_queue_exporter.model.findings import Location


def failed_jobs_never_pruned(app: AuditedApp) -> CheckResults:
    driver = app.config.failed_jobs.driver
    if app.usage.connections and value_of(driver) == "database" and not app.facts.prunes_failed_jobs.value:
        yield Violation(
            cause="failed_jobs",
            at=Location(place_of(driver), "failed_jobs"),
            message="Nothing in the app runs queue:prune-failed, so the failed jobs table keeps growing.",
            fix="Schedule queue:prune-failed --hours=168 to run daily.",
        )


def workers_never_recycled(app: AuditedApp) -> CheckResults:
    for worker, _ in app.usage.consumers:
        limits = (worker.max_jobs, worker.max_time, worker.once, worker.stop_when_empty)
        if worker.command != "queue:listen" and all(value_of(limit) == 0 for limit in limits):
            setting = "'maxTime' => 3600" if worker.command == "horizon:supervisor" else "--max-time=3600"
            yield Violation(
                cause=deployment_title(worker.launch.deployment),
                at=Location(worker.place, worker.name),
                message=f"{worker_title(worker)} has no job limit and no time limit. Leaked memory and "
                "stale connections build up until it is restarted.",
                fix=f"Add {setting}, and make sure that a process manager restarts the worker.",
                numbers={"max_jobs": 0, "max_time": 0},
            )
