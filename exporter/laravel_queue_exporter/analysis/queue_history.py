"""Everything that is known of one queue, gathered into its view."""

from collections import deque
from typing import cast

from laravel_queue_exporter.analysis.ladder import timeout_under
from laravel_queue_exporter.analysis.lease_ledger import LeaseLedger
from laravel_queue_exporter.analysis.lease_risk import lease_views
from laravel_queue_exporter.analysis.ownership import Owner
from laravel_queue_exporter.analysis.tally import LabelCap, Tally
from laravel_queue_exporter.analysis.waiting import Waiting
from laravel_queue_exporter.analysis.worker_notes import QueueWorkers
from laravel_queue_exporter.model.memory import QueueMemory
from laravel_queue_exporter.model.names import OTHER
from laravel_queue_exporter.model.readings import Job, LeaseReading, Listing, QueueCount, ReadyList
from laravel_queue_exporter.model.snapshot import (
    Breach,
    BreachCount,
    LeaseView,
    QueueView,
    Safety,
    TimeoutMargin,
)

RECENT_BREACH_SECONDS = 3600
# A weekly job keeps its margin from one run to the next.
_MARGIN_SECONDS = 8 * 24 * 3600
_BREACHES_KEPT = 50


class QueueHistory:
    """One queue over time."""

    def __init__(
        self, owner: Owner, ledger: LeaseLedger, classes: LabelCap, memory: QueueMemory, *, folded: bool
    ) -> None:
        self.owner = owner
        self.ledger = ledger
        self.active_at = memory.active_at
        self.unreadable_payloads = 0
        self.count: QueueCount | None = None
        self.leases_unread = False
        self.workers = QueueWorkers(timers=ledger.timers)
        self.name = memory.name
        self._classes = classes
        self._folded = folded
        self._counted_at = 0.0
        self._next_job: Job | None = None
        self._leases: tuple[LeaseView, ...] = ()
        self._busy = self._served_elsewhere = False
        self._waiting = Waiting(memory.wait)
        self._breaches = deque(memory.breaches, maxlen=_BREACHES_KEPT)
        self._tally = Tally(RECENT_BREACH_SECONDS, memory.recent_breaches)
        self._timeouts = {name: seen for name, seen in memory.timeouts.items() if classes.admits(name)}

    def note_workers(self, workers: QueueWorkers) -> None:
        self.workers, self.ledger.timers = workers, workers.timers

    @property
    def served(self) -> bool:
        """A worker was on this queue at the last count, or took a job since the one before."""
        return self._busy or self._waiting.moved

    def observe_leases(self, listing: Listing, reading: LeaseReading) -> list[Breach]:
        new, breaches = self.ledger.observe(listing, reading)
        for lease in new:
            self.active_at = reading.ended
            self._note_payload(lease.job, reading.ended)
        for breach in breaches:
            self._tally.add((self._classes.label(breach.job_class), breach.timeout), breach.at)
            self._breaches.appendleft(breach)
        return breaches

    def observe_count(
        self, count: QueueCount, now: float, leases_since: float, *, served_elsewhere: bool
    ) -> None:
        self.count, self._counted_at = count, now
        if count.size:
            self.active_at = now
        self.refresh_leases(leases_since)
        head = self._waiting.head
        self._served_elsewhere = served_elsewhere
        self._waiting.observe(count, now, busy=self._excused, last_taken_at=self.ledger.last_taken_at)
        if count.waiting or not count.ready:
            self._next_job = count.next_job
        if self._waiting.head != head and (count.next_job or count.next_job_unreadable):
            self._note_payload(count.next_job, now)

    def refresh_leases(self, since: float) -> None:
        views = lease_views(self.ledger, since) if self.ledger.tracked else []
        self._leases = tuple(view for view, _ in views)
        count = self.count or QueueCount()
        unlisted = count.reserved - max(count.expired or 0, len(views))
        self.leases_unread = self.ledger.stamps_deadline and unlisted > 0
        # A reservation that could not be read may be a worker at its job.
        self._busy = unlisted > 0 or any(live for _, live in views)

    def view(self, now: float, *, watched: bool) -> QueueView | None:
        """None until the queue has been counted. Without `watched`, what needs history is unknown."""
        if (count := self.count) is None:
            return None
        timers = self.ledger.timers
        retry_after = timers.retry_after or self.ledger.check.lease_length.exact
        expired = self._expired(count)
        oldest = self._leases[0] if self._leases else None
        idle = None if count.reserved and self.ledger.stamps_deadline else 0.0
        created_at = self._next_job and self._next_job.created_at
        return QueueView(
            application=self.owner.application,
            connection=self.owner.connection.name,
            queue=self.name,
            folded=self._folded,
            counted_at=self._counted_at,
            ready=count.ready,
            delayed=count.delayed,
            reserved=count.reserved,
            backlog=count.ready + (expired or 0),
            expired_leases=expired,
            wait_seconds=self._waiting.wait_seconds
            if watched or not isinstance(count.waiting, ReadyList)
            else None,
            next_job_age_seconds=max(self._counted_at - created_at, 0) if created_at else None,
            stalled_seconds=self._waiting.stalled_seconds if watched or not count.ready else None,
            unattended=bool(count.ready) and not self._excused,
            paused=self.workers.paused,
            pause_cause=self.workers.pause_cause,
            retry_after_seconds=retry_after,
            retry_after_learned=retry_after is not None and timers.retry_after is None,
            lease_age_seconds=oldest.age_seconds if oldest else idle,
            lease_used_ratio=oldest.used_ratio if oldest else idle,
            near_expiry=sum(lease.risk == "near_expiry" for lease in self._leases),
            unsafe_timeout=sum(lease.risk == "unsafe_timeout" for lease in self._leases),
            leases=self._leases,
            timeout_margins=self._margins(now),
            breach_counts=tuple(
                BreachCount(job_class=job_class, timeout=cast("Safety", safety), total=total, recent=recent)
                for (job_class, safety), total, recent in self._tally.counts(now)
            ),
            breaches=tuple(breach for breach in self._breaches if breach.at > now - RECENT_BREACH_SECONDS),
        )

    def memory(self) -> QueueMemory:
        return QueueMemory(
            prefix=self.owner.prefix,
            name=self.name,
            active_at=self.active_at,
            timers=self.ledger.check.memory(),
            wait=self._waiting.memory(),
            counted_leases=dict(self.ledger.counted),
            breached_jobs=dict(self.ledger.breached_jobs),
            breaches=list(self._breaches),
            recent_breaches=self._tally.memory(),
            timeouts=dict(self._timeouts),
        )

    @property
    def _excused(self) -> bool:
        """There is a reason other than a stall why nothing is taken."""
        return self._busy or self._served_elsewhere or bool(self.workers.paused)

    def _expired(self, count: QueueCount) -> int | None:
        if count.expired is not None and not (self.ledger.doubted or self.ledger.check.outlived):
            return count.expired
        remaining = [lease.remaining_seconds for lease in self._leases]
        return (
            None if None in remaining else sum(seconds is not None and seconds <= 0 for seconds in remaining)
        )

    def _note_payload(self, job: Job | None, now: float) -> None:
        if job is None:
            self.unreadable_payloads += 1
            return
        label = self._classes.label(job.job_class)
        seen_at, known = self._timeouts.get(label, (0, None))
        # Many classes share this label, and the worst of them must stay in view.
        shared = label == OTHER and seen_at > now - _MARGIN_SECONDS
        if not shared or self._danger(job.timeout) >= self._danger(known):
            self._timeouts[label] = (now, job.timeout)

    def _danger(self, job_timeout: float | None) -> tuple[bool, float]:
        timeout = timeout_under(job_timeout, self.ledger.timers)
        return timeout == 0, timeout or 0

    def _margins(self, now: float) -> tuple[TimeoutMargin, ...]:
        retry_after = self.ledger.check.lease_length.exact
        margins = []
        for job_class, (seen_at, job_timeout) in sorted(self._timeouts.items()):
            timeout = timeout_under(job_timeout, self.ledger.timers)
            if seen_at < now - _MARGIN_SECONDS:
                del self._timeouts[job_class]
            elif timeout == 0 or (timeout and retry_after):
                margin = retry_after - timeout if timeout and retry_after else None
                margins.append(
                    TimeoutMargin(
                        job_class=job_class,
                        timeout_seconds=timeout,
                        margin_seconds=margin,
                        unlimited=not timeout,
                    )
                )
        return tuple(margins)
