"""Follows the leases of one queue from look to look, and decides which were breached."""

import heapq
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from laravel_queue_exporter.collectors.queues.leases.records import Counted, Tracked, is_later_attempt
from laravel_queue_exporter.collectors.queues.leases.timer_check import TimerCheck
from laravel_queue_exporter.laravel.timeouts import LeaseLength, next_step, timeout_of, timeout_safety
from laravel_queue_exporter.model.names import OTHER, UNKNOWN_CLASS
from laravel_queue_exporter.model.readings import Job, Lease, LeaseReading, Listing
from laravel_queue_exporter.model.saved_state import SavedQueue
from laravel_queue_exporter.model.settings import Timers
from laravel_queue_exporter.model.snapshot import Breach, Evidence, Safety

# A lease still held this long before its deadline is a breach: after it, a worker takes it at once.
LEAD = 0.5
# A database does not store `retry_after`. Workers that pass over a row that is due show that it is
# longer than configured, so the verdict waits this long for them: longer once one has.
_VERDICT_DELAYS = (0.5, 1.5)
_LONGEST_READ = 30
_MAX_SKIPPED_ATTEMPTS = 10
_MAX_ABSENCES = 64
# For this long after a step of the clock, stamps are trusted only once one has been checked closely.
_WARY_SECONDS = 60


