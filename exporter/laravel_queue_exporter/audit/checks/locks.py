"""Overlap and unique locks that block jobs for good, fail them, or guard nothing."""

from laravel_queue_exporter.audit.audited_app import AuditedApp, Taker
from laravel_queue_exporter.audit.checks.retries import tries_of
from laravel_queue_exporter.audit.violation import Seen, Violation, place_of
from laravel_queue_exporter.model.app_jobs import OverlapLock, QueuedClass
from laravel_queue_exporter.model.facts import Unknown, value_of
from laravel_queue_exporter.model.findings import Gap, Location

_REACH_OF_LOCAL_DRIVERS = {
    "file": "only one server sees",
    "apc": "only one server sees",
    "octane": "only one server sees",
    "array": "only one process sees",
    "null": "keeps nothing",
}


def overlap_lock_never_expires(app: AuditedApp) -> Seen:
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


def overlap_lock_single_try(app: AuditedApp) -> Seen:
    pairs, gaps = app.failing("the tries of jobs with overlap locks", _fails_when_released)
    yield from gaps
    for job, _ in pairs:
        yield Violation(
            cause="WithoutOverlapping",
            at=Location(_releasing_locks(job)[0].place, job.name),
            message=f"{job.name} uses WithoutOverlapping and has 1 try. Finding the lock taken uses that try "
            "up, so the job is failed without ever running.",
            fix="Give the job more $tries or a retryUntil(), or add ->dontRelease() to drop it.",
            numbers={"tries": 1},
        )


def _releasing_locks(job: QueuedClass) -> list[OverlapLock]:
    return [lock for lock in job.overlap_locks if value_of(lock.releases)]


def _fails_when_released(job: QueuedClass, taker: Taker) -> bool:
    return bool(_releasing_locks(job)) and value_of(job.retry_until) is False and tries_of(job, taker) == 1


def lock_store_not_shared(app: AuditedApp) -> Seen:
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
        elif reach := _REACH_OF_LOCAL_DRIVERS.get(driver.value):
            yield Violation(
                cause="default cache store",
                at=Location(places[0], job.name),
                message=f"{job.name} takes a lock in the default cache store, whose {driver.value} driver "
                f"{reach}. It does not keep out a job or a dispatch anywhere else.",
                fix=f"Make redis or database the default store ({place_of(app.config.default_cache_store)}).",
            )
