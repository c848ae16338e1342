"""Overlap and unique locks that block jobs forever, fail them, or protect nothing."""

from laravel_queue_exporter.audit.audited_app import AuditedApp, JobConsumer
from laravel_queue_exporter.audit.checks.retries import tries_of
from laravel_queue_exporter.audit.violation import CheckResults, Violation, place_of
from laravel_queue_exporter.model.app_jobs import OverlapLock, QueuedClass
from laravel_queue_exporter.model.facts import Unknown, value_of
from laravel_queue_exporter.model.findings import Gap, Location

_LOCAL_DRIVER_LIMITS = {
    "file": "is local to one server",
    "apc": "is local to one server",
    "octane": "is local to one server",
    "array": "is local to one process",
    "null": "stores nothing",
}


def overlap_lock_never_expires(app: AuditedApp) -> CheckResults:
    for job in app.stored_jobs:
        for lock in job.overlap_locks:
            at = Location(lock.place, job.name)
            if isinstance(lock.expires_after, Unknown):
                yield Gap("the expiry of overlap locks", lock.expires_after.why, (at,))
            elif lock.expires_after.value == 0:
                yield Violation(
                    cause="WithoutOverlapping",
                    at=at,
                    message=f"{job.name} uses WithoutOverlapping with no expiry. A job that times out or is "
                    "killed leaves the lock behind, and later jobs with its key do not run.",
                    fix="Add ->expireAfter() with a number of seconds just above the job's timeout.",
                )


def overlap_lock_single_try(app: AuditedApp) -> CheckResults:
    pairs, gaps = app.find_failures("the tries of jobs with overlap locks", _fails_when_released)
    yield from gaps
    for job, _ in pairs:
        yield Violation(
            cause="WithoutOverlapping",
            at=Location(_releasing_locks(job)[0].place, job.name),
            message=f"{job.name} uses WithoutOverlapping and has 1 try. If the lock is taken, that try is "
            "used up and the job fails without running.",
            fix="Give the job more $tries or a retryUntil(), or add ->dontRelease() to drop the job.",
            numbers={"tries": 1},
        )


def _releasing_locks(job: QueuedClass) -> list[OverlapLock]:
    return [lock for lock in job.overlap_locks if value_of(lock.releases)]


def _fails_when_released(job: QueuedClass, consumer: JobConsumer) -> bool:
    return bool(_releasing_locks(job)) and value_of(job.retry_until) is False and tries_of(job, consumer) == 1


def lock_store_not_shared(app: AuditedApp) -> CheckResults:
    cache = app.default_cache
    driver = cache if isinstance(cache, Unknown) else cache.driver
    for job in app.stored_jobs:
        places = [lock.place for lock in job.overlap_locks]
        if job.unique and not job.unique.has_own_store:
            places.append(job.unique.place)
        if not places:
            continue
        if isinstance(driver, Unknown):
            yield Gap("the store that holds locks", driver.why, (Location(place_of(driver), "cache"),))
        elif limitation := _LOCAL_DRIVER_LIMITS.get(driver.value):
            yield Violation(
                cause="default cache store",
                at=Location(places[0], job.name),
                message=f"{job.name} takes a lock in the default cache store, whose {driver.value} driver "
                f"{limitation}. The lock does not block a job or a dispatch anywhere else.",
                fix=f"Make redis or database the default store ({place_of(app.config.default_cache_store)}).",
            )
