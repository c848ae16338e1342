"""The recent leases of one queue whose deadlines passed while they could not be watched."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace

from laravel_queue_exporter.collectors.base.counters import WindowCounter
from laravel_queue_exporter.collectors.base.store_clock import Timeline
from laravel_queue_exporter.model.names import UNKNOWN_CLASS
from laravel_queue_exporter.model.readings import Lease
from laravel_queue_exporter.model.saved_state import SavedQueue
from laravel_queue_exporter.model.unverified import UnverifiedCause, UnverifiedLease

_RECENT_SECONDS = 3600
_KEPT = 100  # Of each kind. The log has them all.
_SUSPECT = ("suspect",)


class UnverifiedLeases:
    """Times are on the store's timeline."""

    def __init__(self, saved: SavedQueue) -> None:
        self.total = 0
        self.suspect_counts = WindowCounter(_RECENT_SECONDS, saved.recent_unverified)
        self.new: list[UnverifiedLease] = []
        self._suspect = deque((each for each in saved.unverified if each.is_suspect), _KEPT)
        self._others = deque((each for each in saved.unverified if not each.is_suspect), _KEPT)
        self._near_misses: deque[UnverifiedLease] = deque(maxlen=_KEPT)

    def add(self, lease: Lease, cause: UnverifiedCause, now: float) -> None:
        self.total += 1
        self._keep(_record(lease, cause, now))

    def note_near_miss(self, lease: Lease, now: float) -> None:
        """A worker whose clock is slightly ahead takes a job back before the last check of its lease."""
        self._near_misses.append(_record(lease, "not_watched", now))

    def note_held(self, leases: Iterable[Lease], now: float) -> None:
        """A later attempt is evidence, but no proof: on Redis a release looks the same."""
        if not (self._others or self._near_misses):
            return
        attempts = {lease.job.uuid: lease.attempt or 0 for lease in leases if lease.job and lease.job.uuid}
        for records in (self._others, self._near_misses):
            unwatched = (each for each in records if each.cause == "not_watched")
            for record in [
                each for each in unwatched if attempts.get(each.uuid or "", 0) > (each.attempt or 0)
            ]:
                records.remove(record)
                self.total += records is self._near_misses
                self._keep(replace(record, at=now, cause="taken_again"))

    def take_new(self) -> list[UnverifiedLease]:
        new, self.new = self.new, []
        return new

    def forget_old(self, now: float) -> None:
        for records in (self._suspect, self._others, self._near_misses):
            while records and records[0].at <= now - _RECENT_SECONDS:
                records.popleft()

    def recent_suspects(self, now: float) -> int:
        return self.suspect_counts.recent(_SUSPECT, now) if self._suspect else 0

    @property
    def latest(self) -> list[UnverifiedLease]:
        """Oldest first."""
        return sorted((*self._suspect, *self._others), key=lambda each: each.at)

    def views(self, timeline: Timeline) -> tuple[UnverifiedLease, ...]:
        """Newest first, and on the store's clock."""
        if not (self._suspect or self._others):
            return ()
        return tuple(replace(each, at=timeline.store_time(each.at)) for each in reversed(self.latest))

    def _keep(self, record: UnverifiedLease) -> None:
        self.new.append(record)
        (self._suspect if record.is_suspect else self._others).append(record)
        if record.is_suspect:
            self.suspect_counts.add(_SUSPECT, record.at)


def _record(lease: Lease, cause: UnverifiedCause, now: float) -> UnverifiedLease:
    uuid, job_class = (lease.job.uuid, lease.job.job_class) if lease.job else (None, UNKNOWN_CLASS)
    return UnverifiedLease(at=now, uuid=uuid, job_class=job_class, attempt=lease.attempt, cause=cause)
