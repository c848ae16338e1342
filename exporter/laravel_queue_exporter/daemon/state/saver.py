"""Saves the daemon's state now and then, and at once when asked."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from queue import SimpleQueue

from laravel_queue_exporter.daemon.scheduler import daemon_task
from laravel_queue_exporter.daemon.state.file import StateFile
from laravel_queue_exporter.model import notifications
from laravel_queue_exporter.model.saved_state import FORMAT_VERSION, SavedState

_SAVE_SECONDS = 30
# Saves that nothing waits for take at most this share of a core.
_SAVE_SHARE = 0.01
_CHEAP_SECONDS = 0.005


class StateSaver:
    """The two state files. `current_state` gives what belongs in each."""

    def __init__(
        self, folder: Path | None, current_state: Callable[[], tuple[notifications.SavedAlerts, SavedState]]
    ) -> None:
        self.collectors_file = StateFile(folder, "state.json", SavedState, FORMAT_VERSION)
        self.alerts_file = StateFile(
            folder, "alerts.json", notifications.SavedAlerts, notifications.FORMAT_VERSION
        )
        self.task = daemon_task("save", self.save)
        self._current_state = current_state
        self._awaited: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._lock = threading.Lock()
        self._saved_at = self._cost = 0.0

    def save_soon(self) -> None:
        """Saves at once where that is cheap. With hundreds of applications it can wait a few seconds."""
        spacing = self._cost / _SAVE_SHARE if self._cost > _CHEAP_SECONDS else 0
        self.task.wake(max(self._saved_at + spacing - time.monotonic(), 0))

    def when_saved(self, action: Callable[[], object]) -> None:
        self._awaited.put(action)
        self.save_soon()

    def save_now(self, timeout: float) -> None:
        if not timeout:
            self.save_soon()
            return
        saved = threading.Event()
        self._awaited.put(saved.set)
        self.task.wake()
        saved.wait(timeout)

    def save(self) -> float:
        with self._lock:
            cpu_before = time.thread_time()
            awaited = [self._awaited.get() for _ in range(self._awaited.qsize())]
            # Alerts are taken first and written last: one whose cause was not stored would resolve falsely.
            alerts, collectors = self._current_state()
            self.collectors_file.save(collectors)
            self.alerts_file.save(alerts)
            self._saved_at, self._cost = time.monotonic(), time.thread_time() - cpu_before
        for action in awaited:
            action()
        return _SAVE_SECONDS
