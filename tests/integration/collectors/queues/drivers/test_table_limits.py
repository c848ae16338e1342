"""A `jobs` table with more leases or queues than are read, or with several spellings of one name."""

import contextlib

from laravel_queue_exporter.collectors.queues.drivers.database import counts as database_counts
from laravel_queue_exporter.collectors.queues.drivers.database import driver as database_queues
from laravel_queue_exporter.collectors.queues.report import report_store
from laravel_queue_exporter.model.readings import QueueKey
from laravel_queue_exporter.settings.addresses import parse_database_url
from tests.support.laravel.stored_queues import DatabaseQueues
from tests.support.product.cli import grant
from tests.support.simulation.driver import QUEUE
from tests.support.simulation.store import new_state


def test_leases_past_the_limit_are_named_as_not_seen_and_not_taken_for_ended(database, cleanup, monkeypatch):
    monkeypatch.setattr(database_queues, "_MAX_LEASES", 3)
    grant("--database-url", database.url)
    store = database_queues.DatabaseQueues(parse_database_url(database.url), "jobs")
    cleanup.enter_context(contextlib.closing(store))
    state, queues = new_state("database", retry_after=90, worker_timeout=60), DatabaseQueues(database)

    def poll():
        state.observe_discovery(result := store.discover())
        state.observe_counts(store.count(()))
        report = report_store(state, watched=True)
        read = sum(len(listing.leases) for _, listing in result.leases.listings)
        return read, [
            unseen.why for unseen in report.unseen if unseen.what == "Some leases are not monitored"
        ]

    for _ in range(4):
        queues.ready(queue="busy")
    known = queues.reserved()
    assert poll() == (1, [])

    database.execute("UPDATE jobs SET reserved_at = created_at, attempts = 1 WHERE queue = 'busy'")

    assert poll() == (3, ["The limit is 3 leases for one table."])
    assert sum(history.count.reserved for history in state.queues.values()) == 5
    assert [each.lease.job.uuid for each in state.queues[QUEUE].tracker.tracked.values()] == [known["uuid"]]

    database.execute("DELETE FROM jobs WHERE queue = 'busy'")

    assert poll() == (1, [])


def open_table(database, cleanup):
    grant("--database-url", database.url)
    store = database_queues.DatabaseQueues(parse_database_url(database.url), "jobs")
    return cleanup.enter_context(contextlib.closing(store))


def test_past_the_limit_known_queues_and_the_largest_are_counted_and_none_reads_as_empty(
    database, cleanup, monkeypatch
):
    monkeypatch.setattr(database_counts, "_MAX_QUEUES", 4)
    store, queues = open_table(database, cleanup), DatabaseQueues(database)
    for name in [*"abcdef", "y", *"z" * 5, *"x" * 3]:
        queues.ready(queue=name)

    def count():
        counts = store.count([QUEUE, QueueKey("", "y")])
        ready = {queue.name: count.ready for queue, count in counts.queues.items()}
        return ready, counts.whole_store, [unseen.hides_jobs for unseen in counts.unseen]

    assert count() == count() == ({"default": 0, "y": 1, "z": 5, "x": 3}, False, [True])

    database.execute("DELETE FROM jobs WHERE queue < 'x'")
    assert count() == ({"y": 1, "z": 5, "x": 3}, True, [])


def test_spellings_are_one_queue_exactly_where_a_worker_would_take_them_all(database, cleanup):
    store, queues = open_table(database, cleanup), DatabaseQueues(database)
    for name in ("Mail", "mail ", "MAÍL"):
        queues.ready(queue=name)
    queues.reserved(queue="MAIL")

    counts = store.count([QueueKey("", "mail"), QueueKey("", "Mail")])

    sizes = {queue.name: count and count.size for queue, count in counts.queues.items()}
    leased = [queue.name for queue, _ in store.discover().leases.listings]
    if database.execute("SELECT id FROM jobs WHERE queue = 'mail'"):
        assert (database.dialect, sizes, leased) == ("mysql", {"mail": 4, "Mail": None}, ["mail"])
    else:
        assert (sizes, leased) == ({"Mail": 1, "mail ": 1, "MAÍL": 1, "MAIL": 1}, ["MAIL"])
