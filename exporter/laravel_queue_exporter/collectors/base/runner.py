"""The one loop that runs every collector: scheduling, timing, retries, error capture and `source_up`."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Generic, NamedTuple

from laravel_queue_exporter.collectors.base.clock import Clock
from laravel_queue_exporter.collectors.base.collector import Collector, CollectorContext, Source, Subscription
from laravel_queue_exporter.collectors.base.facts import QueuesBusy, ServerUnreachable
from laravel_queue_exporter.collectors.base.health import Health
from laravel_queue_exporter.collectors.base.pacing import MAX_BUSY_SECONDS, MAX_IDLE_SECONDS, Pacer, Server
from laravel_queue_exporter.collectors.base.plan import Placement, R, Reader
from laravel_queue_exporter.collectors.base.read_log import POLL
from laravel_queue_exporter.collectors.base.run import AT_ONCE, WHEN_WOKEN, Run
from laravel_queue_exporter.collectors.base.shared_state import Fact, SharedState
from laravel_queue_exporter.collectors.base.task import Priority, Task
from laravel_queue_exporter.model.errors import UnreachableError
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.snapshot import Report, SourceView, Unseen

# A short fault costs this long. An outage or a wrong password is retried only once an interval.
_FIRST_RETRY_SECONDS = 1
_MAX_QUEUE_RETRY_SECONDS = 15
_IDLE_INTERVALS_WHILE_ABSENT = 12
# A new tenant's database is listed before its migrations have made the table.
_MAX_ABSENT_QUEUE_SECONDS = 30
_MAX_OVERDUE_SECONDS = 60
_REPORT = "report"
_NOWHERE = Placement()
_NOTHING = Report()


class Signals(NamedTuple):
    """How a runner tells the monitor that there is news."""

    changed: Callable[[], None] = lambda: None  # There are new figures.
    notable: Callable[[], None] = lambda: None  # They add to an incident that is already open.
    urgent: Callable[[], None] = lambda: None  # Someone may be paged for them.
    when_saved: Callable[[Callable[[], object]], object] = lambda action: action()


class Host(NamedTuple):
    """What a runner is given by the monitor that it runs in."""

    clock: Clock
    context: CollectorContext
    signals: Signals = Signals()
    server: Server = Server()


class _Holdings:
    """What outlasts a retired collector: the facts that it posted, and its reader's connections."""

    def __init__(self, shared: SharedState, reader: Reader) -> None:
        self._shared = shared
        self._reader = reader
        self._posted: set[tuple[type, str]] = set()

    def post(self, key: str, fact: Fact, *, replace: bool) -> None:
        self._posted.add((type(fact), key))
        self._shared.post(self, key, fact, replace=replace)

    def withdraw_facts(self) -> None:
        for kind, key in self._posted.copy():
            self._shared.withdraw(self, kind, key)

    def release(self) -> None:
        self.withdraw_facts()
        self._reader.close()


