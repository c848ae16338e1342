"""Failures that are written while the exporter is stopped."""

import contextlib
import time
from dataclasses import replace
from datetime import UTC, datetime

import msgspec
import pytest

from laravel_queue_exporter.collectors.failed_jobs.readers import rows
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.settings import Application, FailedJobsTable, Settings
from laravel_queue_exporter.settings.addresses import parse_database_url
from tests.support.laravel.payloads import encode, payload
from tests.support.product.cli import grant
from tests.support.product.collectors import open_collectors

HOUR = 3600


def run(database, saved=None, *, polls=1, interval=None):
    """One life of the exporter. Returns its total, its recent failures, the rows and its saved state."""
    table = FailedJobsTable(address=parse_database_url(database.url), interval=interval)
    settings = Settings(applications=(Application(name="shop", connections=(), failed_jobs=table),))
    with contextlib.closing(open_collectors(settings, saved)) as collectors:
        for runner in collectors.runners() * polls:
            runner.run_once()
        [view] = (view for report in collectors.reports() for view in report.failed_jobs)
        stored = msgspec.json.encode(collectors.save())
    assert b"ann@" not in stored
    total, recent = (sum(getattr(count, name) for count in view.failures) for name in ("total", "recent"))
    return (total, recent, view.stored), msgspec.json.decode(stored, type=SavedState)


def fail(database, ids, *, ago=0, zone=0):
    failed_at = f"{datetime.fromtimestamp(time.time() - ago + zone, UTC):%Y-%m-%d %H:%M:%S}"
    row = {"connection": "database", "queue": "default", "exception": "Exception: x", "failed_at": failed_at}
    jobs = {row_id: payload(displayName="For ann@example.com") for row_id in ids}
    database.insert(
        "failed_jobs",
        [row | {"id": n, "uuid": job["uuid"], "payload": encode(job)} for n, job in jobs.items()],
    )


def stopped_for(seconds, saved):
    cursors = {key: replace(each, since=each.since - seconds) for key, each in saved.failure_cursors.items()}
    return replace(saved, failure_cursors=cursors)


def test_each_is_counted_once_through_late_commits_and_a_truncation(database):
    grant("--database-url", database.url)
    fail(database, [1, 2])
    figures, saved = run(database)
    assert figures == (0, 0, 2)

    fail(database, [3, 4, 6])
    figures, saved = run(database, saved)
    assert figures == (3, 3, 5)

    fail(database, [5])
    figures, saved = run(database, saved)
    assert figures == (1, 4, 6)

    database.execute("DELETE FROM failed_jobs")
    fail(database, range(1, 9))
    assert run(database, saved)[0] == (8, 12, 8)


@pytest.mark.parametrize("zone", [0, 9 * HOUR, -3.5 * HOUR])
def test_after_a_long_stop_they_are_read_in_parts_and_only_the_last_are_recent(
    sqlite_database, monkeypatch, zone
):
    monkeypatch.setattr(rows, "_QUERIES_PER_POLL", 1)
    saved = stopped_for(5 * HOUR, run(sqlite_database)[1])
    fail(sqlite_database, range(1, 601), ago=5 * HOUR - 60, zone=zone)
    fail(sqlite_database, range(601, 701), ago=700, zone=zone)
    fail(sqlite_database, range(701, 708), ago=100, zone=zone)

    assert run(sqlite_database, saved)[0] == (500, 0, 707)
    assert run(sqlite_database, saved, polls=2)[0] == (707, 7, 707)


def test_a_table_that_is_read_hourly_shows_its_mean_rate(sqlite_database):
    saved = stopped_for(HOUR, run(sqlite_database, interval=HOUR)[1])
    fail(sqlite_database, range(1, 61), ago=HOUR / 2)

    assert run(sqlite_database, saved, interval=HOUR)[0] == (60, 10, 60)
