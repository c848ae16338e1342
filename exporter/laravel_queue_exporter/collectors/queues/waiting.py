"""How long the ready jobs of one queue have waited, and whether anything takes them."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace

from laravel_queue_exporter.collectors.queues.skew import Skew
from laravel_queue_exporter.model.readings import Bookmark, QueueCount, ReadyList, ReadyRows, ReadyTotal
from laravel_queue_exporter.model.saved_state import SavedWait

_MAX_COHORTS, _MAX_SAVED_COHORTS = 512, 32

_Cohort = tuple[int, float]


class ListWait:
    """A lower bound on how long the head of a Redis list has been in it.

    A payload's own timestamp is its first dispatch, which a delay, a backoff and `queue:retry` all
    leave alone. So the jobs are dated by the reading that first saw their place in the list.
    """

    def __init__(self, cohorts: Iterable[_Cohort]) -> None:
        self._taken = 0
        # (jobs that had ever entered the list, when), oldest first.
        self._cohorts = deque(cohorts)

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
            self._cohorts = deque(_halved(self._cohorts))

    @property
    def since(self) -> float | None:
        return self._cohorts[0][1] if self._cohorts else None

    def save(self) -> tuple[_Cohort, ...]:
        cohorts = list(self._cohorts)
        while len(cohorts) > _MAX_SAVED_COHORTS:
            cohorts = _halved(cohorts)
        return tuple((entered - self._taken, at) for entered, at in cohorts)


class Waiting:
    """Compares each count of a queue with the one before it, which may be from before a restart."""

    def __init__(self, saved: SavedWait, skew: Skew) -> None:
        self.wait_seconds: float | None = 0.0
        self.moved = False  # A job that was ready has gone.
        # Whether a job that was ready is known to be ready still. None if the store does not say.
        self.stayed: bool | None = False
        self.head = saved.head
        self.bookmark = saved.bookmark
        self._skew = skew
        self._ready = saved.ready
        self._stamp, self._stamp_at = saved.ready_since, saved.waiting_since
        self._due_since = saved.due_since
        of_head = [(1, saved.waiting_since)] if isinstance(saved.head, str) and saved.waiting_since else []
        self._list = ListWait(saved.cohorts or of_head)

    def observe(self, count: QueueCount, now: float) -> None:
        # A row that commits late makes `completed` negative.
        self.moved = max(count.started or 0, count.completed or 0) > 0
        match count.waiting:
            case ReadyRows() as rows:
                self._observe_rows(rows, now)
            case ReadyList() as ready:
                self._observe_list(ready, now)
            case ReadyTotal():
                self.wait_seconds = self.stayed = None
            case None if count.ready:
                self.stayed = None  # The next job was too large to read this time.
            case None:
                self.head = self.bookmark = self._due_since = self._stamp = None
                self.wait_seconds, self.stayed = 0, False
                self._list.observe(0, None, now)
        # While the same job is next, fewer ready jobs only mean that a clock has stepped back.
        self.moved |= not self.stayed and count.ready < self._ready
        self._ready = count.ready

    def save(self, stall: SavedWait) -> SavedWait:
        return replace(
            stall,
            head=self.head,
            waiting_since=None if self._stamp is None else self._stamp_at,
            ready=self._ready,
            ready_since=self._stamp,
            bookmark=self.bookmark,
            cohorts=self._list.save(),
            due_since=self._due_since,
        )

    def _observe_rows(self, rows: ReadyRows, now: float) -> None:
        # Workers take the lowest id. A lower one is a row that fell due or committed late.
        self.moved |= isinstance(self.head, int) and rows.head_id > self.head
        self.stayed = rows.head_id == self.head or (self._stamp is not None and rows.since <= self._stamp)
        # A stamp is converted only once, so that no later step of a clock moves it.
        if rows.since != self._stamp or self._stamp_at is None:
            self._stamp, self._stamp_at = rows.since, min(self._skew.at(rows.since), now)
        self.head, self.wait_seconds = rows.head_id, max(now - self._stamp_at, 0)

    def _observe_list(self, ready: ReadyList, now: float) -> None:
        same_head = ready.head is not None and ready.head == self.head
        taken = 0 if ready.taken is None and same_head else ready.taken
        self.moved |= bool(ready.due_moved or taken or (self.head is not None and not same_head))
        self.stayed = same_head or ready.due_moved is False
        self.head = ready.head
        self.bookmark = Bookmark(ready.length, ready.head, ready.tail, ready.due, ready.due_through)
        self._list.observe(ready.length, taken, now)
        if not ready.due:
            self._due_since = None
        elif ready.due_moved is not False or self._due_since is None:
            self._due_since = now
        since = min(at for at in (self._list.since, self._due_since, now) if at is not None)
        self.wait_seconds = now - since


def _halved(cohorts: Iterable[_Cohort]) -> list[_Cohort]:
    """Two groups are merged under the later time, so that the result is still a lower bound."""
    first, *rest = cohorts
    return [first, *reversed(rest[::-2])]  # Counted from the newest, which must stay.
