"""Runs one store of queues. Looks at leases have a thread of their own, and never wait for a count."""

import logging
import math
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from laravel_queue_exporter.collectors.base.collector import CollectorContext
from laravel_queue_exporter.collectors.base.health import POLL, SourceHealth
from laravel_queue_exporter.collectors.base.ownership import ConfiguredConnection
from laravel_queue_exporter.collectors.base.shared_state import StoreFacts
from laravel_queue_exporter.collectors.base.store_clock import StoreClock
from laravel_queue_exporter.collectors.queues.breach_log import log_breach
from laravel_queue_exporter.collectors.queues.drivers.registry import open_store
from laravel_queue_exporter.collectors.queues.leases.check_schedule import next_beat
from laravel_queue_exporter.collectors.queues.report import report_store
from laravel_queue_exporter.collectors.queues.store_state import QueueBreach, StoreState
from laravel_queue_exporter.daemon.scheduler import Task
from laravel_queue_exporter.model.readings import QueueCount, QueueKey
from laravel_queue_exporter.model.saved_state import SavedState, SavedStore
from laravel_queue_exporter.model.snapshot import Report, Unseen

log = logging.getLogger(__name__)

SizesListener = Callable[[str, float, float, Mapping[QueueKey, QueueCount]], None]

_SEARCH, _LOOK = "search", "look"
_SINGLE_SWEEP_SECONDS = 10
_SETTLE_SECONDS = 2
_COUNT_SECONDS = 10  # What a count of a large table may take.


