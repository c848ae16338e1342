"""Laravel's rules on timeouts, tries and leases."""

import math
from typing import NamedTuple

from laravel_queue_exporter.model.readings import Job
from laravel_queue_exporter.model.settings import Timers
from laravel_queue_exporter.model.snapshot import NextStep, Safety, TimeoutMargin


class LeaseLength(NamedTuple):
    """The range that a queue's `retry_after` is known to lie in."""

    least: float = 0
    most: float = math.inf
    likely: int | None = None  # An estimate. It can be shown, but cannot prove a timeout safe.

    @property
    def exact(self) -> int | None:
        return int(self.least) if self.least == self.most else self.likely


def timeout_of(job: Job | None, timers: Timers) -> float | None:
    return None if job is None else timeout_under(job.timeout, timers)


def timeout_under(job_timeout: float | None, timers: Timers) -> float | None:
    """A job's own timeout replaces the worker's, even when it is longer. 0 is unlimited."""
    if not timers.timeout_enforced:
        return 0
    timeout = timers.worker_timeout if job_timeout is None else job_timeout
    return None if timeout is None else max(timeout, 0)


def timeout_safety(timeout: float | None, lease: LeaseLength) -> Safety:
    """The one rule for whether a timeout is safe. A timeout of 0 is unlimited, so no lease is long enough.

    A timeout that equals the lease is unsafe: the lease starts first, and is rounded down to whole seconds.
    """
    if timeout is None:
        return "unknown"
    if timeout == 0 or timeout >= lease.most:
        return "unsafe"
    return "safe" if timeout < lease.least else "unknown"


def is_unsafe(timeout: float | None, retry_after: float | None) -> bool:
    """Whether a job is known to be able to outlive its lease. None is unknown, for either value."""
    return timeout_safety(timeout, _lease_of(retry_after)) == "unsafe"


def is_safe(timeout: float | None, retry_after: float | None) -> bool:
    """Whether a timeout is known to end before the lease. An unknown timeout is neither safe nor unsafe."""
    return timeout_safety(timeout, _lease_of(retry_after)) == "safe"


def is_unsafe_margin(margin: TimeoutMargin) -> bool:
    """Uses the lease that the margin was measured against, which may differ from the configured one."""
    return is_unsafe(margin.timeout_seconds, margin.timeout_seconds + (margin.margin_seconds or 0))


def _lease_of(retry_after: float | None) -> LeaseLength:
    return LeaseLength() if retry_after is None else LeaseLength(retry_after, retry_after)


def next_step(job: Job | None, attempt: int | None, timers: Timers, at: float) -> NextStep:
    """What a worker does when it takes the job again at `at`."""
    if job is None:
        return "unknown"
    if job.retry_until:
        return "run_again" if at <= job.retry_until else "fail"
    tries = timers.worker_tries if job.max_tries is None else job.max_tries
    if tries == 0:
        return "run_again"
    if tries is None or attempt is None:
        return "unknown"
    return "run_again" if attempt < tries else "fail"
