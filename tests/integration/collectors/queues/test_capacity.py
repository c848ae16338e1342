"""The number of workers needed, and the reasons for a stuck queue, against real workers and servers."""

import pytest

from tests.support.laravel.app import LAB_JOB_CLASS
from tests.support.laravel.payloads import JOB_CLASS, payload
from tests.support.laravel.stored_queues import REDIS_PREFIX, DatabaseQueues, RedisQueues
from tests.support.product.cli import run_cli


def problem(daemon, name):
    return daemon.wait_for(lambda: next((p for p in daemon.status()["problems"] if p["name"] == name), None))


@pytest.mark.parametrize("store", ["redis", "mysql"])
def test_rates_agree_with_the_workers_own_log(store, redis_server, create_database, create_app, start_daemon):
    app = create_app(redis=redis_server) if store == "redis" else create_app(database=create_database(store))
    app.dispatch(600, sleep=0.4)
    app.start_workers(4)
    app.wait_for_events("end", 12)
    daemon = start_daemon(*app.source_flags, "--interval", 1)
    first_polled_at = daemon.wait_until_up().value("source_last_success_timestamp_seconds", source="queues")
    app.dispatch(50, sleep=0.4)

    metrics = daemon.wait_for_metrics(lambda metrics: metrics.value("mean_job_seconds"))

    polled_at = metrics.value("source_last_success_timestamp_seconds", source="queues")
    seconds = polled_at - first_polled_at
    starts = {event.uuid: event.time for event in app.events("reserved")}
    runs = [
        end.time - starts[end.uuid]
        for end in app.events("lease_ended")
        if first_polled_at < end.time <= polled_at
    ]
    assert metrics.value("completions_per_second") == pytest.approx(len(runs) / seconds, rel=0.2)
    assert metrics.value("arrivals_per_second") == pytest.approx(50 / seconds, rel=0.2)
    assert metrics.value("mean_job_seconds") == pytest.approx(sum(runs) / len(runs), rel=0.2)
    assert metrics.value("workers_needed") == pytest.approx(50 / seconds * sum(runs) / len(runs), rel=0.2)
    assert "DRAINS IN" in run_cli("status", "--url", daemon.url).stdout


def test_a_worker_run_with_once_shows_that_the_timeout_is_not_enforced(
    redis_server, create_app, start_daemon
):
    app = create_app(redis=redis_server)
    daemon = start_daemon(
        *app.source_flags, "--redis-prefix", REDIS_PREFIX, "--retry-after", 90, "--interval", 0.5
    )
    daemon.wait_until_up()
    app.dispatch(sleep=7, timeout=1)

    app.start_worker("--once")

    assert "Its timeout is 1s" in problem(daemon, "LaravelQueueTimeoutNotEnforced")["summary"]
    assert daemon.value("longest_run_seconds", job_class=LAB_JOB_CLASS) > 3


def test_a_job_that_kills_every_worker_is_a_crash_loop(sqlite_database, create_app, start_daemon):
    app = create_app(database=sqlite_database, retry_after=3)
    daemon = start_daemon(*app.source_flags, "--retry-after", 3, "--interval", 1)
    daemon.wait_until_up()
    [uuid] = app.dispatch(kills=9, tries=0, timeout=2)

    app.start_workers(3)

    assert f"{LAB_JOB_CLASS}, job {uuid}: 3 leases" in problem(daemon, "LaravelQueueCrashLoop")["summary"]


@pytest.mark.parametrize(("dialect", "limit"), [("mysql", 255), ("pgsql", 32767)])
def test_attempts_are_set_against_the_columns_own_type(dialect, limit, create_database, start_daemon):
    database = create_database(dialect)
    DatabaseQueues(database).ready()
    DatabaseQueues(database).delayed(attempts=250)

    daemon = start_daemon("--database-url", database.url)

    daemon.wait_for_value("attempts_used_ratio", 250 / limit)
    summaries = [
        p["summary"] for p in daemon.status()["problems"] if p["name"] == "LaravelQueueAttemptsNearLimit"
    ]
    assert ["has id 2" in summary for summary in summaries] == ([True] if dialect == "mysql" else [])


def test_a_very_large_payload_is_named_by_class(redis_server, sqlite_database, start_daemon):
    large = payload(data={"commandName": JOB_CLASS, "command": "x" * 3_000_000})
    RedisQueues(redis_server.client).reserved(large)
    DatabaseQueues(sqlite_database).ready(large)

    daemon = start_daemon("--redis-url", redis_server.url, "--database-url", sqlite_database.url)

    daemon.wait_for_metrics(lambda m: [s.value // 1e6 for s in m.find("largest_payload_bytes")] == [3, 3])
    assert JOB_CLASS in problem(daemon, "LaravelQueuePayloadLarge")["summary"]


@pytest.mark.parametrize(("spread", "burst"), [(1, 60_000), (1000, 60)])
def test_delayed_jobs_are_a_burst_only_if_they_fall_due_together(redis_server, start_daemon, spread, burst):
    fill = "for n = 1, 60000 do redis.call('zadd', KEYS[1], ARGV[1] + n % ARGV[2], n) end"
    key = RedisQueues(redis_server.client).key(suffix=":delayed")
    redis_server.client.eval(fill, 1, key, redis_server.client.time()[0] + 1800, spread)

    daemon = start_daemon("--redis-url", redis_server.url, "--redis-prefix", REDIS_PREFIX)

    daemon.wait_for_value("delayed_burst_jobs", burst)
    assert ("LaravelQueueDelayedBurst" in [p["name"] for p in daemon.status()["problems"]]) == (spread == 1)
