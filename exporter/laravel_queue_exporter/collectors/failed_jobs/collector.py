"""Collects one application's `failed_jobs`."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from laravel_queue_exporter.collectors.base.collector import Collector, CollectorContext, Source
from laravel_queue_exporter.collectors.base.facts import QueuesWithFailures
from laravel_queue_exporter.collectors.base.failure_counts import FailureHistory
from laravel_queue_exporter.collectors.base.health import Health
from laravel_queue_exporter.collectors.base.run import Run
from laravel_queue_exporter.laravel.sqs_names import queue_name
from laravel_queue_exporter.model.readings import FailedJobsReading
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.settings import Application, FailedJobsTable
from laravel_queue_exporter.model.snapshot import FailedJobsView, Report

if TYPE_CHECKING:
    from laravel_queue_exporter.collectors.failed_jobs.readers.rows import FailedJobs

# A short job can fail between two counts, so failures are polled more often than the rest while idle.
_IDLE_INTERVALS, _MAX_IDLE_SECONDS = 6, 120


class FailedJobsCollector(Collector["FailedJobs"]):
    """One `failed_jobs` table."""

    def __init__(self, application: Application, table: FailedJobsTable, context: CollectorContext) -> None:
        self.name = f"{application.name}/failed_jobs on {table.address.server}"
        self.unseen_when_down = f"Failed jobs are not monitored for {application.name}"
        self.optional = table.optional
        self._application = application.name
        self._connections = application.connections
        self._source = Source(application.name, "", table.address.server, "failed_jobs")
        recent = context.saved.recent_failures.get(application.name)
        self._history = FailureHistory(application.name, context.caps, recent)
        self._key = f"{application.name} {table.address.store_identity()} {table.table}"
        self._cursor = context.saved.failure_cursors.get(self._key)
        self._view: FailedJobsView | None = None

    def poll(self, run: Run["FailedJobs"]) -> float:
        reading = self._with_queue_names(run.read(partial(run.reader.read, self._cursor)))
        # Each row is read only once, so it is counted before another read can fail.
        view, self._cursor = self._history.observe(reading, run.answered_at), reading.cursor
        if reading.queues:
            run.send(self._application, QueuesWithFailures(self._application, reading.queues))
        self._view = replace(view, table=run.read(run.reader.read_stats))
        if reading.failures:
            run.note_activity()
        return run.pacer.next_poll(run.started, _IDLE_INTERVALS, _MAX_IDLE_SECONDS)

    def sources(self) -> Iterable[Source]:
        return [self._source]

    def report(self) -> Report:
        return Report(failed_jobs=(self._view,) if self._view else ())

    def save(self, _health: Health) -> SavedState:
        return SavedState(
            recent_failures={self._application: self._history.save()},
            failure_cursors={self._key: self._cursor} if self._cursor else {},
        )

    def _with_queue_names(self, reading: FailedJobsReading) -> FailedJobsReading:
        failures = (
            replace(each, queue=queue_name(self._connections, each.connection, each.queue))
            for each in reading.failures
        )
        return replace(reading, failures=tuple(failures))
