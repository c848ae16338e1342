"""Collects one store of queues, in three steps. A lease check never waits for a count."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from laravel_queue_exporter.collectors.base.collector import (
    Collector,
    CollectorContext,
    Source,
    Step,
    Subscription,
)
from laravel_queue_exporter.collectors.base.facts import (
    AllRead,
    QueuesBusy,
    QueueSizes,
    QueueStalling,
    QueuesWithFailures,
    ScannedKeys,
    StoreFacts,
    WorkersByApplication,
)
from laravel_queue_exporter.collectors.base.health import Health
from laravel_queue_exporter.collectors.base.ownership import ConfiguredConnection
from laravel_queue_exporter.collectors.base.read_log import POLL
from laravel_queue_exporter.collectors.base.run import AT_ONCE, WHEN_WOKEN, Run
from laravel_queue_exporter.collectors.base.task import Priority
from laravel_queue_exporter.collectors.queues.breach_log import log_breach, log_unverified
from laravel_queue_exporter.collectors.queues.drivers.registry import QueueDriver
from laravel_queue_exporter.collectors.queues.leases.check_schedule import next_half_second
from laravel_queue_exporter.collectors.queues.pace import MAX_CROWDED_COUNT_SECONDS, pace_of
from laravel_queue_exporter.collectors.queues.report import report_store
from laravel_queue_exporter.collectors.queues.store_state import QueueBreach, StoreState
from laravel_queue_exporter.collectors.queues.store_timing import StoreTiming
from laravel_queue_exporter.model.readings import Pace, QueueCounts
from laravel_queue_exporter.model.saved_state import SavedState, SavedStore
from laravel_queue_exporter.model.snapshot import QueueView, Report
from laravel_queue_exporter.model.workers import WorkerFacts

DISCOVERY, LEASE_CHECK = "discovery", "lease check"
_SINGLE_RUN_SCAN_SECONDS = 10
# What a count of a large table may take.
_COUNT_SECONDS = 10
_STALLING_SECONDS = 10


class QueueCollector(Collector[QueueDriver]):
    """One store, such as a Redis database or a jobs table. Its poll is the count."""

    def __init__(
        self,
        key: str,
        connections: Sequence[ConfiguredConnection],
        others_prefixes: Collection[str],
        context: CollectorContext,
    ) -> None:
        application, first = connections[0]
        self.name = f"{application.name}/{first.name} on {first.address.server}"
        if first.optional:
            where = f"for {application.name}" if application.entry else f"on {first.address.server}"
            self.unseen_when_down = f"No database queue is monitored {where}"
        saved = context.saved.stores.get(key, SavedStore())
        # A tenant's table that was read before a restart is down if it is missing now.
        self.optional = first.optional and not (application.entry and saved.seen_at)
        self.state = StoreState(connections, context.settings, context.caps, saved, others_prefixes)
        self._key = key
        self._address = first.address
        self._applications = {each.application.name for each in connections}
        self._context = context
        self._timing = StoreTiming(first.address.server, self.state, saved.ahead_of_monitor)
        self._clock = self._timing.clock
        self._first_discovery_at = math.inf
        self._report: Report | None = None  # None once the state has changed.
        self._worker_facts: dict[str, list[WorkerFacts]] = {}
        self._delayed: int | None = None

    def steps(self) -> Mapping[str, Step[QueueDriver]]:
        steps = {DISCOVERY: self._discover, POLL: self.poll}
        return steps | {LEASE_CHECK: self._check_leases} if self._context.watched else steps

    def priority(self, step: str) -> Priority:
        return Priority.LEASE_CHECK if step == LEASE_CHECK else Priority.QUEUES

    def subscriptions(self) -> Iterable[Subscription[Any, QueueDriver]]:
        hints = (Subscription(QueuesWithFailures, name, self._hint) for name in self._applications)
        return [*hints, Subscription(AllRead, "", self._post_with_worker_facts)]

    def start(self, run: Run[QueueDriver]) -> None:
        run.post(self._key, StoreFacts(tuple(self.state.ownership.owners), pending=True), replace=False)

    def poll(self, run: Run[QueueDriver]) -> float:
        if not self._clock.known or run.health.is_failing(DISCOVERY):
            return WHEN_WOKEN
        self._take_worker_facts()
        offset = self.state.timeline.offset
        counts = self._count(run)
        if self.state.timeline.offset != offset:
            counts = self._count(run)  # The first count told due jobs from delayed ones by the wrong time.
        self._announce(run, self.state.observe_counts(counts))
        self._report = None
        self._post_queues(run)
        sizes = QueueSizes(
            store=self._key,
            address=self._address,
            started=run.requested_at,
            ended=run.answered_at,
            counts={queue: count for queue, count in counts.queues.items() if count},
        )
        run.send(self._address.server_identity, sizes)
        self._note_work(run, counts)
        return self._next_count_at(run)

    def note_failure(self, run: Run[QueueDriver]) -> float:
        if run.health.absent:
            run.withdraw_facts()
        else:
            run.post(self._key, StoreFacts(tuple(self.state.ownership.owners)))
        # A costly read that ran out of time is no cheaper for being tried again at once.
        if run.step == DISCOVERY and run.clock.now() - run.started > _COUNT_SECONDS:
            return run.reader.discovery_period(self.state.pace)
        period = run.reader.count_period(self.state.pace) if run.step == POLL else 0
        return period if period > self._context.settings.interval else 0

    def sources(self) -> Iterable[Source]:
        ownership = self.state.ownership
        names = [(owner.application, owner.connection.name) for owner in ownership.owners]
        names += [(each.application.name, each.connection.name) for each in ownership.without_prefix]
        return [Source(*name, self._address.server, "queues") for name in names]

    def report(self) -> Report:
        self._take_worker_facts()
        if self._report is None:
            self._report = report_store(self.state, watched=self._context.watched)
        return self._report

    def save(self, health: Health) -> SavedState:
        down = health.answered and health.error is not None
        ahead = self._timing.ahead_of_monitor and round(self._timing.ahead_of_monitor, 1)
        return SavedState(stores={self._key: replace(self.state.save(down=down), ahead_of_monitor=ahead)})

    def _discover(self, run: Run[QueueDriver]) -> float:
        result = run.read(run.reader.discover)
        resumed = not self._clock.known or run.health.is_failing(DISCOVERY)
        self._timing.note_read(run, result.at)
        known_queues = len(self.state.queues)
        self._announce(run, self.state.observe_discovery(result))
        run.send(self._key, ScannedKeys(result.other_keys, result.scan_ended))
        if result.leases and any(listing.leases for _, listing in result.leases.listings):
            self._note_activity(run)
        pace = self._pace(run)
        period = run.reader.discovery_period(pace)
        if resumed or (len(self.state.queues) > known_queues and not result.leases):
            run.wake(LEASE_CHECK)
            run.wake(POLL)
        if result.leases:
            self._report = None
            run.wake(LEASE_CHECK, self._next_check_at(run))
            if self.state.must_count_before(result.at + max(period, pace.least_period) + _COUNT_SECONDS):
                run.wake(POLL)
        if not self._context.watched:
            self._first_discovery_at = min(self._first_discovery_at, run.started)
            if not result.complete and run.answered_at < self._first_discovery_at + _SINGLE_RUN_SCAN_SECONDS:
                return AT_ONCE
            self.state.end_discovery()
            return WHEN_WOKEN
        if not period or math.isinf(period):
            if period:  # It is left to the count to find the next lease, so that must not be far off.
                run.wake(POLL, run.started + pace.least_period)
            return WHEN_WOKEN if period else AT_ONCE
        if pace.idle and period <= pace.least_period:
            return run.pacer.next_idle_poll(run.started, pace.least_period)
        period = max(period, pace.least_period)
        # The last half second within the period, so that a discovery is never later than the driver asked.
        spacing = min(period, 1)
        earliest = self._clock.at(max(run.clock.now(), run.started + period - spacing))
        return self._clock.monitor_time(next_half_second(earliest, spacing))

    def _count(self, run: Run[QueueDriver]) -> QueueCounts:
        counts = run.read(partial(run.reader.count, self.state.queues_to_count(), self.state.seconds_ahead))
        self._timing.note_read(run, counts.at)
        return counts

    def _check_leases(self, run: Run[QueueDriver]) -> float:
        if not self._clock.known or run.health.is_failing(DISCOVERY):
            return WHEN_WOKEN
        if check := self.state.plan_check(self._clock.at(run.clock.now()), run.pacer.server.slowdown):
            reading = run.read(partial(run.reader.check_leases, check))
            self._timing.note_read(run, reading.started)
            self._announce(run, self.state.observe_check(check, reading))
            if check.rows:
                self._report = None
        if run.health.is_failing(LEASE_CHECK):
            run.wake(POLL)  # The collector is up again only after a count.
            return min(self._next_check_at(run), run.started + run.pacer.interval)
        return self._next_check_at(run)

    def _next_check_at(self, run: Run[QueueDriver]) -> float:
        now, slowdown = self._clock.at(run.clock.now()), run.pacer.server.slowdown
        return self._clock.monitor_time(self.state.next_check_at(now, slowdown, idle=run.idle))

    def _next_count_at(self, run: Run[QueueDriver]) -> float:
        pace = self._pace(run)
        period = run.reader.count_period(pace)
        # An idle driver may leave it to the count to find the next lease.
        if pace.idle and (period <= pace.least_period or math.isinf(run.reader.discovery_period(pace))):
            return run.pacer.next_idle_poll(run.started, pace.least_period)
        run.wake(DISCOVERY, run.started + run.reader.discovery_period(pace) + pace.least_period)
        return run.started + max(period, min(pace.least_period, MAX_CROWDED_COUNT_SECONDS))

    def _pace(self, run: Run[QueueDriver]) -> Pace:
        return pace_of(self.state.pace, self.state.capabilities, run.pacer, run.started)

    def _note_work(self, run: Run[QueueDriver], counts: QueueCounts) -> None:
        """Delayed jobs that only wait are no work."""
        counted = [count for count in counts.queues.values() if count]
        before, self._delayed = self._delayed, sum(count.delayed for count in counted)
        if any(count.ready or count.reserved for count in counted) or before not in {None, self._delayed}:
            self._note_activity(run)
        if any(map(_is_stalling, self.report().queues)):
            for application in self._applications:
                run.send(application, QueueStalling())
        run.wake(LEASE_CHECK, self._next_check_at(run))

    def _note_activity(self, run: Run[QueueDriver]) -> None:
        if run.note_activity():
            run.wake(DISCOVERY if run.step == POLL else POLL)
        for application in self._applications:
            run.send(application, QueuesBusy())

    def _take_worker_facts(self) -> None:
        names = {owner.application for owner in self.state.ownership.owners}
        known: dict[str, list[WorkerFacts]] = {name: [] for name in names}
        for posted in self._context.shared.facts(WorkersByApplication, names):
            for name in names.intersection(posted.facts):
                known[name].append(posted.facts[name])
        if known != self._worker_facts:
            self._worker_facts, self._report = known, None
            self.state.note_workers(known.__getitem__)

    def _post_queues(self, run: Run[QueueDriver]) -> None:
        run.post(self._key, StoreFacts(tuple(self.state.ownership.owners), self.report().queues))

    def _post_with_worker_facts(self, run: Run[QueueDriver], _event: AllRead) -> None:
        """Pauses are read after the count. Without them, Horizon would be blamed for the waiting work."""
        if run.health.error is None:
            self._post_queues(run)

    def _hint(self, _run: Run[QueueDriver], failures: QueuesWithFailures) -> None:
        for connection, queue in failures.names:
            self.state.hint(failures.application, connection, queue)

    def _announce(self, run: Run[QueueDriver], breaches: list[QueueBreach]) -> None:
        unverified = self.state.take_unverified()
        if not (breaches or unverified):
            return
        self._report = None
        for breach in breaches:
            run.when_saved(partial(log_breach, breach))
        for lease in unverified:
            run.when_saved(partial(log_unverified, lease))
        run.publish_now(pages=any(breach.is_first for breach in breaches))


def _is_stalling(queue: QueueView) -> bool:
    seconds = max(queue.stalled_seconds or 0, queue.possible_stall_seconds)
    return seconds > _STALLING_SECONDS or bool(queue.paused and queue.backlog)
