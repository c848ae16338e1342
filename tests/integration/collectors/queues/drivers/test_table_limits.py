"""A `jobs` table with more leases than are read."""

import contextlib

from laravel_queue_exporter.collectors.queues.drivers.database import driver as database_queues
from laravel_queue_exporter.collectors.queues.report import report_store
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
