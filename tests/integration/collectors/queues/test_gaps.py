"""Waits and stalls on real stores, across a restart and behind a dead worker."""

import json
import time

import pytest

from laravel_queue_exporter.model.settings import Application, Connection, Settings
from laravel_queue_exporter.settings.addresses import parse_database_url, parse_redis_url
from tests.support.laravel.payloads import encode, payload
from tests.support.laravel.stored_queues import REDIS_PREFIX, DatabaseQueues, RedisQueues
from tests.support.product.cli import grant, run_cli
from tests.support.product.collectors import open_collectors


@pytest.fixture
def watch(cleanup):
    def start(connection, saved=None):
        application = Application(name="shop", connections=(connection,))
        collectors = open_collectors(Settings(applications=(application,)), saved)
        cleanup.callback(collectors.close)
        return collectors

    return start


def count(collectors):
    for runner in collectors.runners():
        runner.run_once()
    [view] = (queue for report in collectors.reports() for queue in report.queues)
    return view


@pytest.mark.parametrize(("taken", "is_kept"), [(20, True), (50, False)])
def test_a_restart_finds_its_place_in_a_list_that_has_moved(redis_server, watch, taken, is_kept):
    grant("--redis-url", redis_server.url)
    connection = Connection(name="redis", address=parse_redis_url(redis_server.url), prefix=REDIS_PREFIX)
    jobs, before = RedisQueues(redis_server.client), watch(connection)
    for _ in range(50):
        jobs.ready()
    first = count(before)
    for _ in range(300):
        jobs.ready()
    redis_server.client.ltrim(jobs.key(), taken, -1)

    view = count(watch(connection, before.save()))

    assert view.wait_seconds == (view.counted_at - first.counted_at if is_kept else 0)


@pytest.mark.parametrize("dialect", ["mysql", "pgsql"])
def test_rows_that_commit_out_of_order_do_not_start_a_stall_again(create_database, watch, dialect):
    database = create_database(dialect)
    grant("--database-url", database.url)
    collectors = watch(Connection(name="database", address=parse_database_url(database.url)))
    now = int(time.time())

    def commit(row_id):
        row = {"queue": "default", "payload": encode(payload()), "attempts": 0}
        database.insert("jobs", [row | {"id": row_id, "available_at": now, "created_at": now}])
        return count(collectors)

    first, *_, last = [commit(row_id) for row_id in (2, 9, 5, 1, 12, 10)]

    assert last.stalled_seconds == pytest.approx(last.counted_at - first.counted_at)


@pytest.mark.parametrize(("age", "warnings"), [(30, []), (400, ["LaravelQueueStalled"])])
def test_a_single_run_says_that_an_old_reserved_row_may_be_a_dead_worker(sqlite_database, age, warnings):
    job = DatabaseQueues(sqlite_database).reserved(age=age)

    status = json.loads(run_cli("status", "--database-url", sqlite_database.url, "--format", "json").stdout)

    assert [each["name"] for each in status["problems"] if each["severity"] == "warning"] == warnings
    assert all(job["uuid"] in each["summary"] for each in status["problems"])
