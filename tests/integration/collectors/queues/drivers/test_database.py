"""Database queues and `failed_jobs`, on each dialect."""

import contextlib
import json
import math
import time

import pytest
import sqlalchemy

from laravel_queue_exporter.collectors.queues.drivers.database.driver import DatabaseQueues as DatabaseDriver
from laravel_queue_exporter.model.readings import Pace
from laravel_queue_exporter.settings.addresses import parse_database_url
from tests.support.laravel.app import LAB_JOB_CLASS
from tests.support.laravel.payloads import JOB_CLASS, JOB_SECRET, encode, payload
from tests.support.laravel.stored_queues import DatabaseQueues
from tests.support.product.cli import grant, run_cli
from tests.support.product.fresh_scrape import fresh_scrape


@pytest.fixture
def serve(start_daemon):
    def start(database):
        daemon = start_daemon("--database-url", database.url, "--retry-after", 90, "--interval", 0.5)
        daemon.wait_until_up()
        return daemon

    return start


def test_states_waits_and_leases(database, serve):
    queues, now = DatabaseQueues(database), int(time.time())
    queues.ready(payload("App\\Mail\\Receipt", created_at=now - 86400), waited=120)
    queues.delayed()
    queues.reserved(payload(timeout=120, data={"commandName": JOB_CLASS, "command": "x" * 50_000}), age=30)
    queues.reserved(age=200, queue="{a:b}")
    queues.ready("not json", queue="odd")
    backdated = {"queue": "backdated", "payload": encode(payload()), "attempts": 0}
    database.insert("jobs", [backdated | {"available_at": now - 86400, "created_at": now}])

    metrics = fresh_scrape(serve(database))

    elapsed = time.time() - now + 1
    assert [
        metrics.value("jobs", queue="default", state=state) for state in ("ready", "delayed", "reserved")
    ] == [1] * 3
    assert 120 <= metrics.value("wait_seconds", queue="default") <= 120 + elapsed
    assert metrics.value("wait_seconds", queue="backdated") <= elapsed
    assert 30 <= metrics.value("lease_age_seconds", queue="default") <= 30 + elapsed
    assert metrics.value("stalled_seconds", queue="default") == 0
    assert metrics.value("stalled_seconds", queue="backdated") > 0
    assert metrics.value("timeout_margin_seconds", queue="default") == -30
    assert metrics.value("expired_leases", queue="{a:b}") == metrics.value("backlog_jobs", queue="{a:b}") == 1
    assert metrics.value("unreadable_payloads_total", source="queues") == 1


def test_real_failures_count_once_through_pruning_retries_and_a_far_time_zone(database, create_app, serve):
    app = create_app(database=database, env={"APP_TIMEZONE": "Asia/Tokyo"})
    DatabaseQueues(database).failed()
    daemon = serve(database)
    app.start_worker()

    _, newest = app.dispatch(2, throws=9, tries=1)
    daemon.wait_for_value("failures_total", 2, job_class=LAB_JOB_CLASS, reason="exception", queue="default")
    app.artisan("queue:retry", newest)
    daemon.wait_for_value("failures_total", 3)
    app.artisan("queue:flush")
    assert daemon.wait_for_value("failed_jobs", 0).value("recent_failures") == 3
    app.dispatch(sleep=30, timeout=1, tries=1)

    metrics = daemon.wait_for_value("failures_total", 1, reason="timeout")
    assert (metrics.total("recent_failures"), metrics.value("failed_jobs")) == (4, 1)
    assert "failed on purpose" not in metrics.text + daemon.log + daemon.get("/api/status").data.decode()


def failed_row(row_id, **job):
    job = payload(**job)
    row = {
        "id": row_id,
        "uuid": job["uuid"],
        "connection": "database",
        "queue": "default",
        "payload": encode(job),
    }
    return row | {"exception": f"Exception: {JOB_SECRET}", "failed_at": "2020-01-01 00:00:00"}


def test_a_failure_that_commits_after_a_later_one_is_still_counted(database, serve):
    daemon = serve(database)

    database.insert("failed_jobs", [failed_row(1), failed_row(3)])
    daemon.wait_for_value("failures_total", 2)
    database.insert("failed_jobs", [failed_row(2)])

    daemon.wait_for_value("failures_total", 3)
    assert fresh_scrape(daemon).value("failures_total") == 3


