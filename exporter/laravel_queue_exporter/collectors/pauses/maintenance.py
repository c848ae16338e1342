"""Watches the file that `artisan down` leaves in an app's folder. Workers take no job while it is there."""

import time
from pathlib import Path

from laravel_queue_exporter.collectors.base.collector import CollectorContext
from laravel_queue_exporter.collectors.base.health import POLL, SourceHealth
from laravel_queue_exporter.daemon.scheduler import Task
from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.snapshot import Report, Unseen
from laravel_queue_exporter.model.workers import Pause, WorkerFacts


class MaintenanceSource:
    """One application's `storage/framework/down`."""

    def __init__(self, application: str, file: Path, context: CollectorContext) -> None:
        self._application = application
        self._file = file
        self._context = context
        self._name = f"Maintenance mode of {application}"
        self.health = SourceHealth(self._name, context.changed, quiet=True)
        self.tasks = [Task(self._name, self._poll)]

    def run_once(self) -> None:
        self._poll()

    def report(self) -> Report:
        return Report(unseen=(Unseen(self._name, error),) if (error := self.health.error) else ())

    def remember(self, memory: SavedState) -> None:
        """The file is all that there is to know."""

    def close(self) -> None:
        """It holds nothing open."""

    def _poll(self) -> float:
        started = time.monotonic()
        if (down := self.health.attempt(POLL, self._is_down)) is not None:
            # With no file, a queue may still be paused in another way that cannot be seen here.
            notes = {self._application: WorkerFacts(pauses=(Pause("maintenance"),))} if down else {}
            self._context.board.post_notes(self._name, notes)
            self.health.note_polled(started)
            self._context.changed()
        return self._context.settings.interval

    def _is_down(self) -> bool:
        try:
            return self._file.exists()
        except OSError as error:
            raise SourceError(f"{self._file}: {error.strerror}") from None
