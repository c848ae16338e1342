"""Everything that is known of one queue, gathered into its view."""

import math
from collections.abc import Sequence
from dataclasses import replace

from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.ownership import Owner
from laravel_queue_exporter.collectors.base.worker_facts import QueueWorkers
from laravel_queue_exporter.collectors.queues.flow import Flow
from laravel_queue_exporter.collectors.queues.job_classes import JobClasses
from laravel_queue_exporter.collectors.queues.leases.risk import finished_runs, lease_views
from laravel_queue_exporter.collectors.queues.leases.states import Trust
from laravel_queue_exporter.collectors.queues.leases.tracker import NO_CHANGES, LeaseTracker
from laravel_queue_exporter.collectors.queues.outages import Outages
from laravel_queue_exporter.collectors.queues.recent_breaches import ClassTimeouts, RecentBreaches, Recorded
from laravel_queue_exporter.collectors.queues.skew import Skew
from laravel_queue_exporter.collectors.queues.stall import Cover, Stall
from laravel_queue_exporter.collectors.queues.trend import Trend
from laravel_queue_exporter.collectors.queues.waiting import Waiting
from laravel_queue_exporter.laravel.timeouts import is_unsafe_margin, timeout_under
from laravel_queue_exporter.model.names import OTHER
from laravel_queue_exporter.model.readings import Bookmark, Job, LeaseReading, Listing, QueueCount, ReadyList
from laravel_queue_exporter.model.saved_state import SavedQueue
from laravel_queue_exporter.model.snapshot import (
    Breach,
    LeaseView,
    QueueView,
)

# After this long with ready jobs, a worker is taken for dead though no timer says so.
_UNTIMED_STALL_SECONDS = 3600
# Well below the size that raises an alert.
_NOTABLE_PAYLOAD_BYTES = 500_000


