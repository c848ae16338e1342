"""How many workers a load needs, and a timer ladder that fits the longest run."""

import math
from dataclasses import dataclass

HOUR = 3600
# Jobs arrive in bursts, so waits grow steeply as workers get busier than this.
TARGET_UTILISATION = 0.8

# Each timer exceeds the one before it by this fraction, or by these seconds if that is more.
_TIMEOUT_MARGIN = (0.10, 10)
_LEASE_MARGIN = (0.05, 30)


@dataclass(frozen=True, slots=True)
class ProposedLadder:
    """Timers in seconds. The job's timeout ends first, then Horizon's, then the lease."""

    timeout: int
    horizon_timeout: int
    retry_after: int
    stop_wait: int


@dataclass(frozen=True, slots=True)
class Workload:
    """The inputs of `plan`. None means that the value was not given."""

    jobs_per_hour: int | None = None
    job_seconds: float | None = None
    workers: int | None = None
    longest_job: float | None = None


@dataclass(frozen=True, slots=True)
class Plan:
    """Each answer is None unless its inputs were given."""

    busy_workers: float | None
    workers_needed: int | None
    workers_with_headroom: int | None
    jobs_per_hour: int | None
    utilisation: float | None
    ladder: ProposedLadder | None


def busy_workers(jobs_per_second: float, job_seconds: float) -> float:
    """The mean number of jobs in progress, by Little's law."""
    return jobs_per_second * job_seconds


def whole_workers(busy: float) -> int:
    return math.ceil(_without_float_noise(busy))


def ladder_for_longest_run(seconds: float) -> ProposedLadder:
    return ladder_for_timeout(_rung_above(seconds, *_TIMEOUT_MARGIN))


def ladder_for_timeout(timeout: int) -> ProposedLadder:
    retry_after = _rung_above(timeout, *_LEASE_MARGIN)
    return ProposedLadder(timeout, (timeout + retry_after) // 2, retry_after, stop_wait=retry_after)


def make_plan(workload: Workload) -> Plan:
    seconds, workers = workload.job_seconds, workload.workers
    busy = capacity = None
    if seconds and workload.jobs_per_hour:
        busy = busy_workers(workload.jobs_per_hour / HOUR, seconds)
    if seconds and workers:
        capacity = math.floor(_without_float_noise(workers * HOUR / seconds))
    return Plan(
        busy_workers=busy and _without_float_noise(busy),
        workers_needed=whole_workers(busy) if busy else None,
        workers_with_headroom=whole_workers(busy / TARGET_UTILISATION) if busy else None,
        jobs_per_hour=capacity,
        utilisation=_without_float_noise(busy / workers) if busy and workers else None,
        ladder=ladder_for_longest_run(workload.longest_job) if workload.longest_job else None,
    )


def _rung_above(seconds: float, fraction: float, min_seconds: int) -> int:
    """Adds a margin, and rounds up to a number that a person would write: two digits, then zeros."""
    wanted = math.ceil(_without_float_noise(seconds + max(seconds * fraction, min_seconds)))
    step: int = 10 ** max(1, len(str(wanted)) - 2)
    return math.ceil(wanted / step) * step


def _without_float_noise(number: float) -> float:
    """Removes floating-point error, so that a whole number is not rounded up by one worker."""
    return float(f"{number:.12g}")
