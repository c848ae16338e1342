"""All that is known of one store of queues. It is given readings, and says what to read next.

Its methods take and return times on the store's own clock. Everything that it keeps is on the timeline.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.ownership import ConfiguredConnection, Owner, Ownership
from laravel_queue_exporter.collectors.base.store_clock import Timeline
from laravel_queue_exporter.collectors.base.worker_facts import refers_to, workers_of
from laravel_queue_exporter.collectors.queues.leases.check_schedule import (
    AtDeadlines,
    CheckSchedule,
    EverySecond,
    Trackers,
)
from laravel_queue_exporter.collectors.queues.leases.tracker import LeaseTracker, MonitoredSince
from laravel_queue_exporter.collectors.queues.outages import Outages
from laravel_queue_exporter.collectors.queues.queue_state import QueueState
from laravel_queue_exporter.collectors.queues.skew import Skew
from laravel_queue_exporter.collectors.queues.stall import Cover
from laravel_queue_exporter.collectors.queues.tracked_queues import MAX_QUEUES, TrackedQueues
from laravel_queue_exporter.model.readings import (
    Bookmark,
    DiscoveryResult,
    LeaseCheck,
    LeaseReading,
    Listing,
    Pace,
    QueueCount,
    QueueCounts,
    QueueKey,
)
from laravel_queue_exporter.model.saved_state import DormantQueue, SavedQueue, SavedStore
from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.model.snapshot import Breach, Unseen
from laravel_queue_exporter.model.unverified import UnverifiedLease
from laravel_queue_exporter.model.workers import WorkerFacts

# Queues with no owner are kept only to name a prefix that may be the right one.
_MAX_UNOWNED = 100
# A queue that is idle for longer is left to the counts, which still see a lease long before its deadline.
_ACTIVE_QUEUE_SECONDS = 3600
_NO_LEASES, _NO_JOBS = Listing(), QueueCount()


@dataclass(frozen=True, slots=True)
class QueueBreach:
    """A breach with the queue that it happened on."""

    owner: Owner
    queue: str
    breach: Breach
    is_first: bool  # Of its class and kind on this queue, among the recent ones.


class _Overview(NamedTuple):
    """What each lease check and discovery needs to know of all the queues."""

    to_check: Trackers
    shortest_lease: float
    suspect_prefixes: frozenset[str]  # Those with a queue whose stamps misfit.


@dataclass(frozen=True, slots=True)
class QueueUnverified:
    """An unverified lease with the queue that it was on."""

    owner: Owner
    queue: str
    lease: UnverifiedLease


class StoreState:
    """The queues of one store, such as a Redis database or a jobs table."""

    def __init__(
        self,
        connections: Sequence[ConfiguredConnection],
        settings: Settings,
        caps: LabelCaps,
        saved: SavedStore,
        others_prefixes: Collection[str] = (),
    ) -> None:
        self.capabilities = connections[0].connection.capabilities
        names = frozenset(app.name for app in settings.applications if app.named and not app.entry)
        self.ownership = Ownership(connections, names, saved.prefixes)
        self.timeline = Timeline(saved.clock_offset)
        self.skew = Skew(self.timeline, saved.skew)
        holds_deadlines = self.capabilities.lease_stamp == "deadline"
        self.schedule: CheckSchedule = (
            EverySecond(self.timeline) if holds_deadlines else AtDeadlines(settings.interval)
        )
        self.tracked = TrackedQueues(caps, saved.set_aside)
        self.queues = self.tracked.states
        self.used_prefixes = set(saved.used_prefixes)
        self.discovery: DiscoveryResult | None = None
        self.unowned: set[QueueKey] = set()
        self.unseen_by_count: tuple[Unseen, ...] = ()
        self.now = saved.seen_at or 0.0  # On the timeline: the time of the latest reading.
        self._interval = settings.interval
        self._caps = caps
        self._saved = saved
        self._others_prefixes = others_prefixes
        self._worker_facts: dict[str, Sequence[WorkerFacts]] = {}
        self._monitored_since: float | None = None
        self._all_listed_at: float | None = None
        self._leases_since = self._unsettled_until = -math.inf
        self._hints: set[tuple[str, str, str]] = set()
        self._had_suspect_prefixes = False
        self._cached_overview: _Overview | None = None  # None once anything in it may have changed.
        self._outages = Outages()
        self._latest_time = math.inf
        self._unverified: list[QueueUnverified] = []
        self._counted_at = saved.down_since or saved.seen_at
        self._down_before_start = saved.down_since is not None

    @property
    def store_time(self) -> float | None:
        """The time of the latest reading, which may be from before a restart."""
        return self.timeline.store_time(self.now) if self.now else None

    @property
    def pace(self) -> Pace:
        lengths = [owner.connection.timers.retry_after or math.inf for owner in self.ownership.owners]
        return Pace(interval=self._interval, shortest_lease=min([self._overview.shortest_lease, *lengths]))

    @property
    def seconds_ahead(self) -> float:
        """What to take off the store's time, to tell which jobs are due."""
        confirmed = bool(self._overview.suspect_prefixes)
        return self.skew.for_due_jobs(self.timeline.store_time(self.now), confirmed=confirmed)

    def hint(self, application: str, connection: str, name: str) -> None:
        """Names a queue that exists, though it may be empty and so have no trace in the store."""
        if not self.capabilities.configured_queues_only and len(self._hints) < MAX_QUEUES:
            self._hints.add((application, connection, name))

    def observe_discovery(self, result: DiscoveryResult) -> list[QueueBreach]:
        self._advance(result.at)
        self.discovery = result
        absent_at = None if result.absent_at is None else self.timeline.at(result.absent_at)
        self.used_prefixes |= result.used_prefixes
        self.unowned |= {queue for queue in result.queues if queue.prefix not in self._others_prefixes}
        if result.complete:
            # Not before: which prefix gets the application's name depends on how many there are.
            self.ownership.discover(queue.prefix for queue in self.unowned)
        self._add_configured_queues(absent_at)
        unowned = [queue for queue in sorted(self.unowned) if not self._add(queue, absent_at)]
        self.unowned = set(unowned[: _MAX_UNOWNED if result.complete else MAX_QUEUES])
        self._add_hinted_queues()
        return self._observe_leases(self._on_timeline(result.leases)) if result.leases else []

    def end_discovery(self) -> None:
        """Makes do with the prefixes found so far, when there is no time to finish the scan."""
        if self.discovery and not self.discovery.complete:
            self.ownership.discover(queue.prefix for queue in self.unowned)
            self.observe_discovery(self.discovery)

    def queues_to_count(self) -> dict[QueueKey, Bookmark | None]:
        dormant = () if self.capabilities.counts_every_queue else self.tracked.dormant.next_to_count()
        return {queue: state.bookmark for queue, state in self.queues.items()} | dict.fromkeys(dormant)

    def observe_counts(self, counts: QueueCounts) -> list[QueueBreach]:
        self._advance(counts.at)
        if self._down_before_start:
            self.note_outage(-math.inf, counts.at)
        self._counted_at, self._down_before_start = self.now, False
        self.unseen_by_count = counts.unseen
        for queue in self.tracked.observe_counts(counts):
            self._add(queue, self._all_listed_at)
        breaches = []
        if counts.leases:
            leases = self._on_timeline(counts.leases)
            breaches, self._leases_since = self._observe_leases(leases), leases.started

        covers = {queue: state.cover_for_others for queue, state in self.queues.items()}
        for queue, state in self.queues.items():
            count = counts.queues.get(queue, _NO_JOBS if counts.whole_store else None)
            if count is None:
                state.note_unreadable()
                continue
            state.tracker.forget_old(self.now)
            elsewhere = Cover.NONE
            for name in state.workers.other_queues:
                elsewhere = min(elsewhere, covers.get(QueueKey(queue.prefix, name), Cover.NONE))
            if expiries := state.observe_count(
                count, self.now, self._leases_since, self._outages, elsewhere=elsewhere
            ):
                breaches += [QueueBreach(state.owner, queue.name, *each) for each in expiries]
            if count.size:
                self.used_prefixes.add(queue.prefix)
        self.tracked.tidy(self.now)
        self._cached_overview = None
        return breaches

    def note_workers(self, facts_of: Callable[[str], Sequence[WorkerFacts]]) -> None:
        """Takes in what other collectors now know of each application's workers."""
        self._worker_facts = {
            owner.application: facts_of(owner.application) for owner in self.ownership.owners
        }
        for owner in self.ownership.owners:
            for group in (group for facts in self._worker_facts[owner.application] for group in facts.groups):
                for name in group.queues if refers_to(group.connection, owner.connection.name) else ():
                    self._add(QueueKey(owner.prefix, name), self._all_listed_at)
        for state in self.queues.values():
            self._note_workers_of(state)

    def note_latest_time(self, store_time: float) -> None:
        """A driver's estimate of when a read ended is late by as long as the store took to start on it."""
        self._latest_time = store_time

    def note_interruption(self, until: float) -> None:
        self._unsettled_until = max(self._unsettled_until, self.timeline.at(until))
        for state in self.queues.values():
            state.tracker.note_interruption(self._unsettled_until)

    def note_outage(self, began: float, ended: float) -> None:
        """An outage that was found at the start `began` at minus infinity: it may date from the last run."""
        began, ended = self.timeline.at(began), self.timeline.at(ended)
        if began == -math.inf:
            began = min(self._saved.down_since or self._saved.seen_at or began, ended)
        self._outages.note(began, ended)

    def note_clock_step(self, seconds: float, store_time: float) -> None:
        """No kept time changes. But the workers' clock may not have stepped, so their stamps are suspect."""
        self.skew.note_step(seconds, self.timeline.store_time(self.now))
        self.timeline.note_step(seconds, store_time)
        self._all_listed_at = self._cached_overview = None
        for state in self.queues.values():
            state.tracker.distrust_stamps()

    def must_count_before(self, store_time: float) -> bool:
        """A queue is reported only once it is counted, which must not be after its first breach."""
        uncounted = (state for state in self.queues.values() if state.count is None)
        leases = (tracked for state in uncounted for tracked in state.tracker.tracked.values())
        return any(
            each.follows_a_breach or (each.stored_deadline or math.inf) < store_time for each in leases
        )

    def plan_check(self, store_time: float, slowdown: int = 1) -> LeaseCheck | None:
        return self.schedule.plan(self._overview.to_check, self.timeline.at(store_time), slowdown)

    def next_check_at(self, store_time: float, slowdown: int = 1, *, idle: bool = False) -> float:
        """An idle store has no checks until a count or a discovery finds a lease."""
        trackers = self._overview.to_check
        if idle and not any(tracker.tracked for tracker in trackers.values()):
            trackers = {}
        at = self.schedule.next_at(trackers, self.timeline.at(store_time), slowdown)
        return self.timeline.store_time(at)

    def observe_check(self, check: LeaseCheck, reading: LeaseReading) -> list[QueueBreach]:
        self._advance(min(reading.ended, self._latest_time))
        reading = self._on_timeline(reading)
        self.schedule.note_answer(check, reading)
        return self._observe_leases(reading)

    def take_unverified(self) -> list[QueueUnverified]:
        """Those found since the last call."""
        found, self._unverified = self._unverified, []
        return found

    def refresh_leases(self) -> None:
        for state in self.queues.values():
            state.refresh_leases(self._leases_since)

    def save(self, *, down: bool = False) -> SavedStore:
        down_since = self._counted_at if down or self._down_before_start else None
        if self._monitored_since is None:
            return replace(self._saved, down_since=down_since)
        return SavedStore(
            seen_at=self.now,
            down_since=down_since,
            clock_offset=self.timeline.offset,
            skew=self.skew.saved,
            queues=[state.save() for state in self.queues.values()],
            set_aside=self.tracked.dormant.save(),
            prefixes=dict(self.ownership.discovered),
            used_prefixes=sorted(self.used_prefixes),
        )

    def _on_timeline(self, reading: LeaseReading) -> LeaseReading:
        ended = max(min(reading.ended, self._latest_time), reading.started)
        return replace(reading, started=self.timeline.at(reading.started), ended=self.timeline.at(ended))

    def _advance(self, store_time: float) -> None:
        self.now = self.timeline.at(store_time)
        if self._monitored_since is None:
            self._monitored_since = self._saved.seen_at or self.now
            if self._down_before_start:
                self._unsettled_until = max(self._unsettled_until, self.now)
            saved = {QueueKey(queue.prefix, queue.name): queue for queue in self._saved.queues}
            discovered = () if self.capabilities.configured_queues_only else saved
            for queue in (*self.ownership.configured_queues(), *discovered):
                self._add(queue, None, saved.get(queue))
            self._add_configured_queues(None)

    def _add_hinted_queues(self) -> None:
        queues = {hint: self.ownership.queue_of(*hint) for hint in self._hints}
        for queue in filter(None, queues.values()):
            self._add(queue, self._all_listed_at)
        self._hints = {hint for hint, queue in queues.items() if not queue and self.ownership.without_prefix}

    def _add_configured_queues(self, absent_at: float | None) -> None:
        configured = self.ownership.configured_queues()
        if self.tracked.configured != set(configured):
            self.tracked.note_configured(configured)
            self._cached_overview = None
        for queue in configured:
            self._add(queue, absent_at)

    def _add(self, queue: QueueKey, absent_at: float | None, saved: SavedQueue | None = None) -> bool:
        """Starts to track a queue. Returns False if nobody owns it."""
        if queue in self.queues:
            return True
        if (owner := self.ownership.owner(queue)) is None:
            return False
        self._cached_overview = None
        if not self.tracked.make_room():
            return True
        since = MonitoredSince(self._monitored_since or self.now, knew_queue=saved is not None)
        dormant = self.tracked.dormant.wake(queue) or DormantQueue(*queue, self.now, self.now)
        saved = saved or SavedQueue(**dormant._asdict())
        tracker = LeaseTracker(
            owner.connection.timers, saved, self.capabilities.lease_stamp, self.skew, since
        )
        tracker.note_interruption(self._unsettled_until)
        if absent_at is not None and absent_at <= self.now:
            tracker.note_absence(absent_at)
        self.tracked.add(queue, QueueState(owner, tracker, self.skew, self._caps, saved))
        self._note_workers_of(self.queues[queue])
        return True

    def _note_workers_of(self, state: QueueState) -> None:
        facts = self._worker_facts.get(state.owner.application, ())
        state.note_workers(workers_of(state.owner, state.name, facts))

    def _observe_leases(self, reading: LeaseReading) -> list[QueueBreach]:
        listings = list(reading.listings)
        if reading.whole_store:
            listed = {queue for queue, _ in listings}
            for queue in listed - self.queues.keys():
                self._add(queue, self._all_listed_at)
            listings += [(queue, _NO_LEASES) for queue in self.queues.keys() - listed]
            if reading.started >= self._unsettled_until:
                self._all_listed_at = reading.started

        self._spread_suspicion()
        breaches = []
        for queue, listing in listings:
            if (state := self.queues.get(queue)) is None:
                continue
            # Only a lease can make a queue active, or change what is known of its timers.
            before = listing.leases and self._cached_overview and self._part_in_overview(queue, state)
            if recorded := state.observe_leases(listing, reading):
                breaches += [QueueBreach(state.owner, queue.name, *each) for each in recorded]
            if (unverified := state.tracker.unverified).new:
                self._unverified += [
                    QueueUnverified(state.owner, queue.name, u) for u in unverified.take_new()
                ]
            if before and before != self._part_in_overview(queue, state):
                self._cached_overview = None
        if self.skew.seconds_ahead and any(
            each.fits_clock_at(reading.ended) for each in self.queues.values()
        ):
            self.skew.note_agreement()
        return breaches

    def _spread_suspicion(self) -> None:
        suspect_prefixes = self._overview.suspect_prefixes
        if suspect_prefixes or self._had_suspect_prefixes:
            for state in self.queues.values():
                state.tracker.note_connection(clock_suspect=state.owner.prefix in suspect_prefixes)
        self._had_suspect_prefixes = bool(suspect_prefixes)

    @property
    def _overview(self) -> _Overview:
        """It is kept between counts, since thousands of queues are slow to go through each second."""
        if self._cached_overview is None:
            to_check, shortest_lease, suspect_prefixes = {}, math.inf, set()
            for queue, state in self.queues.items():
                is_checked, longest, misfit = self._part_in_overview(queue, state)
                shortest_lease = min(shortest_lease, longest)
                if is_checked:
                    to_check[queue] = state.tracker
                if misfit:
                    suspect_prefixes.add(state.owner.prefix)
            self._cached_overview = _Overview(to_check, shortest_lease, frozenset(suspect_prefixes))
        return self._cached_overview

    def _part_in_overview(self, queue: QueueKey, state: QueueState) -> tuple[bool, float, bool]:
        is_checked = state.active_at > self.now - _ACTIVE_QUEUE_SECONDS or queue in self.tracked.configured
        return is_checked, state.tracker.check.lease_length.most, state.tracker.check.stamps_misfit
