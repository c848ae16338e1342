"""Says when to check leases next, and which. Deadlines are whole seconds, so checks are batched."""

import math
from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Protocol

from laravel_queue_exporter.collectors.base.store_clock import Timeline
from laravel_queue_exporter.collectors.queues.leases.states import Phase
from laravel_queue_exporter.collectors.queues.leases.tracker import FINAL_LEAD, LEAD, LeaseTracker
from laravel_queue_exporter.model.readings import LeaseCheck, LeaseReading, QueueKey

# Aiming a little late keeps an error in the estimate of the store's clock from wasting a check.
_AIM_SECONDS = 0.02
# A verdict waits for the discovery that starts at the same moment.
_VERDICT_AIM_SECONDS = 0.15
_QUICK_CHECK_SECONDS = 0.1
# With leases this long, a recent listing or a recent stamp that fitted makes a check needless.
_LONG_LEASE_SECONDS, _RECENT_SECONDS = 40, 20
# Checks begin this long before a deadline, so that they notice a stall that could hold up a worker's delete.
_HEAD_START_SECONDS = 4
# On a crowded server, the stamps of new long leases are checked for this long at a time.
_SAMPLING_SECONDS = 5

Trackers = Mapping[QueueKey, LeaseTracker]


def next_half_second(store_time: float, period: float = 1) -> float:
    """The next moment, half a second off a whole second, at which a stamp tells the most."""
    return ((store_time - LEAD - _AIM_SECONDS / 2) // period + 1) * period + LEAD + _AIM_SECONDS


class CheckSchedule(Protocol):
    """Plans the lease checks of one store. Times are on its timeline."""

    late_checks: int

    def next_at(self, trackers: Trackers, now: float, slowdown: int, /) -> float: ...

    def plan(self, trackers: Trackers, now: float, slowdown: int, /) -> LeaseCheck | None: ...

    def note_answer(self, check: LeaseCheck, reading: LeaseReading) -> None: ...


class EverySecond:
    """For a store that holds deadlines and can count them for next to nothing: up to a check each second.

    A check asks for the leases that fall due, and for new ones, whose stamps show whether the clocks agree.
    """

    def __init__(self, timeline: Timeline) -> None:
        self.late_checks = 0
        self._timeline = timeline
        # The latest deadline that was checked, by the offset that the store's clock had then.
        self._last_checked: dict[float, int] = {}
        self._rests_until: float | None = None  # No deadline needs a check before this.
        self._final_check_at = -math.inf  # A lease was held near its deadline, so that is checked again.
        self._fetch_seconds: deque[float] = deque([0], maxlen=3)  # Of the checks that fetched payloads.

    def next_at(self, trackers: Trackers, now: float, slowdown: int) -> float:
        if now < self._final_check_at:
            return self._final_check_at + _AIM_SECONDS
        store_time, checked = self._timeline.store_time(now), self._checked_through(now)
        if trackers and checked is not None and checked < math.floor(store_time + LEAD):
            return now
        sampling_at, needed_at = _next_sampling_at(now, slowdown), math.inf
        for tracker in trackers.values():
            if (needed_at := min(needed_at, self._needed_at(tracker, now, sampling_at))) <= now + 1:
                break
        else:
            self._rests_until = needed_at
            return needed_at
        # On a slow network, an extra check would still be under way when the next deadline comes.
        learning = max(self._fetch_seconds) < _QUICK_CHECK_SECONDS and any(
            tracker.check.wants_finer_checks for tracker in trackers.values()
        )
        return self._timeline.at(next_half_second(store_time, 0.5 if learning else 1))

    def plan(self, trackers: Trackers, now: float, slowdown: int) -> LeaseCheck | None:
        if not trackers:
            self._last_checked = {}
            return None
        if now < self._final_check_at:
            return None
        through, checked = math.floor(self._timeline.store_time(now) + LEAD), self._checked_through(now)
        after = through - 1 if checked is None else min(checked, through)
        newest, due, recently = {}, [], now - _RECENT_SECONDS
        sampling = _next_sampling_at(now, slowdown) <= now
        for queue, tracker in trackers.items():
            long_leases = _has_long_leases(tracker)
            none_due = long_leases and tracker.listed_at > recently and tracker.oldest_stamp > through
            if after < through and not none_due:
                due.append(queue)
            stamps_fit = long_leases and (tracker.check.last_fit_at > recently or not sampling)
            if tracker.check.wants_finer_checks or (after < through and not stamps_fit):
                newest[queue] = tracker.newest_stamp
        if after == through and not newest:
            return None
        return LeaseCheck(due_after=after, due_through=through, due=frozenset(due), newest=newest)

    def note_answer(self, check: LeaseCheck, reading: LeaseReading) -> None:
        started, ended = map(self._timeline.store_time, (reading.started, reading.ended))
        if self._timeline.offset in self._last_checked and check.due_after < check.due_through:
            self.late_checks += ended > check.due_after + 1
        if any(listing.leases for _, listing in reading.listings):
            self._fetch_seconds.append(ended - started)
        checked = math.floor(min(check.due_through, started + LEAD))
        stamps = (lease.stamp for _, listing in reading.listings for lease in listing.leases)
        if started < checked - FINAL_LEAD and checked in stamps:
            self._final_check_at, checked = self._timeline.at(checked - FINAL_LEAD), checked - 1
        self._last_checked = {self._timeline.offset: checked}

    def _checked_through(self, now: float) -> int | None:
        """Ends any rest. None after a step of the clock, since the seconds that it jumped were not missed."""
        if self._rests_until is not None:
            rested_through = math.floor(self._timeline.store_time(min(self._rests_until, now)) + LEAD)
            self._last_checked, self._rests_until = {self._timeline.offset: rested_through}, None
        return self._last_checked.get(self._timeline.offset)

    def _needed_at(self, tracker: LeaseTracker, now: float, sampling_at: float) -> float:
        if not _has_long_leases(tracker) or tracker.check.wants_finer_checks:
            return now
        return min(
            self._timeline.at(tracker.oldest_stamp) - _HEAD_START_SECONDS,
            tracker.listed_at + _RECENT_SECONDS,
            max(tracker.check.last_fit_at + _RECENT_SECONDS, sampling_at),
        )


class AtDeadlines:
    """For a store where finding leases is costly: reads known rows by id, when they matter."""

    def __init__(self, interval: float) -> None:
        self.late_checks = 0
        # A little over the interval, so that a discovery at that pace makes a refresh needless.
        self._refresh_seconds = max(interval, 1) + 0.6
        # Kept from when a check was planned: by the time a late one comes, its lease may be gone.
        self._next_deadline = math.inf

    def next_at(self, trackers: Trackers, _now: float, _slowdown: int) -> float:
        times = [math.inf]  # Whatever finds a new lease wakes the check.
        for tracker in trackers.values():
            times += [tracked.last_seen + self._refresh_seconds for tracked in tracker.tracked.values()]
            for at, tracked in tracker.wanted_checks():
                if tracked.phase is Phase.DUE:
                    times.append(at + _VERDICT_AIM_SECONDS)
                else:
                    times.append(at + _AIM_SECONDS)
                    self._next_deadline = min(self._next_deadline, at + LEAD)
        return min(times)

    def plan(self, trackers: Trackers, now: float, _slowdown: int) -> LeaseCheck | None:
        rows: dict[QueueKey, set[int]] = defaultdict(set)
        for queue, tracker in trackers.items():
            wanted = [tracked for at, tracked in tracker.wanted_checks() if at <= now]
            stale = [t for t in tracker.tracked.values() if t.last_seen + self._refresh_seconds <= now + LEAD]
            for tracked in (*wanted, *stale):
                rows[queue].add(tracked.lease.row_id or 0)
        deadline, self._next_deadline = self._next_deadline, math.inf
        if not rows:
            self.late_checks += now > deadline
            return None
        return LeaseCheck(due_through=deadline, rows={queue: frozenset(ids) for queue, ids in rows.items()})

    def note_answer(self, check: LeaseCheck, reading: LeaseReading) -> None:
        self.late_checks += reading.ended > check.due_through


def _has_long_leases(tracker: LeaseTracker) -> bool:
    """A long lease is listed well before its deadline, and its stamp can wait to be checked."""
    return tracker.check.lease_length.least >= _LONG_LEASE_SECONDS and not tracker.clock_suspect


def _next_sampling_at(now: float, slowdown: int) -> float:
    """Stamps are checked all the time, or on a crowded server for a share of it."""
    cycle = _SAMPLING_SECONDS * (2 * slowdown - 1)
    return now if now % cycle < _SAMPLING_SECONDS else (now // cycle + 1) * cycle
