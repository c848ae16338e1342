"""Every check, listed once. The ids are stable: baselines, ignore files and metrics use them."""

from collections.abc import Callable
from typing import NamedTuple

from laravel_queue_exporter.audit.audited_app import AuditedApp
from laravel_queue_exporter.audit.checks import (
    after_commit,
    cache_sharing,
    config_cache,
    enforcement,
    horizon_setup,
    horizon_supervisors,
    housekeeping,
    ignored_property,
    locks,
    long_lease,
    retries,
    retry_after,
    shared_queue,
    stop_wait,
    timeouts,
    unconsumed,
)
from laravel_queue_exporter.audit.violation import CheckResults
from laravel_queue_exporter.model.findings import Level


class Check(NamedTuple):
    """One kind of problem. `docs/audit.md` has an entry for each."""

    run: Callable[[AuditedApp], CheckResults]
    severity: Level
    id: str
    title: str


CHECKS = (
    Check(
        timeouts.timeout_exceeds_retry_after,
        "error",
        "timeout-exceeds-retry-after",
        "A job can outlive its lease",
    ),
    Check(retry_after.retry_after_invalid, "error", "retry-after-invalid", "retry_after breaks the queue"),
    Check(
        horizon_setup.horizon_environment_missing,
        "error",
        "horizon-environment-missing",
        "Horizon starts no supervisors",
    ),
    Check(
        cache_sharing.cache_shares_queue_database,
        "error",
        "cache-shares-queue-database",
        "Clearing the cache deletes queued jobs",
    ),
    Check(
        shared_queue.queue_lease_conflict,
        "error",
        "queue-lease-conflict",
        "One queue has two retry_after values",
    ),
    Check(
        timeouts.timeout_margin_thin,
        "warning",
        "timeout-margin-thin",
        "A timeout is too close to retry_after",
    ),
    Check(
        horizon_supervisors.job_timeout_exceeds_horizon,
        "warning",
        "job-timeout-exceeds-horizon",
        "Horizon can kill a job before its timeout",
    ),
    Check(stop_wait.stop_wait_too_short, "warning", "stop-wait-too-short", "A deploy can kill a running job"),
    Check(
        enforcement.timeout_not_enforced,
        "warning",
        "timeout-not-enforced",
        "Nothing stops a job at its timeout",
    ),
    Check(
        retry_after.retry_after_uncast,
        "warning",
        "retry-after-uncast",
        "Setting a variable would break the queue",
    ),
    Check(
        horizon_supervisors.horizon_tries_missing,
        "warning",
        "horizon-tries-missing",
        "A Horizon supervisor retries forever",
    ),
    Check(
        ignored_property.job_retry_after_ignored,
        "warning",
        "job-retry-after-ignored",
        "A job sets retry_after, which does nothing",
    ),
    Check(unconsumed.queue_without_worker, "warning", "queue-without-worker", "No worker takes from a queue"),
    Check(
        locks.overlap_lock_never_expires,
        "warning",
        "overlap-lock-never-expires",
        "A killed job leaves its lock behind",
    ),
    Check(
        locks.overlap_lock_single_try,
        "warning",
        "overlap-lock-single-try",
        "A job fails if its lock is taken",
    ),
    Check(
        locks.lock_store_not_shared, "warning", "lock-store-not-shared", "Other servers do not see the locks"
    ),
    Check(
        config_cache.config_cache_stale,
        "warning",
        "config-cache-stale",
        "The cached config differs from its sources",
    ),
    Check(
        horizon_setup.horizon_driver_not_redis,
        "warning",
        "horizon-driver-not-redis",
        "Horizon is used with a driver other than Redis",
    ),
    Check(
        after_commit.after_commit_off,
        "info",
        "after-commit-off",
        "A job can start before its transaction commits",
    ),
    Check(
        cache_sharing.cache_shares_queue_server,
        "info",
        "cache-shares-queue-server",
        "The cache and the queues share a Redis server",
    ),
    Check(
        housekeeping.failed_jobs_never_pruned,
        "info",
        "failed-jobs-never-pruned",
        "The failed jobs table is never pruned",
    ),
    Check(
        housekeeping.workers_never_recycled,
        "info",
        "workers-never-recycled",
        "A worker runs until it is restarted",
    ),
    Check(
        retries.retries_without_backoff,
        "info",
        "retries-without-backoff",
        "Failed jobs are retried with no delay",
    ),
    Check(
        long_lease.short_jobs_on_long_lease,
        "info",
        "short-jobs-on-long-lease",
        "Short jobs are slow to come back after a crash",
    ),
)