def test_ids_that_start_again_between_two_polls_are_new_failures(database, serve):
    database.insert("failed_jobs", [failed_row(row_id) for row_id in range(1, 6)])
    daemon = serve(database)

    refill = [failed_row(1), failed_row(2)]
    table = sqlalchemy.table("failed_jobs", *map(sqlalchemy.column, refill[0]))
    with database.engine.begin() as connection:
        connection.execute(table.delete())
        connection.execute(table.insert(), refill)

    daemon.wait_for_value("failures_total", 2)


def test_the_class_of_a_failure_is_found_behind_a_large_command(database, serve):
    daemon = serve(database)
    shuffled = {
        "data": {"command": "x" * 200_000, "commandName": JOB_CLASS},
        "displayName": "App\\Mail\\Late",
    }

    DatabaseQueues(database).failed(json.dumps(shuffled, separators=(",", ":")))
    DatabaseQueues(database).failed("not json")

    daemon.wait_for_value("failures_total", 1, job_class="App\\Mail\\Late")
    assert (
        daemon.wait_for_value("failures_total", 1, job_class="unknown").total("unreadable_payloads_total")
        == 1
    )


def test_a_url_watches_the_tables_that_exist_and_names_the_others(database):
    database.execute("DROP TABLE jobs")

    result = run_cli("status", "--format", "json", "--database-url", database.url)

    document = json.loads(result.stdout)
    assert result.returncode == 0
    assert {source["source"]: source["up"] for source in document["sources"]} == {
        "failed_jobs": True,
        "batches": True,
    }
    assert any("the table jobs does not exist" in unseen["why"] for unseen in document["unseen"])


def test_a_pause_is_found_in_the_cache_table_until_it_expires(database, serve):
    DatabaseQueues(database).ready()
    pause = {"key": "shop-cache-illuminate:queue:paused:database:default", "value": "b:1;"}
    database.insert("cache", [pause | {"expiration": int(time.time()) + 3600}])
    daemon = serve(database)
    daemon.wait_for_value("paused", 1)

    database.execute("UPDATE cache SET expiration = 1")

    daemon.wait_for_value("paused", 0)


def test_a_large_table_is_counted_less_often_but_searched_within_half_a_lease(sqlite_database):
    sqlite_database.execute(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 400000) "
        "INSERT INTO jobs (queue, payload, attempts, available_at, created_at) SELECT 'q' || (i % 20), '', "
        "0, 1, 1 FROM n"
    )
    driver = DatabaseDriver(parse_database_url(sqlite_database.url), "jobs")

    for _ in range(4):
        driver.discover()
        counts = driver.count(())

    assert sum(count.ready for count in counts.queues.values()) == 400_000
    assert driver.count_period(Pace(interval=1, shortest_lease=4)) > 2
    assert driver.discovery_period(Pace(interval=1, shortest_lease=4)) <= 2
    assert driver.discovery_period(Pace(interval=1, shortest_lease=4, idle=True)) <= 2


def test_an_idle_table_whose_count_is_cheap_needs_no_discovery(sqlite_database):
    driver = DatabaseDriver(parse_database_url(sqlite_database.url), "jobs")
    driver.count(())

    assert driver.discovery_period(Pace(interval=1, shortest_lease=4, idle=True)) == math.inf
    assert driver.discovery_period(Pace(interval=1, shortest_lease=4)) == 1


@pytest.mark.parametrize(
    ("dialect", "change", "limit"),
    [
        ("mysql", "MODIFY attempts TINYINT UNSIGNED", 255),
        ("mysql", "MODIFY attempts SMALLINT UNSIGNED", 65_535),
        ("pgsql", "ALTER attempts TYPE smallint", 32_767),
        ("pgsql", "ALTER attempts TYPE integer", 2**31 - 1),
    ],
)
def test_the_limit_of_attempts_is_that_of_its_column(create_database, dialect, change, limit):
    database = create_database(dialect)
    database.execute(f"ALTER TABLE jobs {change}")
    DatabaseQueues(database).ready(attempts=120)
    grant("--database-url", database.url)

    with contextlib.closing(DatabaseDriver(parse_database_url(database.url), "jobs")) as driver:
        [count] = driver.count(()).queues.values()

    assert (count.most_attempts.attempts, count.most_attempts.limit) == (120, limit)


def test_a_breach_on_a_new_queue_does_not_wait_for_the_next_count(sqlite_database, start_daemon):
    daemon = start_daemon("--database-url", sqlite_database.url, "--retry-after", 3, "--interval", 60)
    daemon.wait_until_up()

    DatabaseQueues(sqlite_database).reserved(queue="new")

    daemon.wait_for_value("lease_breaches_total", 1, queue="new")
