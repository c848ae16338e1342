"""The stall clock of one queue. It runs only while the very same job is known to be waiting."""

import math
from collections import deque
from enum import IntEnum, auto

from laravel_queue_exporter.collectors.queues.outages import Outages
from laravel_queue_exporter.model.saved_state import SavedWait

# A worker that has timed out, or that was down while nobody watched, is back within this time.
_RETURN_SECONDS = 15
# Counts that are this many times further apart than usual have a gap between them.
_GAP_FACTOR, _USUAL_SECONDS = 3, 5
# A stall that is this old when Horizon goes away has another cause.
_OTHER_CAUSE_SECONDS = 120


class Cover(IntEnum):
    """What may explain why nothing is taken from a queue. Of several, the first listed counts."""

    EXCUSED = auto()  # A pause, work on another queue, or a lease that has no timeout and has not run out.
    WITHIN_TIMEOUT = auto()  # A job is running, or its worker is dead. Its timeout will tell.
    UNTIMED = auto()  # A job is running, or its worker is dead. No known timer will ever tell.
    NO_WORKERS = auto()  # Whatever is leased, the queue is known to have no workers.
    NONE = auto()


class Stall:
    """Times are on the store's timeline.

    Time under a job's timeout, and time between counts that are far apart, may turn out to be part of a
    stall. It is added to `seconds` once the workers have had a moment to come back.
    """

    def __init__(self, saved: SavedWait, saved_at: float) -> None:
        self._since = saved.stalled_since
        self._counted_at = saved.counted_at or saved_at
        self.seconds = max(self._counted_at - (self._since or math.inf) - saved.unconfirmed_seconds, 0)
        self.stranded = saved.stranded  # Horizon's absence is its cause.
        self._watched_seconds = self.seconds
        self._confirmed_from = -math.inf
        self._cover = Cover.UNTIMED if saved.untimed else Cover.NONE
        self._unconfirmed_at_start = saved.unconfirmed_seconds
        self._return_seconds = _RETURN_SECONDS
        self._spacings: deque[float] = deque(maxlen=2)

    def restart(self, now: float, cover: Cover) -> None:
        """Work is waiting, but a worker has shown itself, or no job is known to have stayed."""
        self._note_count(now)
        self._since = None if cover is Cover.EXCUSED else now
        self.seconds = self._watched_seconds = 0
        self._confirmed_from, self._unconfirmed_at_start, self._cover = -math.inf, 0, cover

    def stop(self, now: float) -> None:
        self.restart(now, Cover.EXCUSED)

    def advance(self, now: float, cover: Cover, outages: Outages, *, same_job: bool) -> None:
        """Nothing has moved since the last count. Without `same_job`, the store does not say which wait."""
        if self._since is None or cover is Cover.EXCUSED:
            self.restart(now, cover)
            return
        seconds_down = outages.seconds_down(self._counted_at, now)
        elapsed, after_gap = self._note_count(now)
        # Workers cannot take jobs from a store that is down.
        self._since += elapsed if after_gap and not same_job else min(seconds_down, elapsed)
        if cover is Cover.NO_WORKERS and self._cover is Cover.WITHIN_TIMEOUT:
            # The job's worker was alive until the records of the workers began to lapse.
            self._since = max(self._since, now - self.seconds - _RETURN_SECONDS)
        if cover is Cover.WITHIN_TIMEOUT and self._cover is Cover.UNTIMED:
            self.seconds = self._watched_seconds = 0
        # After a restart, the timers that explained the wait may not be known again yet.
        self._confirm_after(now, self._unconfirmed_at_start)
        self._cover, self._unconfirmed_at_start = cover, 0
        if cover is Cover.WITHIN_TIMEOUT:
            self._confirm_after(now, now - self._since - self.seconds)
            return
        if after_gap or seconds_down:
            self._confirm_after(now, elapsed)
        else:
            self._watched_seconds += elapsed
        if now >= self._confirmed_from:
            self.seconds = self._watched_seconds = max(now - self._since, 0)
        else:  # Gaps that follow each other closely must not hide a stall for good.
            self.seconds = max(self.seconds, self._watched_seconds - self._return_seconds)

    def note_schedule(self, seconds_between_workers: int) -> None:
        self._return_seconds = _RETURN_SECONDS + seconds_between_workers

    def note_horizon(self, *, absent: bool) -> None:
        self.stranded = absent and (self.stranded or self.seconds < _OTHER_CAUSE_SECONDS)

    def save(self) -> SavedWait:
        if self._since is None:
            return SavedWait(counted_at=self._counted_at)
        unconfirmed = self._counted_at - self._since - self.seconds
        return SavedWait(
            stalled_since=self._since,
            counted_at=self._counted_at,
            unconfirmed_seconds=unconfirmed,
            stranded=self.stranded,
            untimed=self._cover is Cover.UNTIMED,
        )

    def _confirm_after(self, now: float, doubtful_seconds: float) -> None:
        self._confirmed_from = max(self._confirmed_from, now + min(doubtful_seconds, self._return_seconds))

    def _note_count(self, now: float) -> tuple[float, bool]:
        """The seconds since the last count, and whether they are a gap."""
        elapsed, self._counted_at = max(now - self._counted_at, 0), now
        usual = max(min(self._spacings, default=0), _USUAL_SECONDS)
        if elapsed:
            self._spacings.append(elapsed)
        return elapsed, elapsed > _GAP_FACTOR * usual