class QueueSource:
    """One store, such as a Redis database or a jobs table."""

    def __init__(
        self,
        key: str,
        claims: Sequence[ConfiguredConnection],
        context: CollectorContext,
        *,
        others_prefixes: Collection[str],
        note_sizes: SizesListener | None,
    ) -> None:
        first = claims[0].connection
        self._key = key
        self._server = first.address.server
        self._context = context
        self._note_sizes = note_sizes
        remembered = context.memory.stores.get(key, SavedStore())
        self._watch = StoreState(claims, context.settings, context.caps, remembered, others_prefixes)
        self._store = open_store(first, self._watch.ownership.given_prefixes)
        name = f"{claims[0].application.name}/{first.name} on {self._server}"
        self.health = SourceHealth(name, context.urgent, optional=first.optional)
        # Held for analysis only, never across I/O.
        self._lock = threading.Lock()
        self._clock = StoreClock()
        self._clock_steps = 0
        self._recounting = False  # Only once, or a clock that keeps stepping would stop the counts.
        self._resumed_at = -math.inf
        self._outage: tuple[float, float] | None = None
        self._report: Report | None = None
        self._noted: tuple[int, int] | None = None
        self._search_task = Task(f"search {name}", self._search)
        self._count_task = Task(f"count {name}", self._count)
        self._look_task = Task(f"look {name}", self._look)

    @property
    def tasks(self) -> list[Task]:
        return [self._search_task, self._count_task, self._look_task]

    def hint(self, application: str, connection: str, queue: str) -> None:
        with self._lock:
            self._watch.hint(application, connection, queue)

    def run_once(self) -> None:
        give_up_at = time.monotonic() + _SINGLE_SWEEP_SECONDS
        self._search()
        while not (self._searched or self.health.failing(_SEARCH)) and time.monotonic() < give_up_at:
            self._search()
        with self._lock:
            self._watch.end_search()
        self._count()

    def report(self) -> Report:
        if self.health.absent:
            return Report(unseen=(Unseen(f"A database queue on {self._server}", self.health.error or ""),))
        error = self.health.error
        with self._lock:
            ownership = self._watch.ownership
            names = [(owner.application, owner.connection.name) for owner in ownership.owners]
            names += [(claim.application.name, claim.connection.name) for claim in ownership.still_seeking]
            self._take_notes()
            if error is None and self._report is None:
                self._report = report_store(self._watch, watched=self._context.watched)
            values = self._report if error is None and self._report else Report()
            notice = StoreFacts(tuple(ownership.owners), None if error else values.queues)
        self._context.board.post_store(self._key, notice)
        return replace(
            values, sources=tuple(self.health.view(*name, self._server, "queues", error) for name in names)
        )

    def remember(self, memory: SavedState) -> None:
        down = self.health.answered and self.health.error is not None
        with self._lock:
            memory.stores[self._key] = self._watch.memory(down=down)

    def close(self) -> None:
        self._store.close()

    @property
    def _searched(self) -> bool:
        return self._watch.findings is not None and self._watch.findings.complete

    def _take_notes(self) -> None:
        board = self._context.board
        revision = (board.revision, len(self._watch.ownership.discovered))
        if revision != self._noted and self._clock.known:
            self._noted, self._report = revision, None
            self._watch.note_workers(board.notes_on)

    def _store_time(self) -> float:
        return self._clock.at(time.monotonic())

    def _note_time(self, store_time: float, asked_at: float) -> None:
        """Tells the watch what happened to the store before it is given a reading."""
        last_run_at = self._watch.now or store_time
        if not self._clock.known and store_time - last_run_at > time.monotonic():
            # The machine has booted since the last run. A store or workers on it were down as well.
            self._watch.note_outage(-math.inf, store_time)
        if step := self._clock.observe(store_time, asked_at, time.monotonic()):
            log.warning("The clock of %s stepped by %+.0fs", self._server, step)
            self._watch.note_clock_step(step)
            self._clock_steps += 1
        if self._watch.skew.seconds_ahead:
            self._watch.skew.note_monitors_time(self._store_time(), time.time())
        if self.health.resumed_at > self._resumed_at:
            self._resumed_at = self.health.resumed_at
            self._watch.note_interruption(self._clock.at(self._resumed_at) + _SETTLE_SECONDS)
        if (outage := self.health.outage) and outage != self._outage:
            self._outage = outage
            self._watch.note_outage(*map(self._clock.at, outage))

    def _search(self) -> float:
        started, was_failing = time.monotonic(), self.health.failing(_SEARCH)
        if (findings := self.health.attempt(_SEARCH, self._store.discover)) is None:
            with self._lock:
                # A scan that ran out of time is no cheaper for being tried again at once.
                ran_long = time.monotonic() - started > _COUNT_SECONDS
                spacing = self._store.discovery_period(self._watch.pace) if ran_long else 0
            return max(self.health.retry_in(self._context.settings.interval), spacing)
        with self._lock:
            first = not self._clock.known
            self._note_time(findings.at, started)
            known = len(self._watch.queues)
            self._announce(self._watch.observe_discovery(findings))
            new_queues = len(self._watch.queues) > known
            period = self._store.discovery_period(self._watch.pace)
            if findings.leases:
                self._report = None
                if self._watch.must_count_before(findings.at + period + _COUNT_SECONDS):
                    self._count_task.wake()
                self._look_task.wake(self._watch.next_check_at(self._store_time()) - self._store_time())
        self._context.board.pass_on_keys(self._key, findings.other_keys, scan_ended=findings.scan_ended)
        if first or was_failing or (new_queues and not findings.leases):
            self._look_task.wake()
            self._count_task.wake()
        if not period:
            return 0
        # The last beat within the period, so that a search is never later than the store asked.
        now, beat = self._store_time(), min(period, 1)
        return next_beat(max(now, now - (time.monotonic() - started) + period - beat), beat) - now

    def _count(self) -> float:
        interval = self._context.settings.interval
        if not self._clock.known or self.health.failing(_SEARCH):
            return math.inf  # The search wakes this when it gets through.
        started = time.monotonic()
        with self._lock:
            self._take_notes()
            queues, clock_steps = self._watch.queues_to_count(), self._clock_steps
            seconds_ahead = self._watch.seconds_ahead
        census = self.health.attempt(POLL, lambda: self._store.count(queues, seconds_ahead))
        with self._lock:
            period = self._store.count_period(self._watch.pace)
            if census is None:
                return period if period > interval else self.health.retry_in(interval)
            self._note_time(census.at, started)
            if self._clock_steps != clock_steps and not self._recounting:
                self._recounting = True
                return 0  # It told due jobs from delayed ones by the wrong time.
            self._recounting = False
            self._announce(self._watch.observe_counts(census))
            self._report = None
        if self._note_sizes:
            counts = {queue: count for queue, count in census.queues.items() if count}
            self._note_sizes(self._key, started, time.monotonic(), counts)
        self.health.note_polled(started)
        self._context.changed()
        return period - (time.monotonic() - started)

    def _look(self) -> float:
        if not self._clock.known or self.health.failing(_SEARCH):
            return math.inf
        with self._lock:
            look = self._watch.plan_check(self._store_time())
        started, was_failing = time.monotonic(), self.health.failing(_LOOK)
        if look is None:
            self.health.forget(_LOOK)
        elif (reading := self.health.attempt(_LOOK, lambda: self._store.check_leases(look))) is None:
            return self.health.retry_in(self._context.settings.interval)
        else:
            with self._lock:
                self._note_time(reading.started, started)
                self._announce(self._watch.observe_check(look, reading))
                if look.rows:
                    self._report = None
        if was_failing:
            self._count_task.wake()
        with self._lock:
            return self._watch.next_check_at(self._store_time()) - self._store_time()

    def _announce(self, breaches: list[QueueBreach]) -> None:
        if breaches:
            self._report = None
            self._context.urgent()
        for breach in breaches:
            log_breach(breach)
