"""Runs one application's `failed_jobs`."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace

from laravel_queue_exporter.collectors.base.collector import CollectorContext
from laravel_queue_exporter.collectors.base.failure_counts import FailureHistory
from laravel_queue_exporter.collectors.base.health import POLL, SourceHealth
from laravel_queue_exporter.daemon.scheduler import Task
from laravel_queue_exporter.laravel.sqs_names import queue_name
from laravel_queue_exporter.model.readings import FailedJobsReading
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.settings import FailedJobsTable
from laravel_queue_exporter.model.snapshot import FailedJobsView, Report, Unseen

_SURVEY = "survey"


class FailedJobsSource:
    """One `failed_jobs` table. `hint` is told the connection and queue names that its rows hold."""

    def __init__(
        self,
        application: str,
        table: FailedJobsTable,
        context: CollectorContext,
        hint: Callable[[str, str], None],
    ) -> None:
        from laravel_queue_exporter.collectors.failed_jobs.readers.rows import FailedJobs

        self._application = application
        self._server = table.address.server
        self._context = context
        self._hint = hint
        applications = context.settings.applications
        self._connections = next(app.connections for app in applications if app.name == application)
        self._backend = FailedJobs(table)
        recent = context.memory.recent_failures.get(application)
        self._history = FailureHistory(application, context.caps, recent)
        self._lock = threading.Lock()
        self._view: FailedJobsView | None = None
        name = f"{application}/failed_jobs on {self._server}"
        self.health = SourceHealth(name, context.urgent, optional=table.optional)
        self.tasks = [Task(name, self._poll)]

    def run_once(self) -> None:
        self._poll()

    def report(self) -> Report:
        error = self.health.error
        if self.health.absent:
            return Report(unseen=(Unseen(f"The failures of {self._application}", error or ""),))
        return Report(
            sources=(self.health.view(self._application, "", self._server, "failed_jobs", error),),
            failed_jobs=(self._view,) if self._view and error is None else (),
        )

    def remember(self, memory: SavedState) -> None:
        with self._lock:
            memory.recent_failures[self._application] = self._history.tally.memory()

    def close(self) -> None:
        self._backend.close()

    def _poll(self) -> float:
        started, interval = time.monotonic(), self._context.settings.interval
        if (reading := self.health.attempt(POLL, self._backend.read)) is None:
            return self.health.retry_in(interval)
        reading = self._with_queue_names(reading)
        table = self.health.attempt(_SURVEY, self._backend.survey)
        with self._lock:
            self._view = replace(self._history.observe(reading, time.time()), table=table)
        for connection, queue in reading.queues:
            self._hint(connection, queue)
        self.health.note_polled(started)
        self._context.changed()
        return interval - (time.monotonic() - started)

    def _with_queue_names(self, reading: FailedJobsReading) -> FailedJobsReading:
        failures = (
            replace(each, queue=queue_name(self._connections, each.connection, each.queue))
            for each in reading.failures
        )
        return replace(reading, failures=tuple(failures))
