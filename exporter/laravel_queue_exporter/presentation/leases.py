"""Sorts leases and breaches, and puts them into words."""

from collections.abc import Sequence

from laravel_queue_exporter.model.quantities import duration, timer
from laravel_queue_exporter.model.snapshot import Breach, LeaseView, NextStep, QueueView
from laravel_queue_exporter.model.unverified import UnverifiedCause, UnverifiedLease

_WORST_FIRST = ("expired", "near expiry", "unsafe timeout", "")

# Storage cannot tell a slow worker from a dead one, so none of these says that a job ran twice.
_IF_WORKER_MAY_BE_ALIVE: dict[NextStep, str] = {
    "run_again": "Laravel hands it to the next worker, so it may run twice.",
    "fail": "Laravel records it as failed, but it may still be running. Check before you retry it.",
    "unknown": "Laravel runs it again, or records it as failed while it may still be running. "
    "That depends on the worker's --tries, which is unknown.",
}
# A safe timeout would have ended the run before its lease.
_IF_TIMEOUT_IS_SAFE: dict[NextStep, str] = {
    "run_again": "Its worker is probably dead. Laravel hands it to the next worker.",
    "fail": "Its worker is probably dead. Laravel records it as failed.",
    "unknown": "Its worker is probably dead. Laravel runs it again or fails it. "
    "That depends on the worker's --tries, which is unknown.",
}
_WHY_UNVERIFIED: dict[UnverifiedCause, str] = {
    "store_down": "Its store was down at its deadline, so it may have run twice.",
    "taken_again": "Its deadline was not watched, and it was taken again, so it may have run twice.",
    "not_watched": "Its deadline was not watched. Nothing suggests that it ran twice.",
    "timers_disagree": "Its stored deadline could not be trusted. Nothing suggests that it ran twice.",
}


def ranked_leases(queues: Sequence[QueueView]) -> list[tuple[QueueView, LeaseView]]:
    leases = ((queue, lease) for queue in queues for lease in queue.leases)
    return sorted(leases, key=lambda pair: _urgency(pair[1]))


def reserved_jobs(queues: Sequence[QueueView]) -> int:
    """Counts and leases are read at different moments, and some stores show no leases."""
    return sum(max(queue.reserved, len(queue.leases)) for queue in queues)


def lease_risk(lease: LeaseView) -> str:
    if lease.remaining_seconds is not None and lease.remaining_seconds <= 0:
        return "expired"
    return (lease.risk or "").replace("_", " ")


def time_used(queue: QueueView, lease: LeaseView) -> str:
    """Without `retry_after`, a database knows only when a lease began and Redis only when it ends."""
    if lease.age_seconds is not None and queue.retry_after_seconds is not None:
        return f"{duration(lease.age_seconds)} of {duration(queue.retry_after_seconds)}"
    if lease.age_seconds is not None:
        return f"held {duration(lease.age_seconds)}"
    if lease.remaining_seconds is not None:
        return f"{duration(abs(lease.remaining_seconds))} {'left' if lease.remaining_seconds > 0 else 'over'}"
    return timer("retry_after", queue.retry_after_seconds)


def latest_breaches(queues: Sequence[QueueView]) -> list[tuple[QueueView, Breach]]:
    breaches = ((queue, breach) for queue in queues for breach in queue.breaches)
    return sorted(breaches, key=lambda pair: -pair[1].at)


def latest_unverified(queues: Sequence[QueueView]) -> list[tuple[QueueView, UnverifiedLease]]:
    """Those that may well have run twice come first."""
    leases = ((queue, lease) for queue in queues for lease in queue.unverified)
    return sorted(leases, key=lambda pair: (not pair[1].is_suspect, -pair[1].at))


def why_unverified(lease: UnverifiedLease) -> str:
    return _WHY_UNVERIFIED[lease.cause]


def recent_breaches(queues: Sequence[QueueView]) -> int:
    """The number of breaches in the last hour. A queue lists only its latest ones, but counts them all."""
    return sum(max(len(queue.breaches), sum(n.recent for n in queue.breach_counts)) for queue in queues)


def outcome(breach: Breach) -> str:
    return (_IF_TIMEOUT_IS_SAFE if breach.timeout == "safe" else _IF_WORKER_MAY_BE_ALIVE)[breach.next_step]


def _urgency(lease: LeaseView) -> tuple[float, ...]:
    return _WORST_FIRST.index(lease_risk(lease)), -(lease.used_ratio or 0), -(lease.age_seconds or 0)
