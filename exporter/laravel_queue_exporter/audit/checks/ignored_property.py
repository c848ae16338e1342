"""A `retry_after` property on a job, which Laravel never reads."""

from laravel_queue_exporter.audit.audited_app import AuditedApp
from laravel_queue_exporter.audit.violation import CheckResults, Violation, place_of
from laravel_queue_exporter.model.findings import Location


def job_retry_after_ignored(app: AuditedApp) -> CheckResults:
    for job in app.stored_jobs:
        if ignored := job.ignored_retry_after:
            name = "$" + ignored.value.removeprefix("$")
            yield Violation(
                cause="job properties",
                at=Location(place_of(ignored, job.place), job.name, name),
                message=f"{job.name} sets {name}, which does nothing: the lease belongs to the connection.",
                fix="Set retry_after on the connection in config/queue.php. For a delay between tries, use "
                "$backoff.",
            )
