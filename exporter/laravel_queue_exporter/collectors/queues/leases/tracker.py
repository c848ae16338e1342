"""Follows the leases of one queue from reading to reading, and decides which were breached.

Times are on the store's timeline. Stamps are as the workers wrote them, and are converted when used.
"""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from laravel_queue_exporter.collectors.base.store_clock import Timeline
from laravel_queue_exporter.collectors.queues.leases.records import (
    Absences,
    CountedBreaches,
    TrackedLease,
    is_later_attempt,
)
from laravel_queue_exporter.collectors.queues.leases.states import Event, Phase, Trust
from laravel_queue_exporter.collectors.queues.leases.timer_check import TimerCheck
from laravel_queue_exporter.laravel.timeouts import LeaseLength, next_step, timeout_of, timeout_safety
from laravel_queue_exporter.model.drivers import LeaseStamp
from laravel_queue_exporter.model.names import OTHER, UNKNOWN_CLASS
from laravel_queue_exporter.model.readings import Job, Lease, LeaseReading, Listing
from laravel_queue_exporter.model.saved_state import SavedQueue
from laravel_queue_exporter.model.settings import Timers
from laravel_queue_exporter.model.snapshot import Breach, Evidence, Safety

# A lease that is still held this long before its deadline is a breach. Any later, a worker may have taken it.
LEAD = 0.5
# Where a lease stores only its start, `retry_after` may be longer than configured. Workers show that by
# skipping a row that is due, so the verdict waits for them: this long, and longer once one has skipped it.
_VERDICT_SECONDS, _VERDICT_SECONDS_IF_SKIPPED = 0.5, 1.5
_MAX_READ_SECONDS = 30
_MAX_UNSEEN_ATTEMPTS = 10
# For this long after a step of the clock, stamps are trusted only once one has been checked closely.
_DISTRUST_SECONDS = 60


class MonitoredSince(NamedTuple):
    """When monitoring of the store began, or was last running, and whether it knew the queue then."""

    at: float
    knew_queue: bool


class LeaseChanges(NamedTuple):
    """What one listing showed."""

    new: Sequence[Lease] = ()
    finished: Sequence[TrackedLease] = ()
    breaches: Sequence[Breach] = ()


NO_CHANGES = LeaseChanges()


