"""Runs one application's `job_batches`."""

import time

from laravel_queue_exporter.collectors.base.application_queues import queues_of
from laravel_queue_exporter.collectors.base.collector import CollectorContext, Source
from laravel_queue_exporter.collectors.base.health import POLL, SourceHealth
from laravel_queue_exporter.collectors.base.job_absence import QueueEvidence
from laravel_queue_exporter.collectors.batches.state import BatchTracker
from laravel_queue_exporter.daemon.scheduler import Task
from laravel_queue_exporter.model.batches import MAX_OPEN_BATCHES, BatchesView, SavedBatches
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.settings import BatchesTable
from laravel_queue_exporter.model.snapshot import Report, Unseen

_ABSENT_RETRY_SECONDS = 60
_LONGEST_REST = 60


def batches_sources(context: CollectorContext) -> list[Source]:
    applications = context.settings.applications
    return [BatchesSource(app.name, app.batches, context) for app in applications if app.batches]


class BatchesSource:
    """One `job_batches` table."""

    def __init__(self, application: str, table: BatchesTable, context: CollectorContext) -> None:
        from laravel_queue_exporter.collectors.batches.readers import Batches

        self._application = application
        self._server = table.address.server
        self._context = context
        self._backend = Batches(table)
        memory = context.memory.batches.get(application, SavedBatches())
        self._watch = BatchTracker(application, memory, watched=context.watched)
        self._queues = QueueEvidence(watched=context.watched)
        self._view: BatchesView | None = None
        name = f"{application}/job_batches on {self._server}"
        self.health = SourceHealth(name, context.changed, optional=table.optional)
        self.tasks = [Task(name, self._poll)]

    def run_once(self) -> None:
        self._poll()

    def report(self) -> Report:
        error = self.health.error
        if self.health.absent:
            return Report(unseen=(Unseen(f"The batches of {self._application}", error or ""),))
        view = None if error else self._view
        return Report(
            sources=(self.health.view(self._application, "", self._server, "batches", error),),
            batches=(view,) if view else (),
            unseen=self._unseen(view) if view else (),
        )

    def remember(self, memory: SavedState) -> None:
        memory.batches[self._application] = self._watch.memory

    def close(self) -> None:
        self._backend.close()

    def _unseen(self, view: BatchesView) -> tuple[Unseen, ...]:
        if view.counts["running"] and queues_of(self._application, self._context.board.stores) is None:
            why = "its queues are not watched, or cannot be read"
        elif view.counts["running"] + view.counts["stuck"] > MAX_OPEN_BATCHES:
            why = f"only the newest {MAX_OPEN_BATCHES:,} open batches are followed"
        else:
            return ()
        return (Unseen(f"Whether the running batches of {self._application} are stuck", why),)

    def _poll(self) -> float:
        started, now, interval = time.monotonic(), time.time(), self._context.settings.interval
        self._queues.observe(queues_of(self._application, self._context.board.stores), now)
        if (reading := self.health.attempt(POLL, self._backend.read)) is None:
            return _ABSENT_RETRY_SECONDS if self.health.absent else self.health.retry_in(interval)
        self._view = self._watch.observe(reading, self._queues, time.time() if self._context.watched else now)
        self.health.note_polled(started)
        self._context.changed()
        return max(interval, min(self._backend.spacing, _LONGEST_REST)) - (time.monotonic() - started)
