"""Follows the leases of one queue from reading to reading, and decides which were breached.

Times are on the store's timeline. Stamps are as the workers wrote them, and are converted when used.
"""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from laravel_queue_exporter.collectors.queues.leases.records import (
    Absences,
    CountedBreaches,
    TrackedLease,
    is_later_attempt,
)
from laravel_queue_exporter.collectors.queues.leases.states import Event, Phase, Trust
from laravel_queue_exporter.collectors.queues.leases.timer_check import TimerCheck
from laravel_queue_exporter.collectors.queues.leases.unverified import UnverifiedLeases
from laravel_queue_exporter.collectors.queues.skew import Skew
from laravel_queue_exporter.laravel.timeouts import LeaseLength, next_step, timeout_of, timeout_safety
from laravel_queue_exporter.model.drivers import LeaseStamp
from laravel_queue_exporter.model.names import OTHER, UNKNOWN_CLASS
from laravel_queue_exporter.model.readings import Job, Lease, LeaseReading, Listing
from laravel_queue_exporter.model.saved_state import SavedQueue
from laravel_queue_exporter.model.settings import Timers
from laravel_queue_exporter.model.snapshot import Breach, Evidence, Safety
from laravel_queue_exporter.model.unverified import UnverifiedCause

# Leases are checked this long before their deadline, and those that are held are checked once more.
LEAD = 0.5
# A lease that is still held this long before its deadline is a breach. Any later, a worker may have taken it.
FINAL_LEAD = 0.15
# If that last check is late by no more than this, the one before it decides.
_LATE_SECONDS = 0.5
# Where `retry_after` is not known, it is taken to be no shorter than this.
_SHORTEST_LEASE_SECONDS = 10
_MAX_SAVED_LEASES = 1000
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
        skew: Skew,
        since: MonitoredSince,
    ) -> None:
        self.timers = timers
        self.stamp = stamp
        self.timeline = skew.timeline
        self.check = TimerCheck(timers.retry_after, stamp, saved.timers)
        self.tracked: dict[str, TrackedLease] = {}
        self.counted = CountedBreaches(saved)
        self.unverified = UnverifiedLeases(saved)
        self.moves = 0  # Leases that began or ended. Each shows a worker.
        self.listed_at = -math.inf
        self.oldest_stamp, self.newest_stamp = math.inf, -math.inf
        self.since = since
        self._skew = skew
        self._looping_jobs: frozenset[str] = frozenset()
        self._held_at_stop = {lease.key: lease for lease in saved.leases}
        self._backlog_at = -math.inf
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

    def note_looping_jobs(self, uuids: frozenset[str]) -> None:
        """These keep losing their workers, so taking one of them is no progress."""
        self._looping_jobs = uuids

    def note_backlog(self, at: float) -> None:
        """Jobs were left waiting, so no worker was blocked on this queue."""
        self._backlog_at = at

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
        if self._held_at_stop:
            self._resume(listing, reading)
        if not (listing.leases or listing.unread) and listing.after >= self.newest_stamp:
            if open_ended:
                self.note_absence(reading.started, listing.after)
            return NO_CHANGES  # Most checks of most queues end here.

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
        breaches = list(self._close(ended, new, reading)) if ended else []
        new = self._open(new, reading) if new else []
        # A later attempt can be listed before the earlier one is found to be gone.
        later = (each.lease for each in self.tracked.values()) if ended else new
        self.unverified.note_held(later, reading.ended)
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

    def is_looping(self, lease: Lease) -> bool:
        return lease.job is not None and lease.job.uuid in self._looping_jobs

    def outlives_its_timeout(self, job_class: str) -> bool:
        return job_class in self._unenforced_classes

    def safety_of(self, job: Job | None, length: LeaseLength) -> Safety:
        if job and self.outlives_its_timeout(job.job_class):
            return "unsafe"
        return timeout_safety(timeout_of(job, self.timers), length)

    def wanted_checks(self) -> Iterator[tuple[float, TrackedLease]]:
        """For each lease that can still be breached, the earliest time at which a check settles something."""
        clock_suspect = self.clock_suspect
        for tracked in self.tracked.values():
            if (deadline := self._breachable_at(tracked, clock_suspect=clock_suspect)) is not None:
                verdict_at = self._verdict_at(tracked) if tracked.phase is Phase.DUE else -math.inf
                lead = FINAL_LEAD if tracked.seen_running_at >= deadline - LEAD else LEAD
                yield max(deadline - lead, verdict_at, self._unsettled_until), tracked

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
        self.unverified.forget_old(now)

    def leases_to_save(self) -> list[Lease]:
        held = (each.lease for each in self.tracked.values() if each.phase is not Phase.BREACHED)
        return [*self._held_at_stop.values(), *islice(held, _MAX_SAVED_LEASES)][:_MAX_SAVED_LEASES]

    def _resume(self, listing: Listing, reading: LeaseReading) -> None:
        """Tracks the leases that ended during the stop, so that they are closed like any other."""
        for lease in listing.leases:
            self._held_at_stop.pop(lease.key, None)
        for lease in [each for each in self._held_at_stop.values() if listing.covers(each)]:
            del self._held_at_stop[lease.key]
            stored_deadline = self._stored_deadline(lease)
            self.tracked[lease.key] = TrackedLease(
                lease=lease,
                phase=Phase.INTERRUPTED,
                trust=Trust.TRUSTED,
                stored_deadline=stored_deadline,
                earliest_deadline=math.inf
                if stored_deadline is None
                else self._skew.earliest(stored_deadline),
                follows_a_breach=False,
                first_seen=reading.started,
                last_seen=-math.inf,
            )
            self.newest_stamp = max(self.newest_stamp, lease.stamp)

    def _open(self, leases: list[Lease], reading: LeaseReading) -> list[Lease]:
        starts = [(lease, self._absences.latest(lease)) for lease in leases]
        # A later reading has already shown some of these to be over.
        starts = [(lease, absent) for lease, absent in starts if absent is None or absent <= reading.started]
        if not starts:
            return []
        stamps = [(self.timeline.at(lease.stamp), absent_at) for lease, absent_at in starts]
        # With no `retry_after` to go by, a skewed clock would pass for a lease of another length.
        untestable = self.check.learns and self._skew.is_recent(reading.ended)
        verdicts = [False] * len(stamps) if untestable else self.check.check_stamps(stamps, reading.ended)
        for (lease, absent_at), fits in zip(starts, verdicts, strict=True):
            tracked = self.tracked[lease.key] = self._track(lease, reading, absent_at, fits=fits)
            self.moves += absent_at is not None and not self.is_looping(lease)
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
        if found_expired and deadline < self.since.at:
            phase, trust = Phase.UNWATCHED, Trust.EXPIRED_BEFORE_START
        elif found_expired and not (checked and self.since.knew_queue):
            phase, trust = Phase.RUNNING, Trust.FOUND_EXPIRED
        else:
            phase, trust = Phase.RUNNING, Trust.TRUSTED if checked else Trust.SUSPECT
        earliest = (
            math.inf if stored_deadline is None else min(deadline, self._skew.earliest(stored_deadline))
        )
        if stored_deadline is not None and (not checked or self.clock_suspect):
            earliest = min(earliest, (absent_at or -math.inf) + self.check.lease_length.least - 1)
        counted = lease.key in self.counted.leases
        return TrackedLease(
            lease=lease,
            phase=Phase.BREACHED if counted else phase,
            trust=trust,
            stored_deadline=stored_deadline,
            earliest_deadline=earliest,
            follows_a_breach=lease.job is not None and lease.job.uuid in self.counted.jobs and not counted,
            first_seen=reading.ended,
            last_seen=reading.started,
        )

    def _judge(self, held: Iterable[TrackedLease], now: float) -> Iterator[Breach]:
        clock_suspect = self.clock_suspect
        for tracked in held:
            tracked.note_seen(now, self._unsettled_until)
            deadline = self._breachable_at(tracked, clock_suspect=clock_suspect)
            if deadline is None or now < max(deadline - FINAL_LEAD, self._unsettled_until):
                continue
            tracked.apply(Event.HELD_AT_DEADLINE)
            if now >= self._verdict_at(tracked) and tracked.apply(Event.DEADLINE_CONFIRMED):
                yield self._count(tracked.lease, now, "held_at_deadline")

    def _close(self, ended: list[TrackedLease], new: list[Lease], reading: LeaseReading) -> Iterator[Breach]:
        now = reading.ended
        successors = {lease.row_id: lease for lease in new if lease.row_id is not None}
        for tracked in ended:
            old = tracked.lease
            del self.tracked[old.key]
            self._closed_at[old.key] = now
            successor = successors.get(old.row_id) if old.row_id is not None else None
            if successor and is_later_attempt(old, successor):
                yield from self._count_reserved_again(tracked, successor, now)
            elif tracked.phase is not Phase.BREACHED:
                yield from self._judge_ended(tracked, reading)
            if tracked.phase is Phase.BREACHED:
                self.counted.add(old, now)
            self.moves += not self.is_looping(old)

    def _judge_ended(self, tracked: TrackedLease, reading: LeaseReading) -> Iterator[Breach]:
        now = reading.ended
        deadline = self._breachable_at(tracked, clock_suspect=self.clock_suspect) or math.inf
        interrupted = tracked.seen_running_at < self._unsettled_until
        held_until_near = tracked.seen_running_at >= deadline - LEAD and not interrupted
        checked_twice = held_until_near and now < deadline + _LATE_SECONDS
        if checked_twice and reading.started >= deadline:
            tracked.apply(Event.HELD_AT_DEADLINE)
        # With a stamp in doubt, the lease may have run out well before it was checked.
        is_near_miss = checked_twice and tracked.earliest_deadline >= deadline
        if deadline < math.inf and tracked.apply(Event.DEADLINE_CONFIRMED):
            yield self._count(tracked.lease, now, "held_at_deadline")
        elif not is_near_miss and self._may_have_run_out(tracked, now):
            in_doubt = tracked.trust is Trust.SUSPECT or self.clock_suspect or self.check.outlived
            cause: UnverifiedCause = "store_down" if interrupted else "not_watched"
            self.unverified.add(tracked.lease, "timers_disagree" if in_doubt else cause, now)
        else:
            tracked.apply(Event.ENDED_BEFORE_DEADLINE)
            if held_until_near:
                self.unverified.note_near_miss(tracked.lease, now)

    def _may_have_run_out(self, tracked: TrackedLease, now: float) -> bool:
        if (deadline := self.deadline(tracked)) is not None:
            return now >= min(deadline, tracked.earliest_deadline)
        return tracked.seen_running_at < min(self._unsettled_until, now - _SHORTEST_LEASE_SECONDS)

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
        if (
            counted
            or self.clock_suspect
            or self.check.outlived
            or now < self.timeline.at(deadline) - FINAL_LEAD
        ):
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
            began = self._looked_after(later)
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

    def _looked_after(self, lease: Lease) -> float:
        """The earliest that the worker of this lease can have last looked for leases that ran out."""
        if self.stamp == "deadline":
            # With `block_for`, a worker looks before it blocks, and that can be long before it takes a job.
            after_backlog = (self._absences.latest(lease) or -math.inf) >= self._backlog_at
            return self._backlog_at - 1 if after_backlog else -math.inf
        return self.timeline.at(lease.stamp)
