"""The state machine of one store: it is given readings, and says what to look at next."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.ownership import ConfiguredConnection, Owner, Ownership
from laravel_queue_exporter.collectors.base.store_clock import Skew
from laravel_queue_exporter.collectors.base.worker_facts import means, workers_of
from laravel_queue_exporter.collectors.queues.leases.check_schedule import (
    AtDeadlines,
    EverySecond,
    LookPlanner,
    Trackers,
)
from laravel_queue_exporter.collectors.queues.leases.tracker import LeaseTracker
from laravel_queue_exporter.collectors.queues.outages import Outages
from laravel_queue_exporter.collectors.queues.queue_state import QueueState
from laravel_queue_exporter.collectors.queues.tracked_queues import MAX_QUEUES, TrackedQueues
from laravel_queue_exporter.model.readings import (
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
from laravel_queue_exporter.model.workers import WorkerFacts

# They are kept only to name a prefix that may be the right one.
_MAX_UNOWNED = 100
# A queue idle for longer is left to the counts, which still see a lease long before its deadline.
_ACTIVE_QUEUE_SECONDS = 3600
_NO_LEASES = Listing()


@dataclass(frozen=True, slots=True)
class QueueBreach:
    """A breach with the queue that it happened on."""

    owner: Owner
    queue: str
    breach: Breach


class StoreState:
    """The queues of one store, such as a Redis database or a jobs table."""

    def __init__(
        self,
        claims: Sequence[ConfiguredConnection],
        settings: Settings,
        caps: LabelCaps,
        memory: SavedStore,
        others_prefixes: Collection[str] = (),
    ) -> None:
        self.stamps_deadline = claims[0].connection.driver == "redis"
        names = frozenset(application.name for application in settings.applications if application.named)
        self.ownership = Ownership(claims, names, memory.prefixes)
        self.planner: LookPlanner = EverySecond() if self.stamps_deadline else AtDeadlines(settings.interval)
        # Each SQS call is paid for, and an account holds other systems' queues too.
        self._named_only = claims[0].connection.driver == "sqs"
        self.followed = TrackedQueues(caps, memory.set_aside)
        self.queues = self.followed.histories
        self.used_prefixes = set(memory.used_prefixes)
        self.findings: DiscoveryResult | None = None
        self.unowned: set[QueueKey] = set()
        self.census_unseen: tuple[Unseen, ...] = ()
        self.now = memory.seen_at or 0.0
        self.skew = Skew(memory.skew)
        self._interval = settings.interval
        self._caps = caps
        self._notes: dict[str, Sequence[WorkerFacts]] = {}
        self._others_prefixes = others_prefixes
        self._remembered = memory
        self._watching_since: float | None = None
        self._all_listed_at: float | None = None
        self._leases_since = self._unsettled_until = -math.inf
        self._hints: set[tuple[str, str, str]] = set()
        self._outages = Outages()
        self._counted_at = memory.down_since or memory.seen_at
        self._inherited_outage = memory.down_since is not None

    @property
    def pace(self) -> Pace:
        lengths = [owner.connection.timers.retry_after or math.inf for owner in self.ownership.owners]
        lengths += [history.tracker.check.lease_length.most for history in self.queues.values()]
        return Pace(interval=self._interval, shortest_lease=min(lengths, default=math.inf))

    @property
    def seconds_ahead(self) -> float:
        """What to take off the store's time, to tell which jobs are due."""
        confirmed = any(history.tracker.check.stamps_misfit for history in self.queues.values())
        return self.skew.for_due_jobs(self.now, confirmed=confirmed)

    def hint(self, application: str, connection: str, name: str) -> None:
        """Names a queue that exists, though it may be empty and so have no trace in the store."""
        if not self._named_only and len(self._hints) < MAX_QUEUES:
            self._hints.add((application, connection, name))

    def observe_discovery(self, findings: DiscoveryResult) -> list[QueueBreach]:
        self._advance(findings.at)
        self.findings = findings
        self.used_prefixes |= findings.used_prefixes
        self.unowned |= {queue for queue in findings.queues if queue.prefix not in self._others_prefixes}
        if findings.complete:
            # Not before: which prefix gets the application's name depends on how many there are.
            self.ownership.discover(queue.prefix for queue in self.unowned)
        self._add_standing_queues(findings.absent_at)
        unowned = [queue for queue in sorted(self.unowned) if not self._add(queue, findings.absent_at)]
        self.unowned = set(unowned[: _MAX_UNOWNED if findings.complete else MAX_QUEUES])
        self._add_hinted_queues()
        return self._observe_leases(findings.leases) if findings.leases else []

    def end_search(self) -> None:
        """Makes do with the prefixes found so far, when there is no time to finish the sweep."""
        if self.findings and not self.findings.complete:
            self.ownership.discover(queue.prefix for queue in self.unowned)
            self.observe_discovery(self.findings)

    def queues_to_count(self) -> list[QueueKey]:
        """Only on Redis does a count miss the queues that it is not asked about."""
        return [*self.queues, *(self.followed.set_aside.next_to_count() if self.stamps_deadline else ())]

    def observe_counts(self, census: QueueCounts) -> list[QueueBreach]:
        self._advance(census.at)
        if self._inherited_outage:
            self.note_outage(-math.inf, census.at)
        self._counted_at, self._inherited_outage = census.at, False
        self.census_unseen = census.unseen
        for queue in self.followed.take_census(census):
            self._add(queue, self._all_listed_at)
        breaches = self._observe_leases(census.leases) if census.leases else []
        if census.leases:
            self._leases_since = census.leases.started
        served = {queue for queue, history in self.queues.items() if history.served}
        for queue, history in list(self.queues.items()):
            count = census.queues.get(queue, QueueCount() if census.whole_store else None)
            if count is None:
                history.count = None
                continue
            history.tracker.forget_old(census.at)
            history.note_skew(self.skew.seconds_ahead)
            elsewhere = any((queue.prefix, name) in served for name in history.workers.other_queues)
            expiries = history.observe_count(
                count, census.at, self._leases_since, self._outages, served_elsewhere=elsewhere
            )
            breaches += [QueueBreach(history.owner, queue.name, breach) for breach in expiries]
            if count.size:
                self.used_prefixes.add(queue.prefix)
        self.followed.tidy(census.at)
        return breaches

    def note_workers(self, notes_on: Callable[[str], Sequence[WorkerFacts]]) -> None:
        """Takes in what other sources now know of each application's workers."""
        self._notes = {owner.application: notes_on(owner.application) for owner in self.ownership.owners}
        for owner in self.ownership.owners:
            for group in (group for notes in self._notes[owner.application] for group in notes.groups):
                for name in group.queues if means(group.connection, owner.connection.name) else ():
                    self._add(QueueKey(owner.prefix, name), self._all_listed_at)
        for history in self.queues.values():
            self._note_workers_of(history)

    def note_interruption(self, until: float) -> None:
        self._unsettled_until = until
        for history in self.queues.values():
            history.tracker.note_interruption(until)

    def note_outage(self, began: float, ended: float) -> None:
        """One that was found at the start `began` at minus infinity: it may date from the last run."""
        if began == -math.inf:
            began = min(self._remembered.down_since or self._remembered.seen_at or began, ended)
        self._outages.note(began, ended)

    def note_clock_step(self, seconds: float) -> None:
        self.skew.note_step(seconds, self.now)
        self.now += seconds
        self._counted_at = self._counted_at and self._counted_at + seconds
        self._outages.shift(seconds)
        self._leases_since += seconds
        self._unsettled_until += seconds
        self._all_listed_at = None
        self.planner.note_clock_step()
        for history in self.queues.values():
            history.note_clock_step(seconds)

    def must_count_before(self, time: float) -> bool:
        """A queue is reported only once it is counted, which must not be after its first breach."""
        uncounted = (history for history in self.queues.values() if history.count is None)
        leases = (tracked for history in uncounted for tracked in history.tracker.tracked.values())
        return any(tracked.retaken or (tracked.deadline or math.inf) < time for tracked in leases)

    def plan_check(self, now: float) -> LeaseCheck | None:
        return self.planner.plan(self._ledgers_to_look_at(), now)

    def next_check_at(self, now: float) -> float:
        return self.planner.next_at(self._ledgers_to_look_at(), now)

    def observe_check(self, look: LeaseCheck, reading: LeaseReading) -> list[QueueBreach]:
        self._advance(reading.ended)
        self.planner.note_answer(look, reading)
        return self._observe_leases(reading)

    def refresh_leases(self) -> None:
        for history in self.queues.values():
            history.refresh_leases(self._leases_since)

    def memory(self, *, down: bool = False) -> SavedStore:
        down_since = self._counted_at if down or self._inherited_outage else None
        if self._watching_since is None:
            return replace(self._remembered, down_since=down_since)
        return SavedStore(
            seen_at=self.now,
            down_since=down_since,
            skew=self.skew.memory,
            queues=[history.memory() for history in self.queues.values()],
            set_aside=self.followed.set_aside.memory(),
            prefixes=dict(self.ownership.discovered),
            used_prefixes=sorted(self.used_prefixes),
        )

    def _advance(self, now: float) -> None:
        self.now = now
        if self._watching_since is None:
            self._watching_since = self._remembered.seen_at or now
            remembered = {QueueKey(queue.prefix, queue.name): queue for queue in self._remembered.queues}
            for queue in (*self.ownership.standing_queues(), *(() if self._named_only else remembered)):
                self._add(queue, None, remembered.get(queue))
            self._add_standing_queues(None)

    def _add_hinted_queues(self) -> None:
        queues = {hint: self.ownership.queue_of(*hint) for hint in self._hints}
        for queue in filter(None, queues.values()):
            self._add(queue, self._all_listed_at)
        self._hints = {hint for hint, queue in queues.items() if not queue and self.ownership.still_seeking}

    def _add_standing_queues(self, absent_at: float | None) -> None:
        standing = self.ownership.standing_queues()
        self.followed.standing = frozenset(standing)
        for queue in standing:
            self._add(queue, absent_at)

    def _add(self, queue: QueueKey, absent_at: float | None, memory: SavedQueue | None = None) -> bool:
        """Starts to follow a queue, unless nobody owns it."""
        if queue in self.queues:
            return True
        if (owner := self.ownership.owner(queue)) is None:
            return False
        if not self.followed.make_room():
            return True
        seen = self.followed.set_aside.take_back(queue) or DormantQueue(*queue, self.now, self.now)
        stored = memory or SavedQueue(**seen._asdict())
        tracker = LeaseTracker(
            owner.connection.timers,
            stored,
            stamps_deadline=self.stamps_deadline,
            watching_since=self._watching_since or self.now,
            known=memory is not None,
        )
        tracker.note_interruption(self._unsettled_until)
        if absent_at is not None and absent_at <= self.now:
            tracker.note_absence(absent_at)
        labelled = self._caps.queues(owner.application).admits((owner.connection.name, queue.name))
        classes = self._caps.job_classes(owner.application)
        self.queues[queue] = QueueState(owner, tracker, classes, stored, folded=not labelled)
        self._note_workers_of(self.queues[queue])
        return True

    def _note_workers_of(self, history: QueueState) -> None:
        history.note_workers(
            workers_of(history.owner, history.name, self._notes.get(history.owner.application, ()))
        )

    def _observe_leases(self, reading: LeaseReading) -> list[QueueBreach]:
        listings = list(reading.listings)
        if reading.whole_store:
            listed = {queue for queue, _ in listings}
            for queue in listed - self.queues.keys():
                self._add(queue, self._all_listed_at)
            listings += [(queue, _NO_LEASES) for queue in self.queues.keys() - listed]
            if reading.started >= self._unsettled_until:
                self._all_listed_at = reading.started
        self._share_doubts()
        breaches = [
            QueueBreach(history.owner, queue.name, breach)
            for queue, listing in listings
            if (history := self.queues.get(queue))
            for breach in history.observe_leases(listing, reading)
        ]
        if self.skew.seconds_ahead and any(h.fits_clock_at(reading.ended) for h in self.queues.values()):
            self.skew.note_agreement()
        return breaches

    def _share_doubts(self) -> None:
        doubted = {h.owner.prefix for h in self.queues.values() if h.tracker.check.stamps_misfit}
        for history in self.queues.values():
            history.tracker.connection_doubted = history.owner.prefix in doubted

    def _ledgers_to_look_at(self) -> Trackers:
        active_since = self.now - _ACTIVE_QUEUE_SECONDS
        return {
            queue: history.tracker
            for queue, history in self.queues.items()
            if history.active_at > active_since or queue in self.followed.standing
        }
