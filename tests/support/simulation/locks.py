"""A lock and its queues, on a stepped clock."""

from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.job_absence import QueueEvidence
from laravel_queue_exporter.collectors.locks.names import Holder
from laravel_queue_exporter.collectors.locks.state import LockTracker
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.locks import HeldLock, LocksReading, SavedLocks
from laravel_queue_exporter.model.settings import CacheStore, Limits
from tests.unit.terminal import snapshots

SYNC, MAIL = "App\\Jobs\\Sync", "App\\Jobs\\Mail"
UNIQUE_KEY, OVERLAP_KEY = f"laravel_unique_job:{SYNC}:42", f"laravel-queue-overlap:{SYNC}:42"
STEP = 5


class Watched:
    """One lock with no expiry, polled every few seconds."""

    def __init__(self, key, saved=None, now=0):
        store = CacheStore(address=RedisAddress(host="redis", port=6379))
        self.tracker = LockTracker(store, LabelCaps(Limits()), saved or SavedLocks(), watched=True)
        self.evidence = QueueEvidence(watched=True)
        self.key, self.now = key, now

    def run(self, seconds, queues, owner=lambda _: "token"):
        """The states that it went through. `queues(now)` gives the fields of each queue, or None."""
        states = []
        for _ in range(seconds // STEP):
            self.now += STEP
            fields = queues(self.now)
            self.evidence.observe(fields and [self._view(*each) for each in enumerate(fields)], self.now)
            reading = LocksReading(
                locks=(HeldLock(key=self.key, owner=owner(self.now), endless=True),), capped=False
            )
            holders = {"": Holder("shop", colon_after_class=True)}
            (self.view,) = self.tracker.observe(reading, holders, {"shop": self.evidence}, self.now + 0.01)
            states.append(self.view.counts[0].state)
        return states

    def _view(self, number, fields):
        empty = {"ready": 0, "delayed": 0, "reserved": len(fields.get("leases", ()))}
        return snapshots.queue(queue=str(number), counted_at=self.now, **(empty | fields))


def running(job_class, uuid="a"):
    return {"leases": (snapshots.lease(job_class=job_class, uuid=uuid),)}
