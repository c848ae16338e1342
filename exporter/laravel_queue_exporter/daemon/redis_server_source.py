"""Runs one Redis server's INFO."""

import threading
import time
from collections.abc import Mapping

from laravel_queue_exporter.analysis.redis_safety import RedisHistory
from laravel_queue_exporter.daemon.scheduler import Task
from laravel_queue_exporter.daemon.source import Surroundings
from laravel_queue_exporter.daemon.source_health import POLL, SourceHealth
from laravel_queue_exporter.model.memory import Memory
from laravel_queue_exporter.model.readings import QueueCount, QueueKey
from laravel_queue_exporter.model.settings import RedisAddress
from laravel_queue_exporter.model.snapshot import RedisServerView, Report, Unseen


class RedisServerSource:
    """It has no `source_up`: its queues report an outage, and a server may well deny INFO alone."""

    def __init__(self, address: RedisAddress, surroundings: Surroundings) -> None:
        from laravel_queue_exporter.backends.redis_server import RedisServer

        self._server = address.server
        self._around = surroundings
        self._backend = RedisServer(address)
        self._history = RedisHistory(self._server, surroundings.memory.recent_server_events.get(self._server))
        self._lock = threading.Lock()
        self._view: RedisServerView | None = None
        name = f"INFO on {self._server}"
        self.health = SourceHealth(name, surroundings.changed, quiet=True)
        self.tasks = [Task(name, self._poll)]

    def note_sizes(
        self, store: str, started: float, ended: float, counts: Mapping[QueueKey, QueueCount]
    ) -> None:
        with self._lock:
            self._history.losses.note_sizes(store, started, ended, counts)

    def look_once(self) -> None:
        self._poll()

    def report(self) -> Report:
        if (error := self.health.error) or self._view is None:
            return Report(
                unseen=(
                    Unseen(f"The eviction policy, memory and persistence of {self._server}", error or ""),
                )
            )
        blocked = Unseen(f"appendfsync on {self._server}", "CONFIG is blocked; nothing else needs it")
        return Report(
            redis_servers=(self._view,), unseen=(blocked,) if self._view.appendfsync == "unknown" else ()
        )

    def remember(self, memory: Memory) -> None:
        with self._lock:
            memory.recent_server_events[self._server] = self._history.events.memory()

    def close(self) -> None:
        self._backend.close()

    def _poll(self) -> float:
        started, interval = time.monotonic(), self._around.settings.interval
        if (info := self.health.attempt(POLL, self._backend.read)) is None:
            return self.health.retry_in(interval)
        with self._lock:
            lost = self._history.losses.lost_jobs(info, started, time.monotonic())
            self._view = self._history.observe(info, lost, time.time(), watched=self._around.watched)
        self.health.note_polled(started)
        self._around.changed()
        return interval - (time.monotonic() - started)
