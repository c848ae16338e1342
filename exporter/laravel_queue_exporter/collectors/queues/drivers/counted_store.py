"""The part of a driver that is the same for every store that enforces its own leases."""

import time

from laravel_queue_exporter.model.readings import DiscoveryResult, LeaseCheck, LeaseReading, Pace


class CountedStore:
    """Its counts tell all that it can: it has no clock to read, and lists no leases."""

    def discover(self) -> DiscoveryResult:
        return DiscoveryResult(at=time.time())

    def discovery_period(self, pace: Pace) -> float:
        return pace.interval

    def check_leases(self, _look: LeaseCheck) -> LeaseReading:
        now = time.time()
        return LeaseReading(started=now, ended=now, listings=())
