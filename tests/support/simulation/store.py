"""A store on a stepped clock, for driving the lease watch through hours in milliseconds."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.ownership import ConfiguredConnection
from laravel_queue_exporter.collectors.queues.leases.check_schedule import next_beat
from laravel_queue_exporter.collectors.queues.report import report_store
from laravel_queue_exporter.collectors.queues.store_state import StoreState
from laravel_queue_exporter.model.addresses import RedisAddress, SqlAddress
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
from laravel_queue_exporter.model.saved_state import SavedStore
from laravel_queue_exporter.model.settings import Application, Connection, Settings, Timers

START = 1_800_000_000
QUEUE = QueueKey("", "default")
DRIVERS = ("redis", "database")
_READ_SECONDS = 0.002
_SETTLE_SECONDS = 2


def new_watch(driver, memory=None, *, limits=None, workers=(), **timers):
    address = (
        RedisAddress(host="redis") if driver == "redis" else SqlAddress(dialect="sqlite", database="/jobs")
    )
    connection = Connection(name=driver, address=address, timers=Timers(**timers), prefix="", workers=workers)
    application = Application(name="shop", connections=(connection,))
    settings = Settings(applications=(application,), **({"limits": limits} if limits else {}))
    return StoreState(
        [ConfiguredConnection(application, connection)],
        settings,
        LabelCaps(settings.limits),
        memory or SavedStore(),
    )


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


class SimulatedStore:
    """Answers the watch as the daemon's tasks would. `lease` is the workers' real retry_after."""

    def __init__(self, driver, runs, *, lease, at=-2.3, memory=None, outages=(), steps=(), **options):
        self.driver, self.runs, self.lease = driver, runs, lease
        self._outages, self._steps = sorted(outages), steps
        self._offset = 0  # Of the store's clock, as last read.
        self.watch = new_watch(driver, memory, **options)
        self.breaches = []
        self.now = START + at
        self._next = {"search": self.now, "count": self.now, "look": self.now}

    def run_until(self, seconds):
        while (at := min(self._next.values())) <= START + seconds:
            task = min(self._next, key=self._next.get)
            self.now = max(self.now, at)
            self._next[task] = max(getattr(self, f"_{task}")(), self.now + _READ_SECONDS)
        self.now = START + seconds
        return self

    def sleep_until(self, seconds):
        """The monitor is stopped."""
        self.now = START + seconds
        return self

    @property
    def counted(self):
        return [(breach.uuid, breach.attempt) for breach in self.breaches]

    @property
    def queue(self):
        return report_store(self.watch, watched=True).queues[0]

    @property
    def disagreement(self):
        return report_store(self.watch, watched=True).connections[0].timers_disagree

    @property
    def _store_time(self):
        return self.now + self._offset

    def _reach_store(self):
        """Waits out an outage, and tells the watch what happened before it is given a reading."""
        asked_at = self.now
        for outage in self._outages:
            if outage.start <= self.now - START < outage.end:
                self.now = START + outage.end
        if step := offset_at(self._steps, self.now - START) - self._offset:
            self._offset += step
            self.watch.note_clock_step(step)
        if self.now > asked_at:
            self.watch.note_interruption(self._store_time + _SETTLE_SECONDS)

    def _held(self):
        held = (self._lease_of(run) for run in self.runs if run.start <= self.now - START < run.end)
        return tuple(sorted(held, key=lambda lease: lease.stamp))

    def _lease_of(self, run):
        taken_at = math.floor(START + run.start + run.skew)
        job = Job(uuid=run.uuid, job_class=run.job_class, timeout=run.timeout, max_tries=run.tries)
        lease = Lease(
            key=f"{run.uuid}/{run.attempt}@{taken_at}", stamp=taken_at, job=job, attempt=run.attempt
        )
        return (
            replace(lease, stamp=taken_at + self.lease)
            if self.driver == "redis"
            else replace(lease, row_id=run.row_id)
        )

    def _reading(self, *listings, whole_store=False):
        return LeaseReading(
            started=self._store_time,
            ended=self._store_time + _READ_SECONDS,
            listings=tuple((QUEUE, listing) for listing in listings),
            whole_store=whole_store,
        )

    def _record(self, found):
        self.breaches += [each.breach for each in found]

    def _search(self):
        self._reach_store()
        leases = self._reading(Listing(self._held()), whole_store=True) if self.driver == "database" else None
        self._record(self.watch.observe_discovery(DiscoveryResult(at=self._store_time, leases=leases)))
        self._next["look"] = min(
            self._next["look"], self.watch.next_check_at(self._store_time) - self._offset
        )
        return next_beat(self._store_time) - self._offset

    def _count(self):
        self._reach_store()
        held = self._held()
        on_redis = self.driver == "redis"
        expired = sum(lease.stamp <= self._store_time for lease in held) if on_redis else None
        counts = {QUEUE: QueueCount(reserved=len(held), expired=expired)}
        leases = self._reading(Listing(held)) if on_redis else None
        self._record(
            self.watch.observe_counts(QueueCounts(at=self._store_time, queues=counts, leases=leases))
        )
        return self.now + min(5, max(self.watch.pace.shortest_lease / 2, 1))

    def _look(self):
        if look := self.watch.plan_check(self._store_time):
            self._reach_store()
            self._record(self.watch.observe_check(look, self._reading(*self._answer(look))))
        return self.watch.next_check_at(self._store_time + _READ_SECONDS) - self._offset

    def _answer(self, look):
        held = self._held()
        if self.driver == "database":
            ids = look.rows[QUEUE]
            return [Listing(tuple(lease for lease in held if lease.row_id in ids), row_ids=ids)]
        listings = []
        if QUEUE in look.newest:
            risen = held and held[-1].stamp > look.newest[QUEUE]
            listings.append(
                Listing(held[-1:], after=held[-1].stamp) if risen else Listing(after=look.newest[QUEUE])
            )
        due = tuple(lease for lease in held if look.due_after < lease.stamp <= look.due_through)
        if due and QUEUE in look.due:
            listings.append(Listing(due, after=look.due_after, through=look.due_through))
        return listings