class QueueState:
    """One queue over time. Times are on the store's timeline, until they go into the view."""

    def __init__(
        self, owner: Owner, tracker: LeaseTracker, skew: Skew, caps: LabelCaps, saved: SavedQueue
    ) -> None:
        self.owner = owner
        self.tracker = tracker
        self.found_at, self.active_at = saved.found_at, saved.active_at
        self.unreadable_payloads = 0
        self.count: QueueCount | None = None
        self.leases_unread = False  # Some are past the limit on bytes.
        self.workers = QueueWorkers(timers=tracker.timers)
        self.name = saved.name
        self._skew = skew
        self._classes = caps.job_classes(owner.application)
        self._folded = not caps.queues(owner.application).admits((owner.connection.name, saved.name))
        self._counted_at = 0.0
        self._next_job: Job | None = None
        self._leases: tuple[LeaseView, ...] = ()
        self._leases_changed = False
        self._lease_cover = self._cover = Cover.NONE
        self._moved, self._lease_moves = False, 0
        self._waiting = Waiting(saved.wait, skew)
        self._stall = Stall(saved.wait, tracker.since.at)
        self._breaches = RecentBreaches(saved, self._classes)
        tracker.note_looping_jobs(self._breaches.looping_jobs())
        self._job_classes = JobClasses(self._classes, saved.job_classes)
        self._flow = Flow()
        self._trend = Trend()

    def note_workers(self, workers: QueueWorkers) -> None:
        self._leases_changed |= workers != self.workers
        self.workers = workers
        self._stall.note_schedule(workers.schedule_gap_seconds)
        if workers.horizon_absent is not None:
            self._stall.note_horizon(absent=workers.horizon_absent)
        lease_seconds = self.count.lease_seconds if self.count else None
        self.tracker.note_timers(
            workers.timers if lease_seconds is None else replace(workers.timers, retry_after=lease_seconds)
        )

    def note_unreadable(self) -> None:
        self.count = None

    def fits_clock_at(self, time: float) -> bool:
        """Whether a lease that was new then fits the store's clock. A deadline needs `retry_after` too."""
        testable = self.tracker.stamp != "deadline" or self.tracker.timers.retry_after is not None
        return testable and self.tracker.check.last_fit_at == time

    @property
    def cover_for_others(self) -> Cover:
        """How far this queue, at its last count, explains a wait on another that has the same workers."""
        return Cover.EXCUSED if self._moved else self._lease_cover

    @property
    def bookmark(self) -> Bookmark | None:
        return self._waiting.bookmark

    def observe_leases(self, listing: Listing, reading: LeaseReading) -> list[Recorded]:
        tracked = len(self.tracker.tracked)
        changes = self.tracker.observe(listing, reading)
        if listing.after == -math.inf:
            self.leases_unread = listing.through < math.inf
        if changes is NO_CHANGES:
            return []
        self._leases_changed |= bool(listing.leases) or len(self.tracker.tracked) != tracked
        for lease in changes.new:
            self.active_at = reading.ended
            self._note_payload(lease.job, reading.ended)
        for run in finished_runs(self.tracker, changes.finished) if changes.finished else ():
            self._job_classes.note_run(
                run.job, run.seconds, reading.ended, outlived_timeout=run.outlived_timeout
            )
        return self._record(changes.breaches) if changes.breaches else []

    def observe_count(
        self, count: QueueCount, now: float, leases_since: float, outages: Outages, *, elsewhere: Cover
    ) -> list[Recorded]:
        seconds_down = outages.seconds_down(self._counted_at, now)
        self.count, self._counted_at = count, now
        if count.size:
            self.active_at = now
        if count.lease_seconds is not None:
            self.tracker.check.impose(count.lease_seconds)
            self.note_workers(self.workers)
        self._job_classes.forget_old(now)
        self.tracker.note_unenforced_classes(self._job_classes.outliving_their_timeout)
        self._leases_changed = True
        self.refresh_leases(leases_since)
        head = self._waiting.head
        self._waiting.observe(count, now)
        self._follow_stall(count, now, outages, elsewhere)
        if self._waiting.head and self._waiting.wait_seconds:
            self.tracker.note_backlog(now)
        if self._breaches.counts:
            self._breaches.clear_fixed(self.tracker.check.lease_length, self._timeouts_of_class, now)
        self._flow.observe(count, now, seconds_down)
        self._trend.observe(count.ready + (self._expired(count) or 0), now)
        if count.waiting or not count.ready:
            self._next_job = count.next_job
        # With no head to tell one payload from the next, the job stands for all of them.
        changed = self._waiting.head != head or self._waiting.head is None
        if changed and (count.next_job or count.next_job_unreadable):
            self._note_payload(count.next_job, now)
        return self._record(
            [self.tracker.breach_of(e.job, e.attempt, now, "expired_by_store") for e in count.expiries]
        )

    def refresh_leases(self, since: float) -> None:
        if not self._leases_changed:
            return
        self._leases_changed = False
        views = lease_views(self.tracker, since) if self.tracker.tracked else []
        self._leases, covers = zip(*views, strict=True) if views else ((), ())
        count = self.count or QueueCount()
        unlisted = count.reserved - max(count.expired or 0, len(views))
        # A reservation that could not be read may be a worker at its job.
        self._lease_cover = Cover.EXCUSED if unlisted > 0 else min(covers, default=Cover.NONE)

    def view(self, now: float, *, watched: bool) -> QueueView | None:
        """None until the queue has been counted. Without `watched`, what needs history is unknown."""
        if (count := self.count) is None:
            return None
        timers = self.tracker.timers
        retry_after = (
            self.tracker.check.lease_length.exact if timers.retry_after is None else timers.retry_after
        )
        expired = self._expired(count)
        oldest = self._leases[0] if self._leases else None
        # Where leases are listed, one that was counted and is not there has ended since.
        listed = self.tracker.stamp is not None or not count.reserved
        idle = 0.0 if listed else None
        risks = [lease.risk for lease in self._leases]
        pauses = [each for each in (count.paused, self.workers.paused) if each is not None]
        class_views, margins = self._job_classes.views(self.tracker.check.lease_length.exact, timers)
        created_at = self._next_job and self._next_job.created_at
        timeline = self.tracker.timeline
        wait_known = watched or not isinstance(count.waiting, ReadyList)
        stalled, possible_stall = self._stall_seconds(count, watched=watched)
        unverified = self.tracker.unverified
        return QueueView(
            application=self.owner.application,
            connection=self.owner.connection.name,
            queue=self.name,
            folded=self._folded,
            counted_at=timeline.store_time(self._counted_at),
            ready=count.ready,
            delayed=count.delayed,
            reserved=count.reserved,
            backlog=count.ready + (expired or 0),
            expired_leases=expired,
            wait_seconds=self._wait_seconds(expired) if wait_known else None,
            next_job_age_seconds=max(self._counted_at - self._skew.at(created_at), 0) if created_at else None,
            stalled_seconds=stalled if watched or not count.ready else None,
            possible_stall_seconds=possible_stall,
            stranded=self._stall.stranded,
            unattended=bool(count.ready) and self._cover >= Cover.NO_WORKERS and not any(pauses),
            paused=any(pauses) if pauses else None,
            pause_cause="pause-tube" if count.paused else self.workers.pause_cause,
            retry_after_seconds=retry_after,
            retry_after_learned=retry_after is not None and timers.retry_after is None,
            lease_age_seconds=oldest.age_seconds if oldest else idle,
            lease_used_ratio=oldest.used_ratio if oldest else idle,
            near_expiry=risks.count("near_expiry") if listed else None,
            unsafe_timeout=risks.count("unsafe_timeout") if listed else None,
            leases=self._leases,
            timeout_margins=margins,
            job_classes=class_views,
            flow=self._flow.view(self.workers.throughput),
            workers=self.workers.processes if count.watchers is None else count.watchers,
            crash_loops=self._breaches.crash_loops(now, retry_after) if self._breaches.latest else (),
            most_attempts=count.most_attempts,
            delayed_burst=count.delayed_burst,
            buried=count.buried,
            worker_timeout_seconds=timers.worker_timeout,
            backlog_by_minute=self._trend.peaks,
            breach_counts=self._breaches.count_views(now) if self._breaches.counts else (),
            breaches=self._breaches.views(now, timeline) if self._breaches.latest else (),
            unverified_total=unverified.total if watched and self.tracker.stamp else None,
            recent_suspect_leases=unverified.recent_suspects(now),
            unverified=unverified.views(timeline),
        )

    def uneventful(self, now: float) -> bool:
        """It is empty, no worker is known for it, and no alert rests on what it has shown."""
        if (view := self.view(now, watched=True)) is None:
            return False
        return not (
            view.ready
            or view.delayed
            or view.reserved
            or view.buried
            or view.workers
            or self.workers.processes is not None
            or view.breaches
            or view.unverified
            or self.tracker.tracked
            or self.tracker.check.disagreement
            or any(is_unsafe_margin(margin) for margin in view.timeout_margins)
            or any(each.run_past_timeout_seconds for each in view.job_classes)
            or any((each.largest_payload_bytes or 0) > _NOTABLE_PAYLOAD_BYTES for each in view.job_classes)
        )

    def save(self) -> SavedQueue:
        return SavedQueue(
            prefix=self.owner.prefix,
            name=self.name,
            active_at=self.active_at,
            found_at=self.found_at,
            timers=self.tracker.check.save(),
            wait=self._waiting.save(self._stall.save()),
            counted_leases=dict(self.tracker.counted.leases),
            breached_jobs=dict(self.tracker.counted.jobs),
            breaches=list(self._breaches.latest),
            recent_breaches=self._breaches.counts.save(),
            job_classes=dict(self._job_classes.records),
            leases=self.tracker.leases_to_save(),
            unverified=self.tracker.unverified.latest,
            recent_unverified=self.tracker.unverified.suspect_counts.save(),
        )

    def _follow_stall(self, count: QueueCount, now: float, outages: Outages, elsewhere: Cover) -> None:
        if self.workers.paused or count.paused:
            self._cover = Cover.EXCUSED
        else:
            self._cover = (
                Cover.NO_WORKERS if self.workers.processes == 0 else min(self._lease_cover, elsewhere)
            )
        self._moved = self._waiting.moved or self.tracker.moves > self._lease_moves
        self._lease_moves = self.tracker.moves
        # A lease that has run out is work too, and so may be one whose deadline is unknown.
        leases_wait = count.reserved and (self._expired(count) or self._lease_cover is Cover.UNTIMED)
        stayed = True if leases_wait else self._waiting.stayed
        if not (count.ready or leases_wait):
            self._stall.stop(now)
        elif self._moved or stayed is False:
            self._stall.restart(now, self._cover)
        else:
            self._stall.advance(now, self._cover, outages, same_job=bool(stayed))
        if self.workers.horizon_absent:
            self._stall.note_horizon(absent=True)

    def _stall_seconds(self, count: QueueCount, *, watched: bool) -> tuple[float, float]:
        """How long the queue has surely stalled, and how long it possibly has."""
        seconds = max(self._stall.seconds - self.workers.schedule_gap_seconds, 0)
        if self._cover is not Cover.UNTIMED:
            return seconds, 0
        if not watched:
            return 0, min((lease.age_seconds or 0 for lease in self._leases), default=0)
        is_sure = count.ready and min(seconds, self._waiting.wait_seconds or 0) > _UNTIMED_STALL_SECONDS
        return seconds if is_sure else 0, seconds

    def _wait_seconds(self, expired: int | None) -> float | None:
        if not expired or self._waiting.wait_seconds is None:
            return self._waiting.wait_seconds
        return max([self._waiting.wait_seconds, *(-(lease.remaining_seconds or 0) for lease in self._leases)])

    def _timeouts_of_class(self, label: str) -> ClassTimeouts | None:
        """None while one of its jobs is running unsafely, or its timeouts are known not to stop it."""
        record = self._job_classes.records.get(label)
        running = (lease for lease in self._leases if label in {lease.job_class, OTHER})
        if not record or record.overrun or any(lease.timeout != "safe" for lease in running):
            return None
        lowered_at = record.shortest_timeout[0] if record.shortest_timeout else -math.inf
        return ClassTimeouts(timeout_under(record.timeout, self.tracker.timers), lowered_at)

    def _expired(self, count: QueueCount) -> int | None:
        suspect = Trust.SUSPECT in [tracked.trust for tracked in self.tracker.tracked.values()]
        if count.expired is not None and not (
            suspect or self.tracker.clock_suspect or self.tracker.check.outlived
        ):
            return count.expired
        remaining = [lease.remaining_seconds for lease in self._leases]
        return (
            None if None in remaining else sum(seconds is not None and seconds <= 0 for seconds in remaining)
        )

    def _note_payload(self, job: Job | None, now: float) -> None:
        if job is None:
            self.unreadable_payloads += 1
        else:
            self._job_classes.note_payload(job, self.tracker.timers, now)

    def _record(self, breaches: Sequence[Breach]) -> list[Recorded]:
        if not breaches:
            return []
        for breach in breaches:
            # With a safe timeout, the run ended long before its lease did.
            if breach.timeout != "safe" and breach.retry_after_seconds:
                self._job_classes.note_breach(breach.job_class, breach.retry_after_seconds, breach.at)
        recorded = [self._breaches.record(breach) for breach in breaches]
        self.tracker.note_looping_jobs(self._breaches.looping_jobs())
        return recorded
