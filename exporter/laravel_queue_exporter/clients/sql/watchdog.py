"""Ends reads that pass their deadline.

A frozen server enforces no time limit, Vitess ignores them, and a socket's timeout starts again with each
byte that arrives. So one thread watches the clock for every read.
"""

import threading
import time
from collections.abc import Callable
from typing import Self

_TICK_SECONDS = 0.25


class Deadline:
    """Calls `abort` if its `with` block takes longer than `seconds`, and never after the block has ended."""

    def __init__(self, seconds: float, abort: Callable[[], None]) -> None:
        self.started = time.monotonic()
        self.has_passed = False
        self._seconds = seconds
        self._abort = abort

    def __enter__(self) -> Self:
        _WATCHDOG.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        _WATCHDOG.remove(self)

    def enforce(self) -> None:
        # It aborts at every tick, because a connection that is still opening has no socket to shut down.
        if time.monotonic() > self.started + self._seconds:
            self.has_passed = True
            self._abort()


class _Watchdog:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._deadlines: set[Deadline] = set()
        self._thread: threading.Thread | None = None

    def add(self, deadline: Deadline) -> None:
        with self._lock:
            self._deadlines.add(deadline)
            if self._thread is None:
                self._thread = threading.Thread(target=self._watch, name="deadlines", daemon=True)
                self._thread.start()

    def remove(self, deadline: Deadline) -> None:
        with self._lock:
            self._deadlines.remove(deadline)

    def _watch(self) -> None:
        never = threading.Event()
        while not never.wait(_TICK_SECONDS):
            with self._lock:
                for deadline in self._deadlines:
                    deadline.enforce()


_WATCHDOG = _Watchdog()
