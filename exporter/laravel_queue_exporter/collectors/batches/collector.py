"""Collects one application's `job_batches`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from laravel_queue_exporter.collectors.base.application_queues import queues_of
from laravel_queue_exporter.collectors.base.collector import Collector, CollectorContext, Source
from laravel_queue_exporter.collectors.base.health import Health
from laravel_queue_exporter.collectors.base.job_absence import QueueEvidence
from laravel_queue_exporter.collectors.base.observed_time import ObservedTime
from laravel_queue_exporter.collectors.base.run import Run
from laravel_queue_exporter.collectors.batches.state import BatchTracker
from laravel_queue_exporter.model.batches import MAX_OPEN_BATCHES, BatchesView, SavedBatches
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.settings import BatchesTable
from laravel_queue_exporter.model.snapshot import QueueView, Report, Unseen

if TYPE_CHECKING:
    from laravel_queue_exporter.collectors.batches.readers import Batches

_ABSENT_RETRY_SECONDS = 60
_MAX_PERIOD_SECONDS = 60


class BatchesCollector(Collector["Batches"]):
    """One `job_batches` table."""

    def __init__(self, application: str, table: BatchesTable, context: CollectorContext) -> None:
        self.name = f"{application}/job_batches on {table.address.server}"
        self.unseen_when_down = f"Batches are not monitored for {application}"
        self.optional = table.optional
        self._application = application
        self._source = Source(application, "", table.address.server, "batches")
        self._context = context
        saved = context.saved.batches.get(application, SavedBatches())
        self._tracker = BatchTracker(application, saved, watched=context.watched)
        self._evidence = QueueEvidence(watched=context.watched)
        self._observed = ObservedTime()
        self._view: BatchesView | None = None

    def poll(self, run: Run["Batches"]) -> float:
        self._evidence.observe(self._queues(), run.started, self._observed.take())
        reading = run.read(run.reader.read)
        # A single run has only one count of the queues, so it takes both readings to be of the same moment.
        now = run.answered_at if self._context.watched else run.started
        self._view = self._tracker.observe(reading, self._evidence, now)
        if self._view.counts["running"]:
            run.note_activity()
        due_at = run.pacer.next_poll(run.started, self.idle_intervals)
        due_at = max(due_at, run.started + min(run.reader.spacing, _MAX_PERIOD_SECONDS))
        return self._observed.note_polled(run.started, due_at)

    def note_failure(self, run: Run["Batches"]) -> float:
        return _ABSENT_RETRY_SECONDS if run.health.absent else 0

    def sources(self) -> Iterable[Source]:
        return [self._source]

    def report(self) -> Report:
        return Report(batches=(self._view,), unseen=self._unseen(self._view)) if self._view else Report()

    def save(self, _health: Health) -> SavedState:
        return SavedState(batches={self._application: self._tracker.saved})

    def _queues(self) -> list[QueueView] | None:
        return queues_of(self._application, self._context.shared, self._context.settings)

    def _unseen(self, view: BatchesView) -> tuple[Unseen, ...]:
        if view.counts["running"] and self._queues() is None:
            why = "Its queues are not monitored, or cannot be read."
        elif view.counts["running"] + view.counts["stuck"] > MAX_OPEN_BATCHES:
            why = f"Only the newest {MAX_OPEN_BATCHES:,} open batches are checked."
        else:
            return ()
        return (Unseen(f"Stuck batches may be missed for {self._application}", why),)
