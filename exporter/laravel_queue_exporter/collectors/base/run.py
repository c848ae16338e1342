"""What a collector's step can do beyond its own state: read, tell others, and log."""

import math
import threading
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from laravel_queue_exporter.collectors.base.clock import Clock
from laravel_queue_exporter.collectors.base.health import Health
from laravel_queue_exporter.collectors.base.pacing import Pacer
from laravel_queue_exporter.collectors.base.shared_state import Fact

T = TypeVar("T")
R_co = TypeVar("R_co", covariant=True)

# What a step can return in place of a time.
AT_ONCE, WHEN_WOKEN = -math.inf, math.inf


class Outlet(Protocol):
    """The runner's side of a run. It is called only while the collector's lock is free."""

    def post(self, key: str, fact: Fact, *, replace: bool) -> None: ...

    def withdraw_facts(self) -> None: ...

    def send(self, key: str, event: object) -> None: ...

    def wake(self, step: str, at: float) -> None: ...

    def publish_now(self, *, pages: bool) -> None: ...

    def when_saved(self, action: Callable[[], object]) -> None: ...


class Run(Generic[R_co]):
    """One run of one step. The step holds its collector's lock, except inside `read`.

    Whatever reaches outside the collector waits until that lock is free. So a slow log or a slow subscriber
    never holds up a lease check or a report.
    """

    def __init__(  # noqa: PLR0913 - only the runner makes one
        self,
        step: str,
        *,
        reader: R_co,
        clock: Clock,
        health: Health,
        pacer: Pacer,
        lock: threading.Lock,
        outlet: Outlet,
    ) -> None:
        self.step = step
        self.reader = reader
        self.clock = clock
        self.health = health
        self.pacer = pacer
        self.started = clock.now()
        self.requested_at = self.answered_at = self.started  # The bounds of the latest read.
        self.read_seconds: float | None = None
        self._lock = lock
        self._outlet = outlet
        self._pending: list[Callable[[], object]] = []

    def call(self, step: Callable[["Run[R_co]"], T]) -> T:
        try:
            with self._lock:
                return step(self)
        finally:
            self._flush()

    def read(self, request: Callable[[], T]) -> T:
        """Does I/O. If it raises, the step ends and the collector is down. Other steps run meanwhile."""
        self._lock.release()
        try:
            self._flush()
            return self._timed(request)
        finally:
            self._lock.acquire()

    @property
    def idle(self) -> bool:
        return self.pacer.is_idle(self.started)

    def note_activity(self) -> bool:
        """The collector has seen something worth following at full pace. Returns whether it was idle."""
        return self.pacer.note_activity(self.started)

    def post(self, key: str, fact: Fact, *, replace: bool = True) -> None:
        """Without `replace`, a fact that a collector left under this key before a reload stands."""
        self.later(lambda: self._outlet.post(key, fact, replace=replace))

    def withdraw_facts(self) -> None:
        self.later(self._outlet.withdraw_facts)

    def send(self, key: str, event: object) -> None:
        self.later(lambda: self._outlet.send(key, event))

    def wake(self, step: str, at: float = AT_ONCE) -> None:
        """Brings forward the next run of another step."""
        self.later(lambda: self._outlet.wake(step, at))

    def publish_now(self, *, pages: bool = True) -> None:
        """There is news that should not wait for a poll. `pages`: it may open an incident."""
        self.later(lambda: self._outlet.publish_now(pages=pages))

    def when_saved(self, action: Callable[[], object]) -> None:
        """Calls `action` once the collector's state is on disk, so that no kill can undo what it says."""
        self.later(lambda: self._outlet.when_saved(action))

    def later(self, action: Callable[[], object]) -> None:
        """Calls `action` once the lock is free. Every log line of a step goes through this."""
        self._pending.append(action)

    def _timed(self, request: Callable[[], T]) -> T:
        self.requested_at = self.clock.now()
        self.health.reads.note_request(self.step, self.requested_at)
        try:
            result = request()
        except Exception:
            self.health.reads.note_failure(self.step, self.clock.now())
            raise
        self.answered_at = self.clock.now()
        self.health.reads.note_answer(self.step, self.answered_at)
        self.read_seconds = (self.read_seconds or 0) + self.answered_at - self.requested_at
        return result

    def _flush(self) -> None:
        pending, self._pending = self._pending, []
        for action in pending:
            action()
