"""Keeps the sources polled, and publishes what they report."""

import gzip
import threading
import time
from dataclasses import replace

from laravel_queue_exporter.alerting.problems import problems_of_one_look
from laravel_queue_exporter.analysis.tally import LabelCaps
from laravel_queue_exporter.daemon.scheduler import Scheduler, Task
from laravel_queue_exporter.daemon.snapshots import take_snapshot
from laravel_queue_exporter.daemon.source import Surroundings
from laravel_queue_exporter.daemon.sources import open_sources
from laravel_queue_exporter.daemon.state_file import StateFile
from laravel_queue_exporter.metrics.catalogue import samples_of
from laravel_queue_exporter.metrics.exposition import render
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
    """The running daemon, less its HTTP side."""

    def __init__(self, settings: Settings) -> None:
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
        source_tasks = [task for source in self._sources for task in source.tasks]
        self._scheduler = Scheduler([*source_tasks, self._publish_task, self._save_task])
        self._save_lock = threading.Lock()
        self._publication: Publication | None = None
        self._started_at = self._published_at = time.monotonic()
        self._publish_cost = 0.0

    def start(self) -> None:
        self._scheduler.start()

    def stop(self) -> None:
        self._scheduler.stop()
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
        samples = samples_of(snapshot)
        metrics = render(samples)
        self._publication = Publication(
            snapshot=replace(
                snapshot, problems=problems_of_one_look(snapshot, samples, self._surroundings.settings)
            ),
            metrics=metrics,
            gzipped_metrics=gzip.compress(metrics, compresslevel=1),
        )
        self._published_at, self._publish_cost = time.monotonic(), time.thread_time() - cpu_before
        # Just after the next polls are due, which would otherwise be published twice.
        return self._interval + 2 * _GATHER_SECONDS

    def _save(self) -> float:
        with self._save_lock:
            memory = Memory()
            for source in self._sources:
                source.remember(memory)
            self._state.save(memory)
        return _SAVE_SECONDS