class LeaseTracker:
    """The leases of one queue."""

    def __init__(
        self,
        timers: Timers,
        saved: SavedQueue,
        stamp: LeaseStamp | None,
        timeline: Timeline,
        since: MonitoredSince,
    ) -> None:
        self.timers = timers
        self.stamp = stamp
        self.timeline = timeline
        self.check = TimerCheck(timers.retry_after, stamp, saved.timers)
        self.tracked: dict[str, TrackedLease] = {}
        self.counted = CountedBreaches(saved)
        self.last_taken_at = self.listed_at = -math.inf
        self.oldest_stamp, self.newest_stamp = math.inf, -math.inf
        self._since = since
        self._unenforced_classes: frozenset[str] = frozenset()
        self._connection_clock_suspect = False
        self._unsettled_until = -math.inf
        self._absences = Absences()
        self._closed_at: dict[str, float] = {}

    @property
    def clock_suspect(self) -> bool:
        """Until its own stamps have been checked, a queue is suspect whenever its connection is."""
        return self.check.stamps_misfit if self.check.tested else self._connection_clock_suspect

    def note_timers(self, timers: Timers) -> None:
        self.timers = timers

    def note_unenforced_classes(self, job_classes: frozenset[str]) -> None:
        self._unenforced_classes = job_classes

    def note_connection(self, *, clock_suspect: bool) -> None:
        self._connection_clock_suspect = clock_suspect

    def note_absence(self, at: float, after_stamp: float = -math.inf) -> None:
        if at >= self._unsettled_until:
            self._absences.note(at, after_stamp)

    def note_interruption(self, until: float) -> None:
        """Workers were kept waiting too. Until their deletes and pops have landed, leases prove nothing."""
        self._unsettled_until = until
        for tracked in self.tracked.values():
            tracked.apply(Event.STORE_STALLED)

    def distrust_stamps(self) -> None:
        """After a step of the store's clock, how stamps compared with it before says nothing."""
        self.check.forget_votes()
        self._absences, self.listed_at = Absences(), -math.inf
        for tracked in self.tracked.values():
            tracked.apply(Event.CLOCK_STEPPED)

    def observe(self, listing: Listing, reading: LeaseReading) -> LeaseChanges:
        open_ended = listing.through == math.inf and listing.row_ids is None
        if open_ended and listing.after == -math.inf:
            self.listed_at = reading.started
        if open_ended and not listing.leases and listing.after >= self.newest_stamp:
            self.note_absence(reading.started, listing.after)  # Most checks of most queues end here.
            return NO_CHANGES

        listed = {lease.key for lease in listing.leases}
        if open_ended and listed == self.tracked.keys():  # Most counts of most queues end here.
            breaches = list(self._judge(self.tracked.values(), reading.started))
            self.note_absence(reading.started, listing.after)
            return LeaseChanges((), (), breaches)

        ended = [
            tracked
            for key, tracked in self.tracked.items()
            # Readings come from several threads, so this one may be older than the lease.
            if key not in listed and tracked.first_seen <= reading.started and listing.covers(tracked.lease)
        ]
        # A slow scan still lists what a quicker check has since shown to be over.
        unknown = (lease for lease in listing.leases if lease.key not in self.tracked)
        new = [lease for lease in unknown if self._closed_at.get(lease.key, -math.inf) < reading.started]
        breaches = list(self._close(ended, new, reading.ended)) if ended else []
        new = self._open(new, reading) if new else []
        if new or ended:
            stamps = [tracked.lease.stamp for tracked in self.tracked.values()]
            self.oldest_stamp, self.newest_stamp = (
                min(stamps, default=math.inf),
                max(stamps, default=-math.inf),
            )

        held = [self.tracked[key] for key in listed & self.tracked.keys()]
        settled = reading.started >= self._unsettled_until
        if new and settled:
            self._note_skipped(held, new, reading)
        breaches += self._judge(held, reading.started)
        if listing.unread and settled:
            breaches += self._count_unread(listing, reading.started)
        if open_ended:
            self.note_absence(reading.started, listing.after)
        return LeaseChanges(new, [each for each in ended if each.phase is Phase.FINISHED], breaches)

    def deadline(self, tracked: TrackedLease) -> float | None:
        """When the lease runs out if its stamp is right."""
        return None if tracked.stored_deadline is None else self.timeline.at(tracked.stored_deadline)

    def runs_out_by(self, tracked: TrackedLease, *, clock_suspect: bool) -> float | None:
        """When the lease has surely run out, if that can be told."""
        if tracked.stored_deadline is None or self.check.outlived:
            return None
        if tracked.trust is Trust.TRUSTED and not clock_suspect:
            return self.timeline.at(tracked.stored_deadline)
        if self.timers.retry_after is None:
            return None
        # The stamp is right if only `retry_after` is wrong. The time watched is right if only the clock is.
        watched_until = self.timeline.store_time(tracked.first_seen) + self.timers.retry_after
        return self.timeline.at(math.ceil(max(tracked.stored_deadline, watched_until)))

    def safety_of(self, job: Job | None, length: LeaseLength) -> Safety:
        if job and job.job_class in self._unenforced_classes:
            return "unsafe"
        return timeout_safety(timeout_of(job, self.timers), length)

    def wanted_checks(self) -> Iterator[tuple[float, TrackedLease]]:
        """For each lease that can still be breached, the earliest time at which a check settles something."""
        clock_suspect = self.clock_suspect
        for tracked in self.tracked.values():
            if (deadline := self._breachable_at(tracked, clock_suspect=clock_suspect)) is not None:
                verdict_at = self._verdict_at(tracked) if tracked.phase is Phase.DUE else -math.inf
                yield max(deadline - LEAD, verdict_at, self._unsettled_until), tracked

    def breach_of(self, job: Job | None, attempt: int | None, now: float, evidence: Evidence) -> Breach:
        length = self.check.lease_length
        return Breach(
            at=now,
            uuid=job.uuid if job else None,
            job_class=job.job_class if job else UNKNOWN_CLASS,
            attempt=attempt,
            retry_after_seconds=length.exact or self.timers.retry_after,
            timeout_seconds=timeout_of(job, self.timers),
            timeout=self.safety_of(job, length),
            next_step=next_step(job, attempt, self.timers, self.timeline.store_time(now)),
            evidence=evidence,
        )

    def forget_old(self, now: float) -> None:
        self.check.forget_old_evidence(now)
        if self._closed_at:
            self._closed_at = {key: at for key, at in self._closed_at.items() if at > now - _MAX_READ_SECONDS}
        self.counted.forget_old(now, self.tracked)

    def _open(self, leases: list[Lease], reading: LeaseReading) -> list[Lease]:
        starts = [(lease, self._absences.latest(lease)) for lease in leases]
        # A later reading has already shown some of these to be over.
        starts = [(lease, absent) for lease, absent in starts if absent is None or absent <= reading.started]
        if not starts:
            return []
        stamps = [(self.timeline.at(lease.stamp), absent_at) for lease, absent_at in starts]
        for (lease, absent_at), fits in zip(
            starts, self.check.check_stamps(stamps, reading.ended), strict=True
        ):
            tracked = self.tracked[lease.key] = self._track(lease, reading, absent_at, fits=fits)
            if absent_at is not None and not (lease.job and lease.job.uuid in self.counted.jobs):
                self.last_taken_at = reading.ended
            if lease.stamp in self.counted.unread_deadlines:
                tracked.apply(Event.DUE_BUT_UNREAD)
                self.counted.add(lease, reading.ended)
        return [lease for lease, _ in starts]

    def _track(
        self, lease: Lease, reading: LeaseReading, absent_at: float | None, *, fits: bool
    ) -> TrackedLease:
        """Gives a new lease its first states."""
        stored_deadline = self._stored_deadline(lease)
        deadline = math.inf if stored_deadline is None else self.timeline.at(stored_deadline)
        found_expired = absent_at is None and deadline <= reading.ended
        just_stepped = reading.ended < self.timeline.stepped_at + _DISTRUST_SECONDS
        checked = fits and not (just_stepped and (absent_at is None or not self.check.tested))
        if found_expired and deadline < self._since.at:
            phase, trust = Phase.UNWATCHED, Trust.EXPIRED_BEFORE_START
        elif found_expired and not (checked and self._since.knew_queue):
            phase, trust = Phase.RUNNING, Trust.FOUND_EXPIRED
        else:
            phase, trust = Phase.RUNNING, Trust.TRUSTED if checked else Trust.SUSPECT
        counted = lease.key in self.counted.leases
        return TrackedLease(
            lease=lease,
            phase=Phase.BREACHED if counted else phase,
            trust=trust,
            stored_deadline=stored_deadline,
            follows_a_breach=lease.job is not None and lease.job.uuid in self.counted.jobs and not counted,
            first_seen=reading.ended,
            last_seen=reading.started,
        )

    def _judge(self, held: Iterable[TrackedLease], now: float) -> Iterator[Breach]:
        clock_suspect = self.clock_suspect
        for tracked in held:
            tracked.note_seen(now, self._unsettled_until)
            deadline = self._breachable_at(tracked, clock_suspect=clock_suspect)
            if deadline is None or now < max(deadline - LEAD, self._unsettled_until):
                continue
            tracked.apply(Event.HELD_AT_DEADLINE)
            if now >= self._verdict_at(tracked) and tracked.apply(Event.DEADLINE_CONFIRMED):
                yield self._count(tracked.lease, now, "held_at_deadline")

    def _close(self, ended: list[TrackedLease], new: list[Lease], now: float) -> Iterator[Breach]:
        successors = {lease.row_id: lease for lease in new if lease.row_id is not None}
        for tracked in ended:
            old = tracked.lease
            del self.tracked[old.key]
            self._closed_at[old.key] = now
            successor = successors.get(old.row_id) if old.row_id is not None else None
            if successor and is_later_attempt(old, successor):
                yield from self._count_reserved_again(tracked, successor, now)
            elif self._last_seen_at_its_deadline(tracked) and tracked.apply(Event.DEADLINE_CONFIRMED):
                yield self._count(old, now, "held_at_deadline")
            elif now < (self.deadline(tracked) or math.inf):
                tracked.apply(Event.ENDED_BEFORE_DEADLINE)
            if tracked.phase is Phase.BREACHED:
                self.counted.add(old, now)

    def _count_reserved_again(self, tracked: TrackedLease, successor: Lease, now: float) -> Iterator[Breach]:
        old = tracked.lease
        self.check.note_retaken(successor.stamp - old.stamp, now)
        if tracked.apply(Event.RESERVED_AGAIN):
            yield self._count(old, now, "reserved_again")
        # A release makes a new row, so every attempt in between ran out too.
        for attempt in range((old.attempt or 0) + 1, successor.attempt or 0)[:_MAX_UNSEEN_ATTEMPTS]:
            yield self.breach_of(old.job, attempt, now, "reserved_again")

    def _count_unread(self, listing: Listing, now: float) -> list[Breach]:
        """Counts the leases of a second in which more fell due than can be read."""
        deadline = math.floor(listing.after) + 1
        counted = deadline in self.counted.unread_deadlines
        if counted or self.clock_suspect or self.check.outlived or now < self.timeline.at(deadline) - LEAD:
            return []
        self.counted.add_unread(deadline, now)
        listed, unread = {lease.key for lease in listing.leases}, listing.unread
        for tracked in self.tracked.values():
            if tracked.stored_deadline == deadline and tracked.lease.key not in listed:
                unread -= not tracked.apply(Event.DUE_BUT_UNREAD)
                self.counted.add(tracked.lease, now)
        return [replace(self.breach_of(None, None, now, "held_at_deadline"), job_class=OTHER)] * unread

    def _note_skipped(self, held: list[TrackedLease], new: list[Lease], reading: LeaseReading) -> None:
        """A worker takes a lease that has run out before any newer job. A later pop shows that it has not."""
        if self.stamp == "deadline" and self.timers.retry_after is not None:
            return  # Every stamp is already checked against the setting.
        for later in heapq.nlargest(2, new, key=lambda lease: (lease.stamp, lease.row_id or 0)):
            began = self._began_after(later)
            for tracked in held:
                newer = later.row_id is None or later.row_id > (tracked.lease.row_id or 0)
                deadline = self.deadline(tracked)
                if not newer or later is tracked.lease or deadline is None or began < deadline:
                    continue
                tracked.skipped_by.add(later.key)
                # One pop within the deadline's own second may have looked for work just before it.
                if began >= deadline + 1 or len(tracked.skipped_by) > 1:
                    self.check.note_outlived(began - self.timeline.at(tracked.lease.stamp), reading.ended)
                    tracked.skipped_by.clear()

    def _breachable_at(self, tracked: TrackedLease, *, clock_suspect: bool) -> float | None:
        if tracked.phase is Phase.UNWATCHED or tracked.phase is Phase.BREACHED:
            return None
        return self.runs_out_by(tracked, clock_suspect=clock_suspect)

    def _last_seen_at_its_deadline(self, tracked: TrackedLease) -> bool:
        return tracked.last_seen + LEAD >= (
            self._breachable_at(tracked, clock_suspect=self.clock_suspect) or math.inf
        )

    def _verdict_at(self, tracked: TrackedLease) -> float:
        if self.stamp == "deadline":
            return -math.inf
        delay = _VERDICT_SECONDS_IF_SKIPPED if tracked.skipped_by else _VERDICT_SECONDS
        return (self.deadline(tracked) or 0) + delay

    def _count(self, lease: Lease, now: float, evidence: Evidence) -> Breach:
        self.counted.add(lease, now)
        return self.breach_of(lease.job, lease.attempt, now, evidence)

    def _stored_deadline(self, lease: Lease) -> float | None:
        if self.stamp == "deadline":
            return lease.stamp
        return None if self.timers.retry_after is None else lease.stamp + self.timers.retry_after

    def _began_after(self, lease: Lease) -> float:
        if self.stamp == "deadline":
            return (self._absences.latest(lease) or -math.inf) - 1
        return self.timeline.at(lease.stamp)