class LeaseTracker:
    """The leases of one queue."""

    def __init__(
        self,
        timers: Timers,
        memory: SavedQueue,
        *,
        stamps_deadline: bool,
        watching_since: float,
        known: bool,
    ) -> None:
        self.timers = timers
        self.stamps_deadline = stamps_deadline
        self.check = TimerCheck(timers.retry_after, stamps_deadline=stamps_deadline, memory=memory.timers)
        self.tracked: dict[str, Tracked] = {}
        self.counted = Counted(memory)
        self.last_taken_at = self.listed_at = -math.inf
        self.oldest, self.newest = math.inf, -math.inf  # Of the stamps that are tracked.
        self.ended_in_time: list[Tracked] = []  # By the last listing.
        self.unenforced_classes: frozenset[str] = frozenset()
        # Until its own leases are tested, a queue shares the doubts of its connection.
        self.connection_doubted = False
        self._watching_since = watching_since
        self._known = known
        self._wary_until: float | None = -math.inf  # None from a step until the next reading.
        self._unsettled_until = -math.inf
        # (stamp, time), both rising: at that time no lease with a later stamp was held unknown to us.
        self._absences: list[tuple[float, float]] = []
        self._closed_at: dict[str, float] = {}

    @property
    def doubted(self) -> bool:
        return self.check.stamps_misfit if self.check.tested else self.connection_doubted

    def note_absence(self, at: float, after: float = -math.inf) -> None:
        if at < self._unsettled_until or (self._absences and at < self._absences[-1][1]):
            return
        while self._absences and self._absences[-1][0] >= after:
            self._absences.pop()
        self._absences.append((after, at))
        del self._absences[1:-_MAX_ABSENCES]

    def note_interruption(self, until: float) -> None:
        """Workers were kept waiting too. Until their deletes and pops have landed, leases prove nothing."""
        for tracked in self.tracked.values():
            tracked.interrupted, tracked.seen_before_interruption = True, self.seen_running_at(tracked)
        self._unsettled_until = until

    def seen_running_at(self, tracked: Tracked) -> float:
        """When it was last seen held, other than while its delete may have been waiting for the store."""
        settled = tracked.last_seen >= self._unsettled_until
        return tracked.last_seen if settled else tracked.seen_before_interruption

    def note_clock_step(self, seconds: float) -> None:
        """PHP's clock may not have stepped with the store's, so only the time watched can be trusted."""
        self._wary_until = None
        self.check.note_clock_step()
        self._absences.clear()
        self._closed_at.clear()
        self.listed_at = -math.inf
        self._unsettled_until += seconds
        self.last_taken_at += seconds
        for tracked in self.tracked.values():
            tracked.first_seen += seconds
            tracked.last_seen += seconds
            tracked.seen_before_interruption += seconds
            tracked.suspect = tracked.interrupted = True
            tracked.found_expired &= tracked.inherited

    def observe(self, listing: Listing, reading: LeaseReading) -> tuple[list[Lease], list[Breach]]:
        """Takes in a listing. Returns the leases that are new, and the breaches."""
        self.ended_in_time = []
        if self._wary_until is None:
            self._wary_until = reading.ended + _WARY_SECONDS
        open_ended = listing.through == math.inf and listing.row_ids is None
        if open_ended and listing.after == -math.inf:
            self.listed_at = reading.started
        if open_ended and not listing.leases and listing.after >= self.newest:
            self.note_absence(reading.started, listing.after)  # Most looks, at most queues.
            return [], []
        listed = {lease.key for lease in listing.leases}
        ended = [
            tracked
            for key, tracked in self.tracked.items()
            # Readings come from several threads, so this one may be older than the lease.
            if key not in listed and tracked.first_seen <= reading.started and listing.covers(tracked.lease)
        ]
        # A slow scan still lists what a quicker look has since shown to be over.
        unknown = (lease for lease in listing.leases if lease.key not in self.tracked)
        new = [lease for lease in unknown if self._closed_at.get(lease.key, -math.inf) < reading.started]
        self.ended_in_time = [
            t
            for t in ended
            if reading.ended < (t.deadline or math.inf) and not (t.held_at_deadline or t.interrupted)
        ]
        breaches = list(self._close(ended, new, reading.ended)) if ended else []
        new = self._open(new, reading) if new else []
        if new or ended:
            stamps = [tracked.lease.stamp for tracked in self.tracked.values()]
            self.oldest, self.newest = min(stamps, default=math.inf), max(stamps, default=-math.inf)
        held = [self.tracked[key] for key in listed & self.tracked.keys()]
        if new and reading.started >= self._unsettled_until:
            self._note_passed_over(held, new, reading)
        breaches += self._judge(held, reading.started)
        if listing.unread and reading.started >= self._unsettled_until:
            breaches += self._count_unread(listing, reading.started)
        if open_ended:
            self.note_absence(reading.started, listing.after)
        return new, breaches

    def runs_out_by(self, tracked: Tracked, *, doubted: bool) -> float | None:
        """When the lease has surely run out, if that can be told."""
        if tracked.deadline is None or self.check.outlived:
            return None
        if not (doubted or tracked.suspect):
            return tracked.deadline
        if self.timers.retry_after is None:
            return None
        # The stamp is right if only `retry_after` is wrong; the watched time if only the clock is.
        return math.ceil(max(tracked.deadline, tracked.first_seen + self.timers.retry_after))

    def safety_of(self, job: Job | None, length: LeaseLength) -> Safety:
        if job and job.job_class in self.unenforced_classes:
            return "unsafe"
        return timeout_safety(timeout_of(job, self.timers), length)

    def wanted_looks(self) -> Iterator[tuple[float, Tracked]]:
        """The earliest time at which a look settles something, for each lease that is open to it."""
        doubted = self.doubted
        for tracked in self.tracked.values():
            if (deadline := self._countable_at(tracked, doubted=doubted)) is not None:
                verdict_at = self._verdict_at(tracked) if tracked.held_at_deadline else -math.inf
                yield max(deadline - LEAD, verdict_at, self._unsettled_until), tracked

    def forget_old(self, now: float) -> None:
        self.check.forget_old_evidence(now)
        self._closed_at = {key: at for key, at in self._closed_at.items() if at > now - _LONGEST_READ}
        self.counted.forget_old(now, self.tracked)

    def _close(self, ended: list[Tracked], new: list[Lease], now: float) -> Iterator[Breach]:
        successors = {lease.row_id: lease for lease in new if lease.row_id is not None}
        for tracked in ended:
            old = tracked.lease
            del self.tracked[old.key]
            self._closed_at[old.key] = now
            successor = successors.get(old.row_id) if old.row_id is not None else None
            if successor and is_later_attempt(old, successor):
                self.check.note_retaken(successor.stamp - old.stamp, now)
                yield from self._count_retaken(old, successor, now)
            elif tracked.held_at_deadline and self._seen_near_its_end(tracked):
                yield self._count(old, now, "held_at_deadline")
            if old.key in self.counted.leases:
                self.counted.add(old, now)

    def _count_retaken(self, old: Lease, successor: Lease, now: float) -> Iterator[Breach]:
        if old.key not in self.counted.leases:
            yield self._count(old, now, "reserved_again")
        # A release makes a new row, so every attempt in between ran out too.
        for attempt in range((old.attempt or 0) + 1, successor.attempt or 0)[:_MAX_SKIPPED_ATTEMPTS]:
            yield self.breach_of(old.job, attempt, now, "reserved_again")

    def _open(self, leases: list[Lease], reading: LeaseReading) -> list[Lease]:
        births = [(lease, self._absent_at(lease)) for lease in leases]
        # A later reading has already shown some of these to be over.
        births = [(lease, absent) for lease, absent in births if absent is None or absent <= reading.started]
        if not births:
            return []
        fits = self.check.weigh([(lease.stamp, absent) for lease, absent in births], reading.ended)
        wary = self._wary_until is None or reading.ended < self._wary_until
        for (lease, absent_at), fit in zip(births, fits, strict=True):
            deadline = self._deadline(lease)
            found_expired = absent_at is None and deadline is not None and deadline <= reading.ended
            retaken = lease.job is not None and lease.job.uuid in self.counted.jobs
            unchecked = wary and (absent_at is None or not self.check.tested)
            self.tracked[lease.key] = Tracked(
                lease=lease,
                deadline=deadline,
                first_seen=reading.ended,
                last_seen=reading.started,
                suspect=not fit or unchecked or (found_expired and not self._known),
                inherited=found_expired and (deadline or 0) < self._watching_since,
                found_expired=found_expired,
                retaken=retaken and lease.key not in self.counted.leases,
            )
            if lease.stamp in self.counted.unread_deadlines:
                self.counted.add(lease, reading.ended)
            if absent_at is not None and not retaken:
                self.last_taken_at = reading.ended
        return [lease for lease, _ in births]

    def _note_passed_over(self, held: list[Tracked], new: list[Lease], reading: LeaseReading) -> None:
        """A worker takes what has run out before anything newer, so a later pop shows that it has not."""
        if self.stamps_deadline and self.timers.retry_after is not None:
            return  # Every stamp is already checked against the setting.
        for later in heapq.nlargest(2, new, key=lambda lease: (lease.stamp, lease.row_id or 0)):
            began = (self._absent_at(later) or -math.inf) - 1 if self.stamps_deadline else later.stamp
            for tracked in held:
                behind = later.row_id is None or later.row_id > (tracked.lease.row_id or 0)
                if (
                    not behind
                    or later is tracked.lease
                    or tracked.deadline is None
                    or began < tracked.deadline
                ):
                    continue
                tracked.passed_over_by.add(later.key)
                # One pop within the deadline's own second may have looked for work just before it.
                if began >= tracked.deadline + 1 or len(tracked.passed_over_by) > 1:
                    self.check.note_outlived(began - tracked.lease.stamp, reading.ended)
                    tracked.passed_over_by.clear()

    def _judge(self, held: Iterable[Tracked], now: float) -> Iterator[Breach]:
        doubted = self.doubted
        for tracked in held:
            tracked.last_seen = max(tracked.last_seen, now)
            deadline = self._countable_at(tracked, doubted=doubted)
            if deadline is None or now < max(deadline - LEAD, self._unsettled_until):
                continue
            tracked.held_at_deadline = True
            if self.stamps_deadline or now >= self._verdict_at(tracked):
                yield self._count(tracked.lease, now, "held_at_deadline")

    def _count_unread(self, listing: Listing, now: float) -> list[Breach]:
        """Counts the leases of a second in which more fell due than can be read."""
        deadline = math.floor(listing.after) + 1
        counted = deadline in self.counted.unread_deadlines
        if counted or self.doubted or self.check.outlived or now < deadline - LEAD:
            return []
        self.counted.unread_deadlines[deadline] = now
        listed = {lease.key for lease in listing.leases}
        unlisted = [
            t.lease for t in self.tracked.values() if t.deadline == deadline and t.lease.key not in listed
        ]
        unread = listing.unread - sum(lease.key in self.counted.leases for lease in unlisted)
        for lease in unlisted:
            self.counted.add(lease, now)
        return [replace(self.breach_of(None, None, now, "held_at_deadline"), job_class=OTHER)] * unread

    def _countable_at(self, tracked: Tracked, *, doubted: bool) -> float | None:
        if tracked.inherited or tracked.lease.key in self.counted.leases:
            return None
        return self.runs_out_by(tracked, doubted=doubted)

    def _seen_near_its_end(self, tracked: Tracked) -> bool:
        return tracked.last_seen + LEAD >= (self._countable_at(tracked, doubted=self.doubted) or math.inf)

    def _verdict_at(self, tracked: Tracked) -> float:
        return (tracked.deadline or 0) + _VERDICT_DELAYS[bool(tracked.passed_over_by)]

    def _count(self, lease: Lease, now: float, evidence: Evidence) -> Breach:
        self.counted.add(lease, now)
        return self.breach_of(lease.job, lease.attempt, now, evidence)

    def breach_of(self, job: Job | None, attempt: int | None, now: float, evidence: Evidence) -> Breach:
        timeout = timeout_of(job, self.timers)
        length = self.check.lease_length
        return Breach(
            at=now,
            uuid=job.uuid if job else None,
            job_class=job.job_class if job else UNKNOWN_CLASS,
            attempt=attempt,
            retry_after_seconds=length.exact or self.timers.retry_after,
            timeout_seconds=timeout,
            timeout=self.safety_of(job, length),
            next_step=next_step(job, attempt, self.timers, now),
            evidence=evidence,
        )

    def _deadline(self, lease: Lease) -> float | None:
        if self.stamps_deadline:
            return lease.stamp
        return None if self.timers.retry_after is None else lease.stamp + self.timers.retry_after

    def _absent_at(self, lease: Lease) -> float | None:
        return next((at for after, at in reversed(self._absences) if after < lease.stamp), None)
