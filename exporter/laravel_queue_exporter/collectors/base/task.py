"""A repeated piece of work that says for itself when to run next."""

import logging
import math
import threading
from collections.abc import Callable
from enum import IntEnum

log = logging.getLogger(__name__)

# A task that waits to be woken still runs this often.
MAX_DELAY_SECONDS = 3600
_DELAY_AFTER_A_BUG = 5

# Asks a scheduler to call `Task.run` after this many seconds, in place of any earlier request.
Timer = Callable[[float], None]


class Priority(IntEnum):
    """Which task goes first when a server's connections are all in use."""

    LEASE_CHECK = 0  # It must be answered within half a second.
    QUEUES = 1  # It must find each lease before its deadline.
    OTHER = 2


class Task:
    """Runs `step`, never twice at once, and again after the seconds that it returns."""

    def __init__(
        self,
        name: str,
        step: Callable[[], float],
        now: Callable[[], float],
        server: str | None = None,
        priority: Priority = Priority.OTHER,
    ) -> None:
        self.name = name
        self.server = server  # The key of the server whose connections it needs.
        self.priority = priority
        self.due_at = -math.inf
        self._step = step
        self._now = now
        self._lock = threading.Lock()
        self._timer: Timer | None = None
        self._running = False

    def attach(self, timer: Timer) -> None:
        """A task runs only while it is attached. The first run is due at once."""
        with self._lock:
            self._timer, self.due_at = timer, self._now()
            self._set_timer()

    @property
    def attached(self) -> bool:
        return self._timer is not None

    def detach(self) -> None:
        with self._lock:
            self._timer = None

    def wake(self, within: float = 0) -> None:
        """Brings the next run forward."""
        with self._lock:
            if (due_at := self._now() + within) < self.due_at:
                self.due_at = due_at
                self._set_timer()

    def reset_timer(self) -> None:
        with self._lock:
            self._set_timer()

    def run(self) -> None:
        with self._lock:
            if self._running or self._timer is None:
                return
            self._running, self.due_at = True, math.inf
        try:
            delay = self._step()
        except Exception:
            log.exception("%s failed", self.name)
            delay = _DELAY_AFTER_A_BUG
        with self._lock:
            self._running = False
            self.due_at = min(
                self.due_at, self._now() + (MAX_DELAY_SECONDS if delay == math.inf else max(delay, 0))
            )
            self._set_timer()

    def _set_timer(self) -> None:
        if self._timer and not self._running:
            self._timer(max(self.due_at - self._now(), 0))
