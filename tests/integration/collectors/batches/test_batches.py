"""Batches in real databases, run by real workers."""

import json
import time
import uuid

import pytest

from laravel_queue_exporter.collectors.batches import readers as batches
from laravel_queue_exporter.model.addresses import SqlAddress
from laravel_queue_exporter.model.settings import BatchesTable
from tests.support.laravel.captures import load_database_capture
from tests.support.laravel.stored_queues import DatabaseQueues
from tests.support.product.cli import run_cli
from tests.support.system.waiting import wait_for

NAME = "Import for customer7731"


def dispatch(app, *jobs, flags=()):
    return app.artisan("lab:batch", NAME, *flags, stdin=json.dumps(jobs)).strip()


def single_run(database):
    return json.loads(run_cli("status", "--database-url", database.url, "--format", "json").stdout)


def states(counts):
    return {state: count for state, count in counts.items() if count}


def row(age=600, **columns):
    defaults = {"total_jobs": 4, "pending_jobs": 2, "failed_jobs": 0, "failed_job_ids": "[]"}
    times = {"created_at": int(time.time()) - age, "cancelled_at": None, "finished_at": None}
    return {"id": f"{time.time_ns():x}-{uuid.uuid4().hex[:8]}", "name": NAME} | defaults | times | columns


def test_real_batches_end_in_their_states_and_only_lost_jobs_are_stuck(create_app, database, start_daemon):
    app = create_app(database=database)
    daemon = start_daemon(*app.source_flags, "--interval", "0.5")
    lost = dispatch(app, {"sleep": 0}, {"sleep": 0})
    database.execute("DELETE FROM jobs")
    dispatch(app, {"sleep": 0})
    dispatch(app, {"throws": 1})
    dispatch(app, {"throws": 1}, {"sleep": 0}, flags=["--allow-failures"])
    daemon.wait_for_value("batches", 4, state="running")

    app.start_worker()

    ended = {"stuck": 1, "finished": 1, "cancelled": 1, "done_with_failures": 1}
    wait_for(lambda: states(daemon.status()["batches"][0]["counts"]) == ended)
    status = daemon.status()
    (problem,) = (each for each in status["problems"] if each["name"] == "LaravelQueueBatchStuck")
    assert f"Batch {lost} waits for 2 of its 2 jobs." in problem["summary"]
    assert "customer7731" not in json.dumps(status)


@pytest.mark.parametrize("place", ["ready", "delayed", "reserved"])
def test_a_batch_whose_jobs_may_be_in_a_queue_is_running(sqlite_database, place):
    sqlite_database.insert("job_batches", [row()])
    getattr(DatabaseQueues(sqlite_database), place)(queue="imports")

    assert states(single_run(sqlite_database)["batches"][0]["counts"]) == {"running": 1}


def test_a_batch_is_not_stuck_where_no_queue_is_watched(sqlite_database):
    sqlite_database.insert("job_batches", [row()])
    sqlite_database.execute("DROP TABLE jobs")

    status = single_run(sqlite_database)

    assert states(status["batches"][0]["counts"]) == {"running": 1}
    assert [each for each in status["unseen"] if "Stuck batches may be missed" in each["what"]]


@pytest.mark.parametrize("capture", ["laravel-8/mysql", "laravel-13/pgsql", "laravel-13/sqlite"])
def test_the_captured_batch_has_two_jobs_left(capture, create_database):
    load_database_capture(capture, database := create_database(capture.split("/")[1]))

    (example,) = single_run(database)["batches"][0]["examples"]

    assert (example["stuck"], example["batch"]["jobs_left"], example["batch"]["total_jobs"]) == (False, 2, 4)


def test_odd_rows_stop_nothing_and_an_old_stuck_batch_alerts_nobody(sqlite_database):
    rows = [
        row(age=30 * 86_400),
        row(pending_jobs=-1),
        row(total_jobs=0, pending_jobs=0),
        row(pending_jobs=1, failed_jobs=3, failed_job_ids='["a"]'),
        row(id="a b\n", total_jobs="many", created_at="then", failed_jobs=1, failed_job_ids="{"),
    ]
    sqlite_database.insert("job_batches", rows)

    status = single_run(sqlite_database)

    assert states(status["batches"][0]["counts"]) == {
        "stuck": 2,
        "finished": 1,
        "empty": 1,
        "done_with_failures": 1,
    }
    assert not status["problems"]


def test_a_missing_optional_table_is_only_named(sqlite_database):
    sqlite_database.execute("DROP TABLE job_batches")

    status = single_run(sqlite_database)

    assert "batches" not in {source["source"] for source in status["sources"]}
    assert [each for each in status["unseen"] if "job_batches does not exist" in each["why"]]


def test_between_scans_open_and_new_batches_are_followed_by_id(sqlite_database, monkeypatch):
    monkeypatch.setattr(batches.LoadBudget, "spacing", 600)  # As for a large table.
    ending, filling, pruned = row(), row(age=0, total_jobs=0, pending_jobs=0), row(finished_at=1)
    sqlite_database.insert("job_batches", [ending, filling, pruned])
    table = batches.Batches(BatchesTable(address=SqlAddress(dialect="sqlite", database=sqlite_database.name)))
    assert table.read().counts == {"running": 1, "empty": 1, "finished": 1}

    sqlite_database.execute("UPDATE job_batches SET cancelled_at = 1 WHERE id = :id", id=ending["id"])
    sqlite_database.execute("UPDATE job_batches SET total_jobs = 9, pending_jobs = 9 WHERE total_jobs = 0")
    sqlite_database.execute("DELETE FROM job_batches WHERE id = :id", id=pruned["id"])
    sqlite_database.insert("job_batches", [row()])

    assert table.read().counts == table.read().counts == {"running": 2, "cancelled": 1, "finished": 1}
