"""A queue driver over a list of reservations, on a stepped clock."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from laravel_queue_exporter.model.readings import (
    DiscoveryResult,
    Job,
    Lease,
    LeaseReading,
    Listing,
    QueueCount,
    QueueCounts,
    QueueKey,
)
from tests.support.simulation.clock import START

QUEUE = QueueKey("", "default")
_READ_SECONDS = 0.002


@dataclass(frozen=True)
class Run:
    """One reservation, from `start` until `end` seconds after START on the true clock."""

    start: float
    end: float
    uuid: str = "job"
    attempt: int = 1
    row_id: int = 1
    skew: float = 0
    timeout: float | None = None
    tries: int | None = None
    job_class: str = "App\\Jobs\\Transcode"


class Outage(NamedTuple):
    """Reads wait from `start` until `end`."""

    start: float
    end: float


class Step(NamedTuple):
    """The store's clock jumps. The workers' clock is in each run's `skew`."""

    at: float
    seconds: float


def offset_at(steps, at):
    return sum(step.seconds for step in steps if step.at <= at)


class SimulatedDriver:
    """Answers as Redis or a jobs table would. `lease` is the workers' real retry_after."""

    def __init__(self, driver, runs, time, *, lease, outages=(), steps=()):
        self.lease = lease
        self.read_times = []
        self._on_redis = driver == "redis"
        self._runs, self._time = runs, time
        self._outages, self._steps = sorted(outages), steps

    def discover(self):
        at, held = self._read()
        leases = None if self._on_redis else _reading(at, Listing(held), whole_store=True)
        return DiscoveryResult(at=at, leases=leases)

    def discovery_period(self, pace):
        return math.inf if pace.idle and not self._on_redis else 1

    def count(self, _queues, _seconds_ahead):
        at, held = self._read()
        expired = sum(lease.stamp <= at for lease in held) if self._on_redis else None
        leases = _reading(at, Listing(held)) if self._on_redis else None
        return QueueCounts(
            at=at, queues={QUEUE: QueueCount(reserved=len(held), expired=expired)}, leases=leases
        )

    def count_period(self, pace):
        return min(pace.interval, max(pace.shortest_lease / 2, 1)) if self._on_redis else pace.interval

    def check_leases(self, check):
        at, held = self._read()
        if not self._on_redis:
            ids = check.rows[QUEUE]
            return _reading(at, Listing(tuple(lease for lease in held if lease.row_id in ids), row_ids=ids))
        listings = []
        if QUEUE in check.newest:
            risen = held and held[-1].stamp > check.newest[QUEUE]
            listings.append(
                Listing(held[-1:], after=held[-1].stamp) if risen else Listing(after=check.newest[QUEUE])
            )
        due = tuple(lease for lease in held if check.due_after < lease.stamp <= check.due_through)
        if QUEUE in check.due:
            listings.append(Listing(due, after=check.due_after, through=check.due_through))
        return _reading(at, *listings)

    def _read(self):
        """Waits out any outage. Returns the store's time and its leases, and takes a moment."""
        for outage in self._outages:
            if outage.start <= self._time.now - START < outage.end:
                self._time.now = START + outage.end
        at = self._time.now - START
        self.read_times.append(at)
        held = (self._lease_of(run) for run in self._runs if run.start <= at < run.end)
        store_time = self._time.now + offset_at(self._steps, at)
        self._time.now += _READ_SECONDS
        return store_time, tuple(sorted(held, key=lambda lease: lease.stamp))

    def _lease_of(self, run):
        taken_at = math.floor(START + run.start + run.skew)
        job = Job(uuid=run.uuid, job_class=run.job_class, timeout=run.timeout, max_tries=run.tries)
        lease = Lease(
            key=f"{run.uuid}/{run.attempt}@{taken_at}", stamp=taken_at, job=job, attempt=run.attempt
        )
        if self._on_redis:
            return replace(lease, stamp=taken_at + self.lease)
        return replace(lease, row_id=run.row_id)


def _reading(at, *listings, whole_store=False):
    listed = tuple((QUEUE, listing) for listing in listings)
    return LeaseReading(started=at, ended=at + _READ_SECONDS, listings=listed, whole_store=whole_store)
