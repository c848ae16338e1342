"""Runs no more of a server's tasks at once than it has connections, and lease checks first."""

import threading
from collections.abc import Callable
from functools import partial

from laravel_queue_exporter.collectors.base.task import Priority, Task


class Lane:
    """The tasks of one server. A task that waits here has no thread, and does not count as hanging."""

    def __init__(self, limit: Callable[[], int]) -> None:
        self._limit = limit
        self._lock = threading.Lock()
        self._waiting: dict[Priority, dict[Task, None]] = {priority: {} for priority in Priority}
        self._running: set[Task] = set()

    def submit(self, task: Task) -> None:
        with self._lock:
            self._waiting[task.priority][task] = None
        self._start_threads()

    def _start_threads(self) -> None:
        while task := self._take_next():
            start_thread(task.name, partial(self._work, task))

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
        limit = self._limit()
        # A third of the connections is kept free, so that a lease check never waits for a slow count.
        shared = max(limit - max(limit // 3, 1), 1)
        with self._lock:
            others = sum(task.priority is not Priority.LEASE_CHECK for task in self._running)
            for priority, waiting in self._waiting.items():
                if len(self._running) >= limit or (priority is not Priority.LEASE_CHECK and others >= shared):
                    break
                if task := next((each for each in waiting if each not in self._running), None):
                    del waiting[task]
                    self._running.add(task)
                    return task
        return None


def start_thread(name: str, work: Callable[[], None]) -> None:
    """A thread that is stuck on a server cannot hold up the exit."""
    threading.Thread(target=work, name=name, daemon=True).start()
