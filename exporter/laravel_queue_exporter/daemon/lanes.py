"""Runs no more of a server's tasks at once than it has connections, and lease checks first."""

import threading
import time
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

from laravel_queue_exporter.collectors.base.task import Priority, Task

# After this long, a task goes before the counts, which could otherwise keep a small budget to themselves.
_MAX_WAIT_SECONDS = 10
_MAX_IDLE_THREADS = 3


class Lane:
    """The tasks of one server. A task that waits here has no thread, and does not count as hanging."""

    def __init__(self, limit: Callable[[], int], now: Callable[[], float] = time.monotonic) -> None:
        self._now = now
        self._limit = limit
        self._lock = threading.Lock()
        self._waiting: dict[Priority, dict[Task, float]] = {priority: {} for priority in Priority}
        self._running: set[Task] = set()

    def submit(self, task: Task) -> None:
        with self._lock:
            self._waiting[task.priority].setdefault(task, self._now())
        self._start_threads()

    def _start_threads(self) -> None:
        while task := self._take_next():
            _THREADS.run(partial(self._work, task))

    def _work(self, task: Task | None) -> None:
        while task:
            try:
                task.run()
            finally:
                with self._lock:
                    self._running.remove(task)
            task = self._take_next()
            self._start_threads()

    def _take_next(self) -> Task | None:
        if not any(self._waiting.values()):
            return None  # Whoever submits a task looks again.
        limit = self._limit()
        # A third of the connections is kept free, so that a lease check never waits for a slow count.
        shared = max(limit - max(limit // 3, 1), 1)
        with self._lock:
            others = sum(task.priority is not Priority.LEASE_CHECK for task in self._running)
            for priority in self._order():
                waiting = self._waiting[priority]
                if len(self._running) >= limit or (priority is not Priority.LEASE_CHECK and others >= shared):
                    break
                if task := next((each for each in waiting if each not in self._running), None):
                    del waiting[task]
                    self._running.add(task)
                    return task
        return None

    def _order(self) -> list[Priority]:
        """Of two tasks that have both waited for long, the one that came first goes first."""
        recent = self._now() - _MAX_WAIT_SECONDS

        def waiting_since(priority: Priority) -> float:
            return min(next(iter(self._waiting[priority].values()), recent), recent)

        return [Priority.LEASE_CHECK, *sorted((Priority.QUEUES, Priority.OTHER), key=waiting_since)]


class _Threads:
    """Keeps a few threads for the next tasks, since starting one costs as much as a lease check."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[SimpleQueue[Callable[[], None]]] = []

    def run(self, work: Callable[[], None]) -> None:
        """Never waits for a thread to become free."""
        with self._lock:
            inbox = self._idle.pop() if self._idle else None
        if inbox is None:
            inbox = SimpleQueue()
            start_thread("lane", partial(self._serve, inbox))
        inbox.put(work)

    def _serve(self, inbox: SimpleQueue[Callable[[], None]]) -> None:
        while True:
            inbox.get()()
            with self._lock:
                if len(self._idle) >= _MAX_IDLE_THREADS:
                    return
                self._idle.append(inbox)


_THREADS = _Threads()


def start_thread(name: str, work: Callable[[], None]) -> None:
    """A thread that is stuck on a server cannot hold up the exit."""
    threading.Thread(target=work, name=name, daemon=True).start()
