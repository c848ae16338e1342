"""The rates of one queue and the workers that they need, from how its jobs move between counts."""

from collections import deque
from dataclasses import dataclass

from laravel_queue_exporter.laravel.capacity import busy_workers
from laravel_queue_exporter.model.readings import QueueCount
from laravel_queue_exporter.model.snapshot import FlowView
from laravel_queue_exporter.model.workers import Throughput

_WINDOW_SECONDS = 60
_MIN_WINDOW_SECONDS = 10
# Once a queue has been drained between two counts, short jobs may have been missed.
_MEASURED_SHARE = 0.8
_GROWTH_SECONDS = 300
_GROWTH_JOBS, _GROWTH_SHARE = 10, 0.02
_TICKS_PER_SECOND = 1_000_000
_UNKNOWN = FlowView()


@dataclass(slots=True)
class _Interval:
    """The time between two counts."""

    ended: float
    ticks: int
    completed: int | None
    growth: int  # Of ready and reserved jobs together.
    working: int  # The unexpired leases at both counts together, which is twice their mean.
    drained: bool


class _Window:
    """The recent intervals and their sums. Those are whole numbers, so that no error builds up in them."""

    def __init__(self) -> None:
        self.intervals: deque[_Interval] = deque()
        self.ticks = self.working_ticks = self.growth = self.drained = 0
        # Of the intervals whose completed jobs are known.
        self.measured_ticks = self.completed = self.measured_growth = 0

    def add(self, interval: _Interval) -> None:
        self.intervals.append(interval)
        self._sum(interval, 1)

    def drop_through(self, time: float) -> None:
        while self.intervals and self.intervals[0].ended <= time:
            self._sum(self.intervals.popleft(), -1)

    def _sum(self, interval: _Interval, sign: int) -> None:
        ticks, growth = sign * interval.ticks, sign * interval.growth
        self.ticks += ticks
        self.working_ticks += interval.working * ticks
        self.growth += growth
        self.drained += sign * interval.drained
        if interval.completed is not None:
            self.measured_ticks += ticks
            self.completed += sign * interval.completed
            self.measured_growth += growth


class Flow:
    """Rates count attempts: a release ends one and begins another."""

    def __init__(self) -> None:
        self._window = _Window()
        self._last: tuple[float, QueueCount] | None = None
        self._backlogs: deque[tuple[float, int]] = deque()
        self._growing_since: float | None = None
        self._seconds_down = 0.0

    def observe(self, count: QueueCount, now: float, seconds_down: float = 0) -> None:
        """`seconds_down`: for how much of the time since the last count the store could not be read."""
        # Outages are left out of every window, as if that time had not passed.
        self._seconds_down += seconds_down
        now -= self._seconds_down
        if self._last and now > self._last[0]:
            at, before = self._last
            growth = count.ready + count.reserved - before.ready - before.reserved
            self._window.add(
                _Interval(
                    ended=now,
                    ticks=round((now - at) * _TICKS_PER_SECOND),
                    completed=None if seconds_down else _completed(before, count),
                    growth=0 if seconds_down else growth,
                    working=_working(before) + _working(count),
                    drained=not count.ready,
                )
            )
        self._window.drop_through(now - _WINDOW_SECONDS)
        self._last = (now, count)
        self._follow_backlog(count.ready, now)

    def view(self, horizon: Throughput | None) -> FlowView:
        window = self._window
        if self._last is None or window.ticks < _MIN_WINDOW_SECONDS * _TICKS_PER_SECOND:
            return _UNKNOWN
        now, count = self._last
        busy = window.working_ticks / (2 * window.ticks)
        completions, arrivals = self._rates(horizon)
        job_seconds = busy / completions if completions and busy else None
        if horizon and horizon.job_seconds:
            job_seconds = horizon.job_seconds
        needed = None
        if arrivals is not None and job_seconds:
            needed = busy_workers(arrivals, job_seconds)
        elif window.drained:
            needed = busy
        clearing = (completions or 0) - (arrivals or 0)
        drain_seconds = count.ready / clearing if clearing > 0 else None
        return FlowView(
            arrivals_per_second=arrivals,
            completions_per_second=completions,
            busy_workers=busy,
            mean_job_seconds=job_seconds,
            workers_needed=needed,
            drain_seconds=drain_seconds if count.ready else 0,
            growing_seconds=0 if self._growing_since is None else now - self._growing_since,
        )

    def _rates(self, horizon: Throughput | None) -> tuple[float | None, float | None]:
        """Completions and arrivals a second."""
        window = self._window
        if (
            window.measured_ticks >= _MEASURED_SHARE * window.ticks
            and window.intervals[-1].completed is not None
        ):
            completed, seconds = max(window.completed, 0), window.measured_ticks / _TICKS_PER_SECOND
            return completed / seconds, max(completed + window.measured_growth, 0) / seconds
        if horizon is None:
            return None, None
        growth = window.growth * _TICKS_PER_SECOND / window.ticks
        return horizon.per_second, max(horizon.per_second + growth, 0)

    def _follow_backlog(self, ready: int, now: float) -> None:
        """The backlog counts as growing while it is clearly above its level of five minutes before."""
        if not self._backlogs or now >= self._backlogs[-1][0] + _GROWTH_SECONDS / 20:
            self._backlogs.append((now, ready))
        while len(self._backlogs) > 1 and self._backlogs[1][0] <= now - _GROWTH_SECONDS:
            self._backlogs.popleft()
        at, earlier = self._backlogs[0]
        if at > now - _GROWTH_SECONDS or ready - earlier < max(_GROWTH_JOBS, _GROWTH_SHARE * earlier):
            self._growing_since = None
        elif self._growing_since is None:
            self._growing_since = now


def _completed(before: QueueCount, count: QueueCount) -> int | None:
    if count.completed is not None or count.started is None:
        return count.completed
    return count.started - (count.reserved - before.reserved)


def _working(count: QueueCount) -> int:
    return count.reserved - (count.expired or 0)
