"""The base class of the drivers whose server enforces leases itself."""

import time

from laravel_queue_exporter.model.readings import DiscoveryResult, LeaseCheck, LeaseReading, Pace


class CountOnlyDriver:
    """A driver that reports everything in its counts. Its server has no clock to read and lists no leases."""

    def discover(self) -> DiscoveryResult:
        return DiscoveryResult(at=time.time())

    def discovery_period(self, pace: Pace) -> float:
        return pace.interval

    def check_leases(self, _check: LeaseCheck) -> LeaseReading:
        now = time.time()
        return LeaseReading(started=now, ended=now, listings=())
