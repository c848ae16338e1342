"""Counts of a queue, for stepping a store's state through time."""

from laravel_queue_exporter.collectors.queues.report import report_store
from laravel_queue_exporter.model.readings import (
    DiscoveryResult,
    Job,
    Lease,
    LeaseReading,
    Listing,
    QueueCount,
    QueueCounts,
    ReadyList,
    ReadyRows,
)
from tests.support.simulation.clock import START
from tests.support.simulation.driver import QUEUE


def listed(length, head="a", *, taken=0, due=0, due_moved=False, **counts):
    waiting = ReadyList(
        length=length, head=head if length else None, taken=taken, due=due, due_moved=due_moved
    )
    return QueueCount(ready=length + due, expired=0, waiting=waiting, **counts)


def rows(ready, head_id, since=0):
    return QueueCount(ready=ready, waiting=ReadyRows(head_id=head_id, since=START + since))


def lease(taken_at, *, retry_after, attempt=1, timeout=None):
    job = Job(uuid="job", job_class="App\\Jobs\\Transcode", timeout=timeout)
    return Lease(key=f"job/{attempt}", stamp=START + taken_at + retry_after, job=job, attempt=attempt)


def observe(state, at, count, *leases, more=None):
    """The default queue's view after one count. `more` has other queues' (count, leases)."""
    now, queues = START + at, {QUEUE: (count, leases)} | (more or {})
    listings = tuple((queue, Listing(tuple(held))) for queue, (_, held) in queues.items())
    reading = LeaseReading(started=now, ended=now, listings=listings)
    state.observe_discovery(DiscoveryResult(at=now, queues=frozenset(queues)))
    state.observe_counts(QueueCounts(at=now, queues={q: c for q, (c, _) in queues.items()}, leases=reading))
    return next(view for view in report_store(state, watched=True).queues if view.queue == "default")
