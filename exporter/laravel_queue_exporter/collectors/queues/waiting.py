"""How long the jobs of one queue have waited, and whether anything takes them."""

import math
from collections import deque

from laravel_queue_exporter.collectors.queues.outages import RECOVERY_SECONDS, Outages
from laravel_queue_exporter.collectors.queues.skew import Skew
from laravel_queue_exporter.model.readings import QueueCount, ReadyList, ReadyRows, ReadyTotal
from laravel_queue_exporter.model.saved_state import SavedWait

_MAX_COHORTS = 512


class ListWait:
    """A lower bound on how long the head of a Redis list has been in it.

    A payload's own timestamp is its first dispatch, which a delay, a backoff and `queue:retry` all
    leave alone. So the jobs are dated by the reading that first saw their place in the list.
    """

    def __init__(self, since: float | None) -> None:
        self._taken = 0
        # (jobs that had ever entered the list, when), oldest first.
        self._cohorts: deque[tuple[int, float]] = deque() if since is None else deque([(1, since)])

    def observe(self, length: int, taken: int | None, now: float) -> None:
        if taken is None or not length:
            self._cohorts.clear()
        self._taken += taken or 0
        while self._cohorts and self._cohorts[0][0] <= self._taken:
            self._cohorts.popleft()
        entered = self._taken + length
        if length and (not self._cohorts or self._cohorts[-1][0] < entered):
            self._cohorts.append((entered, now))
        if len(self._cohorts) > _MAX_COHORTS:
            # Two groups are merged under the later time, so that the result is still a lower bound.
            first, *rest = self._cohorts
            every_other = reversed(rest[::-2])  # Counted from the newest, which must stay.
            self._cohorts = deque([first, *every_other])

    @property
    def since(self) -> float | None:
        return self._cohorts[0][1] if self._cohorts else None


class Waiting:
    """The wait and stall clocks of one queue."""

    def __init__(self, saved: SavedWait, skew: Skew) -> None:
        self.wait_seconds: float | None = 0.0
        self.stalled_seconds = 0.0
        self.moved = False
        self.head = saved.head
        self._skew = skew
        self._rows: ReadyRows | None = None
        self._rows_since = 0.0
        self._ready = 0
        self._counted_at = -math.inf
        self._stalled_since = saved.stalled_since
        # One allowance serves a whole stall, so that a store that keeps failing cannot hide the stall.
        self._recovery_left: float = RECOVERY_SECONDS
        self._list = ListWait(saved.waiting_since if isinstance(saved.head, str) else None)
        self._due_since = saved.waiting_since if saved.head is None else None

    def observe(
        self, count: QueueCount, now: float, outages: Outages, *, busy: bool, last_taken_at: float
    ) -> None:
        """Records a count. `busy` means that something other than a stall explains a wait."""
        moved = (
            last_taken_at > self._counted_at
            or count.ready < self._ready
            or bool(count.started or count.completed)
        )
        self._leave_out_outages(outages, now)
        self._ready, self._counted_at = count.ready, now
        match count.waiting:
            case ReadyRows() as rows:
                # A lower id is a delayed job that fell due, not a sign of a worker.
                moved |= isinstance(self.head, int) and rows.head_id > self.head
                self._observe_rows(rows, now)
            case ReadyList() as ready:
                moved |= self._observe_list(ready, now)
            case ReadyTotal():
                self.wait_seconds = None
            case None if not count.ready:
                self.head, self.wait_seconds, self._due_since = None, 0, None
                self._list.observe(0, None, now)
            case None if not (busy or moved):
                return  # The job was too large to read this time. Both clocks are kept until it is read.
        self.moved = moved
        if busy or not count.ready:
            self._stalled_since = None
        elif moved or self._stalled_since is None:
            self._stalled_since, self._recovery_left = now, RECOVERY_SECONDS
        self.stalled_seconds = 0 if self._stalled_since is None else max(now - self._stalled_since, 0)

    def save(self) -> SavedWait:
        since = self._due_since if self.head is None else self._list.since
        return SavedWait(head=self.head, waiting_since=since, stalled_since=self._stalled_since)

    def _leave_out_outages(self, outages: Outages, now: float) -> None:
        """The stall clock is paused while no worker could have taken a job. It never runs back."""
        if self._stalled_since is not None:
            start = max(self._stalled_since, self._counted_at)
            recovering = min(outages.seconds_recovering(start, now), self._recovery_left)
            self._recovery_left -= recovering
            self._stalled_since += outages.seconds_down(start, now) + recovering

    def _observe_rows(self, rows: ReadyRows, now: float) -> None:
        # A stamp is converted only once, so that no later step of a clock moves it.
        if rows != self._rows:
            self._rows, self._rows_since = rows, min(self._skew.at(rows.since), now)
        self.head, self.wait_seconds = rows.head_id, max(now - self._rows_since, 0)

    def _observe_list(self, ready: ReadyList, now: float) -> bool:
        same_head = ready.head == self.head
        taken = 0 if ready.taken is None and same_head else ready.taken
        moved = ready.due_moved or bool(taken) or (self.head is not None and not same_head)
        self.head = ready.head
        self._list.observe(ready.length, taken, now)
        if not ready.due:
            self._due_since = None
        elif ready.due_moved or self._due_since is None:
            self._due_since = now
        since = min(at for at in (self._list.since, self._due_since, now) if at is not None)
        self.wait_seconds = now - since
        return moved
