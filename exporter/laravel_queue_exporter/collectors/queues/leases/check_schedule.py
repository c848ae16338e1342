"""Says when to look at leases next, and at what. Deadlines are whole seconds, so looks are batched."""

import math
from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Protocol

from laravel_queue_exporter.collectors.queues.leases.tracker import LEAD, LeaseTracker
from laravel_queue_exporter.model.readings import LeaseCheck, LeaseReading, QueueKey

# Aiming a little late keeps an error in the estimate of the store's clock from wasting a look.
_AIM = 0.02
# A verdict waits for the search that starts at the same moment.
_VERDICT_AIM = 0.15
_QUICK_LOOK = 0.1
_LONG_LEASE, _TRUSTED_SECONDS = 40, 20

Trackers = Mapping[QueueKey, LeaseTracker]


def next_beat(now: float, period: float = 1) -> float:
    """The next moment, half a second off a whole second, at which a stamp tells the most."""
    return ((now - LEAD - _AIM / 2) // period + 1) * period + LEAD + _AIM


class LookPlanner(Protocol):
    """Plans the looks of one store."""

    late_looks: int

    def next_at(self, trackers: Trackers, now: float) -> float: ...

    def plan(self, trackers: Trackers, now: float) -> LeaseCheck | None: ...

    def note_answer(self, look: LeaseCheck, reading: LeaseReading) -> None: ...

    def note_clock_step(self) -> None: ...


class EverySecond:
    """For a store that holds deadlines and can count them for next to nothing: a look each second."""

    def __init__(self) -> None:
        self.late_looks = 0
        self._looked_through: int | None = None
        self._took: deque[float] = deque([0], maxlen=3)  # By looks that fetched payloads.

    def next_at(self, trackers: Trackers, now: float) -> float:
        if trackers and self._looked_through is not None and self._looked_through < math.floor(now + LEAD):
            return now
        # On a slow network, an extra look would still be under way when the next deadline comes.
        learning = max(self._took) < _QUICK_LOOK and any(
            tracker.check.wants_finer_looks for tracker in trackers.values()
        )
        return next_beat(now, 0.5 if learning else 1)

    def plan(self, trackers: Trackers, now: float) -> LeaseCheck | None:
        if not trackers:
            self._looked_through = None
            return None
        through = math.floor(now + LEAD)
        after = through - 1 if self._looked_through is None else min(self._looked_through, through)
        newest, due = {}, []
        for queue, tracker in trackers.items():
            # A long lease is listed well before its deadline, and its stamp can wait to be checked.
            leisurely = tracker.check.lease_length.least >= _LONG_LEASE and not tracker.doubted
            none_due = leisurely and tracker.listed_at > now - _TRUSTED_SECONDS and tracker.oldest > through
            if after < through and not none_due:
                due.append(queue)
            checked = leisurely and tracker.check.last_fit_at > now - _TRUSTED_SECONDS
            if tracker.check.wants_finer_looks or (after < through and not checked):
                newest[queue] = tracker.newest
        if after == through and not newest:
            return None
        return LeaseCheck(due_after=after, due_through=through, due=frozenset(due), newest=newest)

    def note_answer(self, look: LeaseCheck, reading: LeaseReading) -> None:
        if self._looked_through is not None and look.due_after < look.due_through:
            self.late_looks += reading.ended > look.due_after + 1
        if any(listing.leases for _, listing in reading.listings):
            self._took.append(reading.ended - reading.started)
        self._looked_through = math.floor(min(look.due_through, reading.started + LEAD))

    def note_clock_step(self) -> None:
        self._looked_through = None


class AtDeadlines:
    """For a store where finding leases is costly: reads known rows by id, when they matter."""

    def __init__(self, interval: float) -> None:
        self.late_looks = 0
        # A little over the interval, so that a search at that pace makes this unnecessary.
        self._refresh = max(interval, 1) + 0.6
        # Kept from when a look was planned: by the time a late one comes, its lease may be gone.
        self._next_deadline = math.inf

    def next_at(self, trackers: Trackers, now: float) -> float:
        times = [now + self._refresh]
        for tracker in trackers.values():
            times += [tracked.last_seen + self._refresh for tracked in tracker.tracked.values()]
            for at, tracked in tracker.wanted_looks():
                times.append(at + (_VERDICT_AIM if tracked.held_at_deadline else _AIM))
                if not tracked.held_at_deadline:
                    self._next_deadline = min(self._next_deadline, at + LEAD)
        return min(times)

    def plan(self, trackers: Trackers, now: float) -> LeaseCheck | None:
        rows: dict[QueueKey, set[int]] = defaultdict(set)
        for queue, tracker in trackers.items():
            wanted = [tracked for at, tracked in tracker.wanted_looks() if at <= now]
            stale = [t for t in tracker.tracked.values() if t.last_seen + self._refresh <= now + LEAD]
            for tracked in (*wanted, *stale):
                rows[queue].add(tracked.lease.row_id or 0)
        deadline, self._next_deadline = self._next_deadline, math.inf
        if not rows:
            self.late_looks += now > deadline
            return None
        return LeaseCheck(due_through=deadline, rows={queue: frozenset(ids) for queue, ids in rows.items()})

    def note_answer(self, look: LeaseCheck, reading: LeaseReading) -> None:
        self.late_looks += reading.ended > look.due_through

    def note_clock_step(self) -> None:
        self._next_deadline = math.inf
