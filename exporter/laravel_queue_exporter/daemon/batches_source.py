"""Runs one application's `job_batches`."""

import time

from laravel_queue_exporter.analysis.batch_watch import BatchWatch
from laravel_queue_exporter.analysis.queue_evidence import QueueEvidence
from laravel_queue_exporter.daemon.application_queues import queues_of
from laravel_queue_exporter.daemon.scheduler import Task
from laravel_queue_exporter.daemon.source import Source, Surroundings
from laravel_queue_exporter.daemon.source_health import POLL, SourceHealth
from laravel_queue_exporter.model.batches import MOST_OPEN_BATCHES, BatchesMemory, BatchesView
from laravel_queue_exporter.model.memory import Memory
from laravel_queue_exporter.model.settings import BatchesTable
from laravel_queue_exporter.model.snapshot import Report, Unseen

_ABSENT_RETRY_SECONDS = 60
_LONGEST_REST = 60


def batches_sources(surroundings: Surroundings) -> list[Source]:
    applications = surroundings.settings.applications
    return [BatchesSource(app.name, app.batches, surroundings) for app in applications if app.batches]


class BatchesSource:
    """One `job_batches` table."""

    def __init__(self, application: str, table: BatchesTable, surroundings: Surroundings) -> None:
        from laravel_queue_exporter.backends.batches import Batches

        self._application = application
        self._server = table.address.server
        self._around = surroundings
        self._backend = Batches(table)
        memory = surroundings.memory.batches.get(application, BatchesMemory())
        self._watch = BatchWatch(application, memory, watched=surroundings.watched)
        self._queues = QueueEvidence(watched=surroundings.watched)
        self._view: BatchesView | None = None
        name = f"{application}/job_batches on {self._server}"
        self.health = SourceHealth(name, surroundings.changed, optional=table.optional)
        self.tasks = [Task(name, self._poll)]

    def look_once(self) -> None:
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

    def remember(self, memory: Memory) -> None:
        memory.batches[self._application] = self._watch.memory

    def close(self) -> None:
        self._backend.close()

    def _unseen(self, view: BatchesView) -> tuple[Unseen, ...]:
        if view.counts["running"] and queues_of(self._application, self._around.board.stores) is None:
            why = "its queues are not watched, or cannot be read"
        elif view.counts["running"] + view.counts["stuck"] > MOST_OPEN_BATCHES:
            why = f"only the newest {MOST_OPEN_BATCHES:,} open batches are followed"
        else:
            return ()
        return (Unseen(f"Whether the running batches of {self._application} are stuck", why),)

    def _poll(self) -> float:
        started, now, interval = time.monotonic(), time.time(), self._around.settings.interval
        self._queues.observe(queues_of(self._application, self._around.board.stores), now)
        if (reading := self.health.attempt(POLL, self._backend.read)) is None:
            return _ABSENT_RETRY_SECONDS if self.health.absent else self.health.retry_in(interval)
        self._view = self._watch.observe(reading, self._queues, time.time() if self._around.watched else now)
        self.health.note_polled(started)
        self._around.changed()
        return max(interval, min(self._backend.spacing, _LONGEST_REST)) - (time.monotonic() - started)
