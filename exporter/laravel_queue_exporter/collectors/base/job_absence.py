"""What an application's queues show of a job that a lock or a batch is waiting for.

Each answer is a time: a lock or batch that has not changed since then has no such job.
Times are the monitor's own, so no difference between clocks can make a job look absent.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from laravel_queue_exporter.laravel.timeouts import is_unsafe_margin
from laravel_queue_exporter.model.first_seen import FirstSeen
from laravel_queue_exporter.model.names import OTHER, UNKNOWN_CLASS
from laravel_queue_exporter.model.snapshot import QueueView

NEVER = -math.inf
# Time for a transaction to commit and push its jobs, and for a scan to find a new queue.
SETTLING_SECONDS = 600
_SEVERAL_COUNTS_SECONDS = 15
# A count reaches us a little after it was taken.
_REPORT_LAG_SECONDS = 60
# How long a job with no timeout is taken to go on after losing its lease.
_UNLIMITED_RUN_SECONDS = 6 * 3600


@dataclass(frozen=True, slots=True)
class _Queue:
    view: QueueView
    counted_after: float
    emptied_after: float = NEVER
    # For each lease, its class and a time before it began.
    leases: dict[object, tuple[str, float]] = field(default_factory=dict)

    @property
    def empty(self) -> bool:
        return not (self.view.ready or self.view.delayed or self.view.reserved)

    @property
    def all_leases_listed(self) -> bool:
        return len(self.view.leases) >= self.view.reserved

    def leases_began_after(self, job_class: str | None) -> list[float]:
        """For each lease that may be of this class."""
        began = [after for name, after in self.leases.values() if _may_be(name, job_class)]
        return began if self.all_leases_listed else [NEVER]

    def recounted(self, view: QueueView, after: float) -> "_Queue":
        began_after = self.counted_after if self.all_leases_listed else NEVER
        leases = {name: self.leases.get(name, (job_class, began_after)) for name, job_class in _leases(view)}
        # Twice in a row, as one count can miss a job that is on the move.
        emptied = self.empty and _Queue(view, after).empty
        return _Queue(view, after, self.counted_after if emptied else self.emptied_after, leases)


class QueueEvidence:
    """Follows the queues of one application."""

    def __init__(self, *, watched: bool) -> None:
        self._watched = watched
        self._queues: dict[tuple[str, str, str], _Queue] = {}
        self._readable = False
        self._observed_at = self._observed_before = NEVER
        self.job_classes: frozenset[str] = frozenset()
        self._observed_seconds = 0.0

    def observe(self, views: Sequence[QueueView] | None, now: float, observed: float = math.inf) -> None:
        """`views` is None unless every queue can be read. `observed` comes from `ObservedTime`."""
        if self._readable and views is not None:
            self._observed_seconds += min(now - self._observed_at, observed)
        # A single run has no earlier count to go by, and takes its only one as current.
        after = self._observed_at if self._watched else now
        self._readable, self._observed_before, self._observed_at = views is not None, after, now
        if views is None:
            return
        known, self._queues = self._queues, {}
        for view in views:
            name = (view.application, view.connection, view.queue)
            if (queue := known.get(name)) is None:
                queue = _Queue(view, NEVER).recounted(view, after)
            elif view.counted_at != queue.view.counted_at:
                queue = queue.recounted(view, after)
            self._queues[name] = queue
        names = {each.job_class for view in views for each in view.job_classes}
        names |= {lease.job_class for view in views for lease in view.leases}
        self.job_classes = frozenset(names - {OTHER, UNKNOWN_CLASS})

    def take_observed_seconds(self) -> float:
        """For how long the queues have been observed since this was last called."""
        seconds, self._observed_seconds = self._observed_seconds, 0
        return seconds

    def none_queued_since(self, job_class: str | None = None) -> float:
        """No job of this class, or of any, is ready, delayed or reserved."""

        def of(queue: _Queue) -> float:
            occupied = queue.view.ready or queue.view.delayed or queue.leases_began_after(job_class)
            return queue.emptied_after - SETTLING_SECONDS if occupied else queue.counted_after

        return self._earliest(map(of, self._queues.values()), job_class)

    def none_running_since(self, job_class: str | None) -> float:
        """Every run of this class began later, as do those of jobs that keep being turned away."""

        def of(queue: _Queue) -> float:
            began = queue.leases_began_after(job_class)
            return min(began) - _REPORT_LAG_SECONDS if began else queue.counted_after

        return self._earliest(map(of, self._queues.values()), job_class)

    def _earliest(self, times: Iterable[float], job_class: str | None) -> float:
        if not self._readable:
            return NEVER
        # A job whose timeout is longer than its lease can still be running when storage shows nothing.
        runs = [
            _UNLIMITED_RUN_SECONDS if margin.unlimited else margin.timeout_seconds
            for queue in self._queues.values()
            for margin in queue.view.timeout_margins
            if is_unsafe_margin(margin) and _may_be(margin.job_class, job_class)
        ]
        return min(times, default=self._observed_before) - max(runs, default=0)


def judge(first_seen: FirstSeen, observed: float, no_job_since: float, now: float) -> tuple[FirstSeen, bool]:
    """Whether it has no job. Once that is proven it stays true, however busy the queues become.

    It has stayed unchanged for `observed` seconds in which it and the queues could be read.
    """
    long_enough = observed >= SETTLING_SECONDS
    if first_seen.settled and long_enough:
        return first_seen, True
    if max(first_seen.since, now - observed) > no_job_since:
        return FirstSeen(first_seen.since), False
    jobless_since = now if first_seen.jobless_since is None else first_seen.jobless_since
    settled = long_enough and now - jobless_since >= _SEVERAL_COUNTS_SECONDS
    return FirstSeen(first_seen.since, jobless_since, settled), True


def _leases(view: QueueView) -> list[tuple[object, str]]:
    return [((lease.uuid, lease.attempt, lease.job_class), lease.job_class) for lease in view.leases]


def _may_be(name: str, job_class: str | None) -> bool:
    # Before Laravel 11 no separator follows the class, so one name can match a longer one.
    return (
        job_class is None
        or name in {OTHER, UNKNOWN_CLASS}
        or name.startswith(job_class)
        or job_class.startswith(name)
    )
