"""Keeps the sources polled, and publishes what they report."""

import gzip
import threading
import time
from dataclasses import replace
from queue import SimpleQueue

from laravel_queue_exporter.analysis.tally import LabelCaps
from laravel_queue_exporter.daemon.alerts import Alerts
from laravel_queue_exporter.daemon.scheduler import Scheduler, Task
from laravel_queue_exporter.daemon.snapshots import take_snapshot
from laravel_queue_exporter.daemon.source import Surroundings
from laravel_queue_exporter.daemon.sources import open_sources
from laravel_queue_exporter.daemon.state_file import StateFile
from laravel_queue_exporter.metrics.catalogue import samples_of
from laravel_queue_exporter.metrics.exposition import render
from laravel_queue_exporter.model import notices
from laravel_queue_exporter.model.memory import FORMAT_VERSION, Memory
from laravel_queue_exporter.model.publication import Publication
from laravel_queue_exporter.model.settings import Settings

# The first publication waits this long for every source, so that a restart shows no false outage.
_START_SECONDS = 3
# Publishing takes at most about this share of a core, or the larger one while there is urgent news.
_PUBLISH_SHARE, _URGENT_SHARE = 0.005, 0.25
# Sources that are polled together are published together.
_GATHER_SECONDS = 0.05
_SAVE_SECONDS = 30
_STALE_SECONDS = 30


class Monitor:
    """The running daemon, less its HTTP side. With no `base_url` for its links, it sends nothing."""

    def __init__(self, settings: Settings, base_url: str | None = None) -> None:
        self._interval = settings.interval
        self._state = StateFile(settings.state_dir, "state.json", Memory, FORMAT_VERSION)
        self._surroundings = Surroundings(
            settings=settings,
            caps=LabelCaps(settings.limits),
            memory=self._state.load(),
            watched=True,
            changed=lambda: self._publish_soon(_PUBLISH_SHARE),
            urgent=self._urgent,
        )
        self._sources = open_sources(self._surroundings)
        self._publish_task = Task("publish", self._publish)
        self._save_task = Task("save", self._save)
        self._alert_state = StateFile(
            settings.state_dir, "alerts.json", notices.AlertMemory, notices.FORMAT_VERSION
        )
        self._alerts = Alerts(settings, self._alert_state.load(), base_url, self._save_now)
        tasks = [task for source in self._sources for task in source.tasks]
        tasks += [self._publish_task, self._save_task, *self._alerts.tasks]
        if base_url and settings.heartbeat:
            from laravel_queue_exporter.daemon.alert_heartbeat import heartbeat_task

            tasks.append(heartbeat_task(settings.heartbeat, lambda: self.current() is not None))
        self._scheduler = Scheduler(tasks)
        self._awaited_saves: SimpleQueue[threading.Event] = SimpleQueue()
        self._save_lock = threading.Lock()
        self._publication: Publication | None = None
        self._started_at = self._published_at = time.monotonic()
        self._publish_cost = 0.0

    def start(self) -> None:
        self._scheduler.start()

    def stop(self) -> None:
        self._scheduler.stop()
        self._alerts.finish_sending()
        self._save()

    def current(self) -> Publication | None:
        """None before the first poll, and if polling or publishing has stopped."""
        stale = time.monotonic() - self._published_at > self._interval + _STALE_SECONDS
        return None if stale else self._publication

    def _urgent(self) -> None:
        self._publish_soon(_URGENT_SHARE)
        self._save_task.wake(_GATHER_SECONDS)

    def _publish_soon(self, share: float) -> None:
        rested_at = self._published_at + self._publish_cost / share
        self._publish_task.wake(max(rested_at - time.monotonic(), _GATHER_SECONDS))

    def _publish(self) -> float:
        watched = time.monotonic() - self._started_at
        if watched < _START_SECONDS and not all(source.health.answered for source in self._sources):
            return _START_SECONDS - watched
        cpu_before = time.thread_time()
        snapshot = take_snapshot(self._sources, self._surroundings, watched)
        snapshot = replace(snapshot, deliveries=self._alerts.deliveries())
        samples = samples_of(snapshot)
        problems = self._alerts.judge(snapshot, samples)  # A page need not wait for the rendering.
        metrics = render(samples)
        self._publication = Publication(
            snapshot=replace(snapshot, problems=problems),
            metrics=metrics,
            gzipped_metrics=gzip.compress(metrics, compresslevel=1),
        )
        self._published_at, self._publish_cost = time.monotonic(), time.thread_time() - cpu_before
        # Just after the next polls are due, which would otherwise be published twice.
        return self._interval + 2 * _GATHER_SECONDS

    def _save_now(self, patience: float) -> None:
        saved = threading.Event()
        self._awaited_saves.put(saved)
        self._save_task.wake()
        saved.wait(patience)

    def _save(self) -> float:
        with self._save_lock:
            awaited = [self._awaited_saves.get() for _ in range(self._awaited_saves.qsize())]
            # Taken first and written last: a stored alert whose cause was not stored would resolve falsely.
            alerts = self._alerts.memory()
            memory = Memory()
            for source in self._sources:
                source.remember(memory)
            self._state.save(memory)
            self._alert_state.save(alerts)
        for saved in awaited:
            saved.set()
        return _SAVE_SECONDS
