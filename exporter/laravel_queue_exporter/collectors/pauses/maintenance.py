"""Collects an app's maintenance mode. Workers take no job while it lasts."""

from laravel_queue_exporter.collectors.base.collector import Collector, CollectorContext
from laravel_queue_exporter.collectors.base.facts import WorkersByApplication
from laravel_queue_exporter.collectors.base.run import Run
from laravel_queue_exporter.collectors.pauses.readers.maintenance_file import MaintenanceFile
from laravel_queue_exporter.model.snapshot import Report
from laravel_queue_exporter.model.workers import Pause, WorkerFacts


class MaintenanceCollector(Collector[MaintenanceFile]):
    """It has no figures of its own: the queues report the pause."""

    quiet = True

    def __init__(self, application: str, _context: CollectorContext) -> None:
        self.name = f"Maintenance mode of {application}"
        self.unseen_when_down = f"Maintenance mode is not monitored for {application}"
        self._application = application

    def poll(self, run: Run[MaintenanceFile]) -> None:
        # With no file nothing is posted, since a queue may still be paused in a way that cannot be seen here.
        paused = {self._application: WorkerFacts(pauses=(Pause("maintenance"),))}
        run.post(self.name, WorkersByApplication(paused if run.read(run.reader.exists) else {}))

    def report(self) -> Report:
        return Report()
