"""Runs one application's `failed_jobs`."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace

from laravel_queue_exporter.analysis.failures import FailureHistory
from laravel_queue_exporter.analysis.sqs_names import queue_name
from laravel_queue_exporter.daemon.scheduler import Task
from laravel_queue_exporter.daemon.source import Surroundings
from laravel_queue_exporter.daemon.source_health import POLL, SourceHealth
from laravel_queue_exporter.model.memory import Memory
from laravel_queue_exporter.model.readings import FailedJobsReading
from laravel_queue_exporter.model.settings import FailedJobsTable
from laravel_queue_exporter.model.snapshot import FailedJobsView, Report, Unseen

_SURVEY = "survey"


class FailedJobsSource:
    """One `failed_jobs` table. `hint` is told the connection and queue names that its rows hold."""

    def __init__(
        self,
        application: str,
        table: FailedJobsTable,
        surroundings: Surroundings,
        hint: Callable[[str, str], None],
    ) -> None:
        from laravel_queue_exporter.backends.failed_jobs import FailedJobs

        self._application = application
        self._server = table.address.server
        self._around = surroundings
        self._hint = hint
        applications = surroundings.settings.applications
        self._connections = next(app.connections for app in applications if app.name == application)
        self._backend = FailedJobs(table)
        recent = surroundings.memory.recent_failures.get(application)
        self._history = FailureHistory(application, surroundings.caps, recent)
        self._lock = threading.Lock()
        self._view: FailedJobsView | None = None
        name = f"{application}/failed_jobs on {self._server}"
        self.health = SourceHealth(name, surroundings.urgent, optional=table.optional)
        self.tasks = [Task(name, self._poll)]

    def look_once(self) -> None:
        self._poll()

    def report(self) -> Report:
        error = self.health.error
        if self.health.absent:
            return Report(unseen=(Unseen(f"The failures of {self._application}", error or ""),))
        return Report(
            sources=(self.health.view(self._application, "", self._server, "failed_jobs", error),),
            failed_jobs=(self._view,) if self._view and error is None else (),
        )

    def remember(self, memory: Memory) -> None:
        with self._lock:
            memory.recent_failures[self._application] = self._history.tally.memory()

    def close(self) -> None:
        self._backend.close()

    def _poll(self) -> float:
        started, interval = time.monotonic(), self._around.settings.interval
        if (reading := self.health.attempt(POLL, self._backend.read)) is None:
            return self.health.retry_in(interval)
        reading = self._with_queue_names(reading)
        table = self.health.attempt(_SURVEY, self._backend.survey)
        with self._lock:
            self._view = replace(self._history.observe(reading, time.time()), table=table)
        for connection, queue in reading.queues:
            self._hint(connection, queue)
        self.health.note_polled(started)
        self._around.changed()
        return interval - (time.monotonic() - started)

    def _with_queue_names(self, reading: FailedJobsReading) -> FailedJobsReading:
        failures = (
            replace(each, queue=queue_name(self._connections, each.connection, each.queue))
            for each in reading.failures
        )
        return replace(reading, failures=tuple(failures))
