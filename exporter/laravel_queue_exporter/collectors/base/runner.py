"""The one loop that runs every collector: scheduling, timing, retries, error capture and `source_up`."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Generic, NamedTuple

from laravel_queue_exporter.collectors.base.clock import Clock
from laravel_queue_exporter.collectors.base.collector import Collector, CollectorContext, Source, Subscription
from laravel_queue_exporter.collectors.base.health import Health
from laravel_queue_exporter.collectors.base.plan import R
from laravel_queue_exporter.collectors.base.read_log import POLL
from laravel_queue_exporter.collectors.base.run import AT_ONCE, WHEN_WOKEN, Run
from laravel_queue_exporter.collectors.base.task import Task
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.snapshot import Report, SourceView, Unseen

# A short fault costs this long. An outage or a wrong password is retried only once an interval.
_FIRST_RETRY_SECONDS = 1
_REPORT = "report"


class Signals(NamedTuple):
    """How a runner tells the publisher that there is news."""

    changed: Callable[[], None] = lambda: None  # There are new figures.
    urgent: Callable[[], None] = lambda: None  # Someone may be paged for them.


class Runner(Generic[R]):
    """Runs one collector. No exception of that collector gets past it."""

    def __init__(
        self, collector: Collector[R], reader: R, clock: Clock, context: CollectorContext, signals: Signals
    ) -> None:
        self.collector = collector
        self.health = Health(collector.name, clock, optional=collector.optional, quiet=collector.quiet)
        self._reader = reader
        self._clock = clock
        self._interval = context.settings.interval
        self._shared = context.shared
        self._signals = signals
        self._lock = threading.Lock()
        self._steps = collector.steps()
        self._tasks = {
            step: Task(f"{step} {collector.name}", partial(self.run, step), clock.now) for step in self._steps
        }
        self._retired = False
        self._check: Callable[[Report], object] | None = None
        # The last good answers, which stand in for those of a collector that raises.
        self._sources: tuple[Source, ...] = ()
        self._saved = SavedState()

    @property
    def tasks(self) -> list[Task]:
        return list(self._tasks.values())

    def start(self) -> None:
        for subscription in self.collector.subscriptions():
            self._shared.subscribe(
                self, subscription.kind, subscription.key, partial(self._hand, subscription)
            )
        self._guarded("start", self.collector.start)

    def run(self, step: str) -> float:
        """Runs one step. Returns the seconds until it is due again."""
        run = self._new_run(step)
        try:
            due_at = run.call(self._take_step)
        except Exception as error:  # noqa: BLE001 - Health logs it
            return self._fail(run, error)
        if step == POLL and run.read_seconds is not None:
            self.health.note_polled(run.started)
            self._signals.changed()
        return (run.started + self._interval if due_at is None else due_at) - self._clock.now()

    def run_once(self) -> None:
        """Runs each step in turn, on the caller's thread, until it no longer asks to run again at once."""
        for step in self._steps:
            while self.run(step) == AT_ONCE:
                pass

    def report(self, check: Callable[[Report], object] | None = None) -> Report:
        """A collector that is down has no figures, only its `source_up` and what is not monitored.

        Figures that make `check` raise are a bug of this collector. It is tried until they no longer do.
        """
        self.health.log_if_hanging()
        error, report, self._check = self.health.error, Report(), check or self._check
        try:
            with self._lock:
                self._sources = tuple(self.collector.sources())
                if error is None or self.health.is_failing(_REPORT):
                    report = self.collector.report()
                blind_spots = tuple(self.collector.blind_spots())
            if self._check:
                self._check(report)
        except Exception as bug:  # noqa: BLE001 - Health logs it
            self.health.note_failure(_REPORT, bug)
            return self._with_sources(Report(), self.health.error)
        self._check = None
        self.health.note_success(_REPORT)
        report = Report() if error else report
        return self._with_sources(replace(report, unseen=(*report.unseen, *blind_spots)), error)

    def save(self) -> SavedState:
        """A collector that cannot be saved stays up: losing its state is better than losing its figures."""
        try:
            with self._lock:
                self._saved = self.collector.save(self.health)
        except Exception as bug:  # noqa: BLE001 - Health logs it
            self.health.log_bug("saved state", bug)
        return self._saved

    def retire(self) -> None:
        """Its facts stand until `close`, so that a pause does not lapse before a successor has read it."""
        self._retired = True
        self._shared.unsubscribe(self)

    def close(self) -> None:
        self.retire()
        self.withdraw_facts()
        self._reader.close()

    def post(self, key: str, fact: object, *, replace: bool) -> None:
        if not self._retired:
            self._shared.post(self, key, fact, replace=replace)

    def withdraw_facts(self) -> None:
        self._shared.withdraw_facts(self)

    def send(self, key: str, event: object) -> None:
        self._shared.send(key, event)

    def wake(self, step: str, at: float) -> None:
        if step in self._tasks:
            self._tasks[step].wake(max(at - self._clock.now(), 0))

    def publish_now(self) -> None:
        self._signals.urgent()

    def _new_run(self, step: str) -> Run[R]:
        return Run(
            step, reader=self._reader, clock=self._clock, health=self.health, lock=self._lock, outlet=self
        )

    def _take_step(self, run: Run[R]) -> float | None:
        """Success is noted here, under the lock, so that a step which this one wakes can rely on it."""
        due_at = self._steps[run.step](run)
        # A step that waits to be woken, and has not read, has shown nothing.
        if run.read_seconds is not None or due_at != WHEN_WOKEN:
            self.health.reads.note_step_ended(run.step, run.read_seconds)
            self.health.note_success(run.step)
        return due_at

    def _fail(self, run: Run[R], error: Exception) -> float:
        first_answer = not self.health.answered
        is_news = self.health.note_failure(run.step, error)
        first = self.health.failures_in_a_row <= 1
        delay = min(self._interval, _FIRST_RETRY_SECONDS) if first else self._interval
        try:
            delay = max(delay, run.call(self.collector.note_failure))
        except Exception as bug:  # noqa: BLE001 - Health logs it
            self.health.note_fault("failure handler", bug)
        if is_news and not self.collector.quiet:
            self._signals.urgent()
        elif is_news or first_answer:
            self._signals.changed()
        return delay

    def _hand(self, subscription: Subscription[Any, R], event: object) -> None:
        """A handler's exception is the subscriber's fault, and must not reach the sender."""
        self._guarded("event handler", lambda run: subscription.handler(run, event))

    def _guarded(self, where: str, call: Callable[[Run[R]], None]) -> None:
        try:
            self._new_run(where).call(call)
        except Exception as bug:  # noqa: BLE001 - Health logs it
            if self.health.note_fault(where, bug):
                self._signals.changed()

    def _with_sources(self, report: Report, error: str | None) -> Report:
        views = tuple(
            SourceView(
                application=source.application,
                connection=source.connection,
                server=source.server,
                source=source.kind,
                up=error is None,
                error=error,
                last_success_at=self.health.last_success_at,
                poll_seconds=None if error else self.health.reads.poll_seconds,
            )
            for source in (() if self.health.absent else self._sources)
        )
        if error and not views and self.collector.unseen_when_down:
            return replace(report, unseen=(Unseen(self.collector.unseen_when_down, error), *report.unseen))
        return replace(report, sources=views)
