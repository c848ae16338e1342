"""The part of a driver that is the same for every store that enforces its own leases."""

import time

from laravel_queue_exporter.model.readings import Findings, LeaseReading, Look, Pace


class CountedStore:
    """Its counts tell all that it can: it has no clock to read, and lists no leases."""

    def search(self) -> Findings:
        return Findings(at=time.time())

    def search_period(self, pace: Pace) -> float:
        return pace.interval

    def look(self, _look: Look) -> LeaseReading:
        now = time.time()
        return LeaseReading(started=now, ended=now, listings=())
