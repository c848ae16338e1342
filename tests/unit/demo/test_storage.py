"""What the demo stores has the shape of what Laravel 13 stored, and stays bounded."""

import contextlib
import json
import re
import sqlite3

import pytest

from laravel_queue_exporter.demo.failed_jobs import (
    KEPT_ROWS,
    FailedJobs,
    attempted_too_many_times,
    thrown_by_job,
)
from laravel_queue_exporter.demo.job_class import JobClass, encode
from laravel_queue_exporter.demo.simulation import MAX_QUEUE_SIZE, dispatch
from laravel_queue_exporter.demo.store import Reservation
from tests.support.laravel.captures import CAPTURES

# The job that was reserved on the `expired` queue of the captures.
LAB_JOB = JobClass(name="App\\Jobs\\LabJob", queue="expired", tries=3)


def captured(file):
    return json.loads((CAPTURES / "laravel-13" / file).read_text())


def captured_rows(table):
    return captured("sqlite/rows.json")["tables"][table]


def captured_keys():
    return {key["key"]: key for key in captured("redis/dump.json")["keys"]}


def comparable(payload):
    """A payload with only the length or class of the values that differ from one dispatch to the next."""
    fields = json.loads(payload)
    fields["data"]["command"] = re.match(r'O:\d+:"[^"]+"', fields["data"]["command"])[0]
    return fields | {name: len(str(fields[name])) for name in fields.keys() & {"uuid", "id", "createdAt"}}


def reservation(payload):
    return Reservation(queue="failing", payload=encode(payload), attempt=1, receipt=1)


@pytest.mark.parametrize("table", ["jobs", "failed_jobs"])
def test_the_tables_and_indexes_are_laravels_defaults(select, table):
    columns = f"SELECT * FROM pragma_table_info('{table}')"
    indexes = (
        f"SELECT list.name, list.[unique], info.name FROM pragma_index_list('{table}') AS list,"
        " pragma_index_info(list.name) AS info ORDER BY list.name, info.seqno"
    )
    with contextlib.closing(sqlite3.connect(":memory:")) as real:
        real.executescript((CAPTURES / "laravel-13/sqlite/schema.sql").read_text())

        assert select(columns) == real.execute(columns).fetchall()
        assert select(indexes) == real.execute(indexes).fetchall()


def test_a_reserved_row_matches_a_real_one(sqlite_store, select, clock):
    (real,) = (row for row in captured_rows("jobs") if row["queue"] == "expired")
    clock.now = real["created_at"] + 0.5

    sqlite_store.push("expired", LAB_JOB.new_payload(clock.now))
    sqlite_store.pop("expired")

    columns = ["queue", "attempts", "reserved_at", "available_at", "created_at"]
    ((payload, *values),) = select(f"SELECT payload, {', '.join(columns)} FROM jobs")
    assert values == [real[column] for column in columns]
    assert list(comparable(payload).items()) == list(comparable(real["payload"]).items())


def test_an_expired_row_is_taken_again_in_place_and_a_release_makes_a_new_one(sqlite_store, select, clock):
    sqlite_store.push("expired", LAB_JOB.new_payload(clock.now))
    sqlite_store.pop("expired")
    clock.now += 5
    now, query = int(clock.now), "SELECT id, attempts, reserved_at, available_at FROM jobs"

    again = sqlite_store.pop("expired")
    assert select(query) == [(1, 2, now, now - 5)]

    sqlite_store.release(again, 30)
    assert select(query) == [(2, 2, None, now + 30)]


def test_the_redis_keys_match_real_ones(redis_store, redis_server, clock):
    for delay in (None, None, 60):
        redis_store.push("default", LAB_JOB.new_payload(clock.now), delay)
    redis_store.pop("default")

    client, key, real = redis_server.client, "laravel-database-queues:default", captured_keys()
    assert {name: client.type(name) for name in client.scan_iter()} == {
        name: real[name]["type"] for name in real if name.startswith(key)
    }
    assert client.lrange(f"{key}:notify", 0, -1) == ["1"]
    assert comparable(client.lindex(key, 0)) == comparable(real[key]["value"][0]) | {"maxTries": 3}
    ((member, deadline),) = client.zrange(f"{key}:reserved", 0, -1, withscores=True)
    assert comparable(member) == comparable(real[f"{key}:reserved"]["value"][0][0])
    assert deadline == int(clock.now) + 5


def test_an_expired_lease_goes_behind_the_backlog_on_redis_and_ahead_of_it_in_a_table(store, driver, clock):
    for _ in range(2):
        store.push("default", LAB_JOB.new_payload(clock.now))
    store.pop("default")
    clock.now += 5

    attempts = [store.pop("default").attempt for _ in range(2)]

    assert attempts == ([1, 2] if driver == "redis" else [2, 1])


@pytest.mark.parametrize(
    ("row", "exception"),
    [
        (0, thrown_by_job(LAB_JOB.name, "RuntimeException: Attempt 1 failed on purpose")),
        (4, attempted_too_many_times(LAB_JOB.name)),
    ],
    ids=["thrown", "max-attempts"],
)
def test_a_failed_row_matches_a_real_one(demo_database, select, row, exception):
    real, payload = captured_rows("failed_jobs")[row], LAB_JOB.new_payload(0)

    FailedJobs(demo_database, "database").record(reservation(payload), exception)

    ((*identity, stored, failed_at),) = select(
        "SELECT uuid, connection, queue, exception, failed_at FROM failed_jobs"
    )
    assert identity == [payload["uuid"], real["connection"], real["queue"]]
    assert re.sub(r"\d", "0", failed_at) == re.sub(r"\d", "0", real["failed_at"])
    real_text = real["exception"].replace("/var/www/app/", "/var/www/demo/")
    assert stored.splitlines()[:2] == real_text.splitlines()[:2]
    frames = re.findall(r"#\d+ (.+\()\)", stored)
    assert frames
    assert [frame for frame in frames if frame not in real_text] == []


def test_only_the_newest_failures_are_kept(demo_database, select):
    failed_jobs = FailedJobs(demo_database, "database")

    for _ in range(KEPT_ROWS + 5):
        failed_jobs.record(reservation(LAB_JOB.new_payload(0)), "RuntimeException")

    assert select("SELECT min(id), count(*) FROM failed_jobs") == [(6, KEPT_ROWS)]


def test_a_queue_with_no_worker_stops_growing(store):
    for _ in range(MAX_QUEUE_SIZE + 5):
        dispatch(store, LAB_JOB)

    assert store.size(LAB_JOB.queue) == MAX_QUEUE_SIZE
