"""A `retry_after` that is set on a job, where Laravel never looks."""

from laravel_queue_exporter.audit.audited_app import AuditedApp
from laravel_queue_exporter.audit.violation import Seen, Violation, place_of
from laravel_queue_exporter.model.findings import Location


def job_retry_after_ignored(app: AuditedApp) -> Seen:
    for job in app.stored_jobs:
        if inert := job.inert_retry_after:
            name = "$" + inert.value.removeprefix("$")
            yield Violation(
                cause="job properties",
                at=Location(place_of(inert, job.place), job.name, name),
                message=f"{job.name} sets {name}, which does nothing: the lease belongs to the connection.",
                fix="Set retry_after on the connection in config/queue.php. For a pause between tries, use "
                "$backoff.",
            )