class Runner(Generic[R]):
    """Runs one collector. No exception of that collector gets past it."""

    def __init__(
        self, collector: Collector[R], reader: R, host: Host, placement: Placement = _NOWHERE
    ) -> None:
        self.collector = collector
        self.health = Health(collector.name, host.clock, optional=collector.optional, quiet=collector.quiet)
        self._reader = reader
        self._clock, self._shared, self._signals = host.clock, host.context.shared, host.signals
        self._placement = placement
        database = placement.address.store_identity() if placement.address else ""
        interval = host.context.settings.interval
        self._pacer = Pacer(interval, host.server, database, host.clock.now(), placement.interval)
        self._lock = threading.Lock()
        self._steps = collector.steps()
        self._tasks = {
            step: Task(
                f"{step} {collector.name}",
                partial(self.run, step),
                host.clock.now,
                host.server.key,
                collector.priority(step),
            )
            for step in self._steps
        }
        self._retired = False
        self._holdings = _Holdings(self._shared, reader)
        self._subscribed: list[tuple[type, str]] = []
        self._check: Callable[[Report], object] | None = None
        # The last good answers, which stand in for those of a collector that raises.
        self._sources: tuple[Source, ...] = ()
        self._saved = SavedState()

    @property
    def tasks(self) -> list[Task]:
        return list(self._tasks.values())

    def start(self) -> None:
        for each in self.collector.subscriptions():
            self._subscribe(each.kind, each.key, partial(self._hand, each))
        if self._placement.interval is None:
            for application in self._placement.applications:
                self._subscribe(QueuesBusy, application, self._end_idle_spell)
        if key := self._pacer.server.key:
            self._subscribe(ServerUnreachable, key, self._poll_if_up)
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
        if due_at is None:
            due_at = self._pacer.next_poll(run.started, self.collector.idle_intervals)
        return due_at - self._clock.now()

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
        error, report, self._check = self.health.error or self._overdue(), _NOTHING, check or self._check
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
            return self._with_sources(_NOTHING, self.health.error)
        self._check = None
        self.health.note_success(_REPORT)
        return self._with_sources(_NOTHING if error else report, error, blind_spots)

    def save(self) -> SavedState:
        """A collector that cannot be saved stays up: losing its state is better than losing its figures."""
        try:
            with self._lock:
                self._saved = self.collector.save(self.health)
        except Exception as bug:  # noqa: BLE001 - Health logs it
            self.health.log_bug("saved state", bug)
        return self._saved

    def retire(self) -> Callable[[], None]:
        """Returns what closes it. Its facts stand until then, so that a pause does not lapse in a reload.

        That function does not keep the collector in memory, and neither does a cycle through the tasks.
        """
        self._retired, self._tasks = True, {}
        for kind, key in self._subscribed:
            self._shared.unsubscribe(self, kind, key)
        return self._holdings.release

    def close(self) -> None:
        self.retire()()

    def post(self, key: str, fact: Fact, *, replace: bool) -> None:
        if not self._retired:
            self._holdings.post(key, fact, replace=replace)

    def withdraw_facts(self) -> None:
        self._holdings.withdraw_facts()

    def send(self, key: str, event: object) -> None:
        self._shared.send(key, event)

    def wake(self, step: str, at: float) -> None:
        if task := self._tasks.get(step):
            task.wake(max(at - self._clock.now(), 0))

    def publish_now(self, *, pages: bool) -> None:
        (self._signals.urgent if pages else self._signals.notable)()

    def when_saved(self, action: Callable[[], object]) -> None:
        self._signals.when_saved(action)

    def _overdue(self) -> str | None:
        """A poll that never gets its turn has not failed, but its figures are no longer current."""
        poll = self._tasks.get(POLL)
        is_overdue = poll and poll.attached and self._clock.now() > poll.due_at + _MAX_OVERDUE_SECONDS
        return "the connections that the exporter allows itself there are all in use" if is_overdue else None

    def _new_run(self, step: str) -> Run[R]:
        return Run(
            step,
            reader=self._reader,
            clock=self._clock,
            health=self.health,
            pacer=self._pacer,
            lock=self._lock,
            outlet=self,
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
        server = self._pacer.server
        if isinstance(error, UnreachableError) and server.key and server.note_unreachable(self._clock.now()):
            self._shared.send(server.key, ServerUnreachable())
        delay = self._retry_seconds(run, error)
        try:
            delay = max(delay, run.call(self.collector.note_failure))
        except Exception as bug:  # noqa: BLE001 - Health logs it
            self.health.note_fault("failure handler", bug)
        if is_news and not self.collector.quiet:
            self._signals.urgent()
        elif is_news or first_answer:
            self._signals.changed()
        return delay

    def _retry_seconds(self, run: Run[R], error: Exception) -> float:
        urgent = self.collector.priority(run.step) < Priority.OTHER
        guessed_wrong = self.collector.quiet and not isinstance(error, UnreachableError)
        if self._placement.interval and (self.health.absent or guessed_wrong):
            return self._placement.interval
        if self.health.absent:
            # A table that is not there is only looked for, which an idle application can do without.
            intervals = _IDLE_INTERVALS_WHILE_ABSENT if run.idle else 1
            return self._pacer.period(
                intervals, limit=_MAX_ABSENT_QUEUE_SECONDS if urgent else MAX_IDLE_SECONDS
            )
        if self.health.failures_in_a_row <= 1:
            return min(self._pacer.interval, _FIRST_RETRY_SECONDS)
        return self._pacer.period(limit=_MAX_QUEUE_RETRY_SECONDS if urgent else MAX_BUSY_SECONDS)

    def _subscribe(self, kind: type, key: str, handler: Callable[[Any], None]) -> None:
        self._subscribed.append((kind, key))
        self._shared.subscribe(self, kind, key, handler)

    def _end_idle_spell(self, _event: QueuesBusy) -> None:
        if self._pacer.note_activity(self._clock.now()):
            self._poll_if_up()

    def _poll_if_up(self, _event: object = None) -> None:
        """One that is down has its retries."""
        if self.health.error is None:
            self.wake(POLL, AT_ONCE)

    def _hand(self, subscription: Subscription[Any, R], event: object) -> None:
        """A handler's exception is the subscriber's fault, and must not reach the sender."""
        self._guarded("event handler", lambda run: subscription.handler(run, event))

    def _guarded(self, where: str, call: Callable[[Run[R]], None]) -> None:
        try:
            self._new_run(where).call(call)
        except Exception as bug:  # noqa: BLE001 - Health logs it
            if self.health.note_fault(where, bug):
                self._signals.changed()

    def _with_sources(
        self, report: Report, error: str | None, blind_spots: tuple[Unseen, ...] = ()
    ) -> Report:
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
        unseen = report.unseen + blind_spots
        if error and not views and self.collector.unseen_when_down:
            unseen = (Unseen(self.collector.unseen_when_down, error), *unseen)
        if views or blind_spots or error or report.sources:
            return replace(report, sources=views, unseen=unseen)
        return report
