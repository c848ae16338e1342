"""How close each running job is to being handed out again."""

import math
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from laravel_queue_exporter.collectors.queues.leases.records import TrackedLease
from laravel_queue_exporter.collectors.queues.leases.states import Trust
from laravel_queue_exporter.collectors.queues.leases.tracker import LeaseTracker
from laravel_queue_exporter.collectors.queues.stall import Cover
from laravel_queue_exporter.laravel.timeouts import LeaseLength, timeout_of
from laravel_queue_exporter.model.names import UNKNOWN_CLASS
from laravel_queue_exporter.model.readings import Job
from laravel_queue_exporter.model.snapshot import LeaseView, Risk

NEAR_EXPIRY_RATIO = 0.8
# Stamps are cut to whole seconds, and a worker's alarm takes a moment.
_TIMEOUT_GRACE_SECONDS = 3
_STAMP_ROUNDING_SECONDS = 1
_STAMP = attrgetter("lease.stamp")


class FinishedRun(NamedTuple):
    """A run that a worker ended before its deadline."""

    job: Job
    seconds: float  # At least this long.
    outlived_timeout: bool


def lease_views(tracker: LeaseTracker, since: float) -> list[tuple[LeaseView, Cover]]:
    """The leases seen from `since` on, oldest first, each with how far it explains a wait."""
    length, clock_suspect = tracker.check.lease_length, tracker.clock_suspect
    views = []
    for tracked in sorted(tracker.tracked.values(), key=_STAMP):
        if tracked.last_seen >= since:
            view = _view(tracker, tracked, length, clock_suspect=clock_suspect)
            views.append((view, _cover(tracker, tracked, view)))
    return views


def finished_runs(tracker: LeaseTracker, finished: Iterable[TrackedLease]) -> Iterator[FinishedRun]:
    length, clock_suspect = tracker.check.lease_length, tracker.clock_suspect
    for tracked in finished:
        if tracked.lease.job is None:
            continue
        view = _view(tracker, tracked, length, clock_suspect=clock_suspect)
        seconds = max(
            (view.age_seconds or 0) - _STAMP_ROUNDING_SECONDS, tracked.last_seen - tracked.first_seen
        )
        # With no deadline known, a job that timed out looks the same once a worker has failed it.
        timers_known = bool(view.timeout_seconds) and view.remaining_seconds is not None
        yield FinishedRun(tracked.lease.job, seconds, timers_known and not _within_timers(view))


def _view(
    tracker: LeaseTracker, tracked: TrackedLease, length: LeaseLength, *, clock_suspect: bool
) -> LeaseView:
    lease, now, exact = tracked.lease, tracked.last_seen, length.exact
    as_stored = not clock_suspect and tracked.trust is not Trust.SUSPECT
    if as_stored and not tracker.check.outlived:
        deadline = tracker.deadline(tracked)
    else:
        deadline = tracker.runs_out_by(tracked, clock_suspect=clock_suspect)
    age = _stored_age(tracker, tracked, exact) if as_stored else max(now - tracked.first_seen, 0)
    safety = tracker.safety_of(lease.job, length)

    risk: Risk | None = "unsafe_timeout" if safety == "unsafe" else None
    near_from = math.inf if deadline is None else deadline - (1 - NEAR_EXPIRY_RATIO) * length.least
    if safety != "safe" and tracked.seen_running_at >= near_from:
        risk = "near_expiry"
    return LeaseView(
        uuid=lease.job.uuid if lease.job else None,
        job_class=lease.job.job_class if lease.job else UNKNOWN_CLASS,
        attempt=lease.attempt,
        age_seconds=age,
        remaining_seconds=None if deadline is None else deadline - now,
        used_ratio=age / exact if age is not None and exact else None,
        timeout_seconds=timeout_of(lease.job, tracker.timers),
        timeout=safety,
        risk=risk,
    )


def _stored_age(tracker: LeaseTracker, tracked: TrackedLease, lease_seconds: int | None) -> float | None:
    since_stamp = tracked.last_seen - tracker.timeline.at(tracked.lease.stamp)
    if tracker.stamp == "start":
        return max(since_stamp, 0)
    return None if lease_seconds is None else max(since_stamp + lease_seconds, 0)


def _cover(tracker: LeaseTracker, tracked: TrackedLease, view: LeaseView) -> Cover:
    if tracker.is_looping(tracked.lease):
        return Cover.NONE
    if view.timeout_seconds and not tracker.outlives_its_timeout(view.job_class):
        age = tracked.last_seen - tracked.first_seen if view.age_seconds is None else view.age_seconds
        return Cover.WITHIN_TIMEOUT if age <= view.timeout_seconds + _TIMEOUT_GRACE_SECONDS else Cover.NONE
    if view.remaining_seconds is None:
        return Cover.UNTIMED
    # Past its deadline, Laravel itself gives the worker up for dead.
    return Cover.EXCUSED if view.remaining_seconds > 0 else Cover.NONE


def _within_timers(lease: LeaseView) -> bool:
    if lease.timeout_seconds and lease.age_seconds is not None:
        return lease.age_seconds <= lease.timeout_seconds + _TIMEOUT_GRACE_SECONDS
    return lease.remaining_seconds is None or lease.remaining_seconds > 0
