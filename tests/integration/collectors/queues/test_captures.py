"""What real Laravel 8 and 13 workers stored gives Laravel's own totals."""

import json

import pytest

from tests.support.laravel.captures import capture_names, load_database_capture, load_redis_capture
from tests.support.product.cli import run_cli

SQL_CAPTURES = [
    name for name in capture_names("laravel-*/*") if name.split("/")[1] in {"mysql", "pgsql", "sqlite"}
]


def status(*flags):
    result = run_cli("status", "--format", "json", "--retry-after", 90, *flags)
    assert result.returncode in {0, 1}, result.stderr
    return json.loads(result.stdout)


def assert_laravels_totals(document, expected, *, due_is_pending):
    queues = {queue["queue"]: queue for queue in document["queues"]}
    for name, laravel in expected["queues"].items():
        ours = queues.pop(name, None)
        if ours is None:
            assert laravel["size"] == 0, f"{name} was not found"
            continue
        assert ours["ready"] + ours["delayed"] + ours["reserved"] == laravel["size"], name
        if "reservedSize" in laravel:
            due = 1 if name in {"due", "retry-now"} and not due_is_pending else 0
            assert ours["reserved"] == laravel["reservedSize"], name
            assert ours["ready"] == laravel["pendingSize"] + due, name
    assert not queues


@pytest.mark.parametrize("name", [*capture_names("laravel-*/redis"), *capture_names("horizon/*")])
def test_redis_capture_gives_laravels_totals(name, redis_server, sqlite_database):
    expected = load_redis_capture(name, redis_server, sqlite_database)

    document = status("--redis-url", redis_server.url)

    prefixes = [connection["prefix"] for connection in document["connections"]]
    holds_jobs = any(queue["size"] for queue in expected["queues"].values())
    assert prefixes == ([expected["config"]["redis_prefix"]] if holds_jobs else [])
    expected["queues"].setdefault("default", {"size": 0})
    assert_laravels_totals(document, expected, due_is_pending=False)


@pytest.mark.parametrize("name", SQL_CAPTURES)
def test_database_capture_gives_laravels_totals(name, create_database):
    database = create_database(name.split("/")[1])
    expected = load_database_capture(name, database)

    document = status("--database-url", database.url)

    assert_laravels_totals(document, expected, due_is_pending=True)
    assert [table["stored"] for table in document["failed_jobs"]] == [expected["failed_jobs"]]


@pytest.mark.parametrize("name", [*capture_names("laravel-*/redis"), *SQL_CAPTURES])
def test_a_single_run_tells_the_leases_of_a_capture_apart(name, redis_server, create_database):
    if name.endswith("redis"):
        database = create_database("sqlite")
        load_redis_capture(name, redis_server, database)
        flags = ["--redis-url", redis_server.url, "--database-url", database.url, "--name", "shop"]
    else:
        database = create_database(name.split("/")[1])
        load_database_capture(name, database)
        flags = ["--database-url", database.url]

    document = status(*flags)

    connection = "redis" if name.endswith("redis") else "database"
    queues = {queue["queue"]: queue for queue in document["queues"] if queue["connection"] == connection}
    assert (queues["expired"]["expired_leases"], queues["expired"]["backlog"]) == (1, 1)
    [redelivered] = queues["redelivered"]["leases"]
    assert (redelivered["attempt"], redelivered["timeout"], redelivered["risk"]) == (
        2,
        "unsafe",
        "unsafe_timeout",
    )
    assert [margin["margin_seconds"] for margin in queues["redelivered"]["timeout_margins"]] == [90 - 900]
    assert queues["failing"]["ready"] == 0  # Empty, and named only by failed_jobs.
    assert all(view["timers_disagree"] is None for view in document["connections"])
    assert all(view["unreadable_payloads"] == 0 for view in document["connections"])
    problems = {(problem["name"], problem["labels"].get("queue")) for problem in document["problems"]}
    assert {
        ("LaravelQueueLeaseExpired", "expired"),
        ("LaravelQueueUnsafeTimeout", "redelivered"),
        ("LaravelQueuePossibleStall", "tenant:42:mail"),
    } <= problems
    assert ("LaravelQueuePossibleStall", "default") not in problems
