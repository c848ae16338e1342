"""Runs the INFO of one Redis server, or of each primary of a cluster."""

import threading
import time
from collections import defaultdict
from collections.abc import Mapping

from laravel_queue_exporter.collectors.base.collector import CollectorContext
from laravel_queue_exporter.collectors.base.health import POLL, SourceHealth
from laravel_queue_exporter.collectors.redis_server.data_loss import LossDetector
from laravel_queue_exporter.collectors.redis_server.safety import RedisHistory
from laravel_queue_exporter.daemon.scheduler import Task
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.readings import QueueCount, QueueKey
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.snapshot import RedisServerView, Report, Unseen


class RedisServerSource:
    """It has no `source_up`: its queues report an outage, and a server may well deny INFO alone."""

    def __init__(self, address: RedisAddress, context: CollectorContext) -> None:
        from laravel_queue_exporter.collectors.redis_server.readers import RedisServers

        self._server = address.server
        self._context = context
        self._backend = RedisServers(address)
        self._histories: dict[str, RedisHistory] = {}
        self._lock = threading.Lock()
        self._report: Report | None = None
        self._layout = self._backend.layout
        name = f"INFO on {self._server}"
        self.health = SourceHealth(name, context.changed, quiet=True)
        self.tasks = [Task(name, self._poll)]

    def note_sizes(
        self, store: str, database: int, started: float, ended: float, counts: Mapping[QueueKey, QueueCount]
    ) -> None:
        shares: dict[str, dict[QueueKey, QueueCount]] = defaultdict(dict)
        for queue, count in counts.items():
            shares[self._backend.primary_of(queue)][queue] = count
        with self._lock:
            for server, history in self._histories.items():
                history.losses.note_sizes(store, database, started, ended, shares[server])

    def run_once(self) -> None:
        self._poll()

    def report(self) -> Report:
        if (error := self.health.error) or self._report is None:
            return Report(unseen=(_unread(self._server, error or ""),))
        return self._report

    def remember(self, memory: SavedState) -> None:
        with self._lock:
            recent = {server: history.events.memory() for server, history in self._histories.items()}
        # Until the first answer, it is not known which of the remembered servers are ours.
        for server, events in ({} if recent else self._context.memory.recent_server_events).items():
            memory.recent_server_events.setdefault(server, events)
        memory.recent_server_events.update(recent)

    def close(self) -> None:
        self._backend.close()

    def _poll(self) -> float:
        started, interval = time.monotonic(), self._context.settings.interval
        if (readings := self.health.attempt(POLL, self._backend.read)) is None:
            return self.health.retry_in(interval)
        views: list[RedisServerView] = []
        unseen = []
        with self._lock:
            self._histories = {server: self._history_of(server) for server in readings}
            self._layout = self._backend.layout
            for server, reading in readings.items():
                if isinstance(reading, SourceError):
                    unseen.append(_unread(server, str(reading)))
                    continue
                history = self._succeed(server) if reading.took_over else self._histories[server]
                lost = history.losses.lost_jobs(reading.info, started, time.monotonic())
                views.append(history.observe(reading.info, lost, time.time(), watched=self._context.watched))
        if any(view.appendfsync == "unknown" for view in views):
            unseen.append(
                Unseen(f"appendfsync on {self._server}", "CONFIG is blocked; nothing else needs it")
            )
        self._report = Report(redis_servers=tuple(views), unseen=tuple(unseen))
        self.health.note_polled(started)
        self._context.changed()
        return interval - (time.monotonic() - started)

    def _history_of(self, server: str) -> RedisHistory:
        if (history := self._histories.get(server)) is None:
            return RedisHistory(server, self._context.memory.recent_server_events.get(server))
        if self._layout != self._backend.layout:
            history.losses = LossDetector()  # A queue that moved had jobs ended on two servers.
        return history

    def _succeed(self, server: str) -> RedisHistory:
        """What a new master evicted or refused in an earlier term is no news. What it lacks may be."""
        old = self._histories[server]
        self._histories[server] = new = RedisHistory(server, old.events.memory())
        new.losses = old.losses
        return new


def _unread(server: str, why: str) -> Unseen:
    return Unseen(f"The eviction policy, memory and persistence of {server}", why)
