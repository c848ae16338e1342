"""The fault table of docs/faults.md. Sentinel and Cluster failovers are tested with those topologies."""

import os
import re
import shlex
import time

import pytest
import yaml

from laravel_queue_exporter.collectors.queues.drivers.redis.driver import RedisQueues as RedisBackend
from laravel_queue_exporter.model.readings import QueueKey
from laravel_queue_exporter.settings.addresses import parse_redis_url
from tests.support.laravel.payloads import payload
from tests.support.laravel.stored_queues import REDIS_PREFIX, DatabaseQueues, RedisQueues
from tests.support.product.cli import EXECUTABLE, grant
from tests.support.product.fired_alerts import pages
from tests.support.product.fresh_scrape import fresh_scrape
from tests.support.servers.faults import dropped, killed, locked_by_a_migration
from tests.support.servers.sql import MariaDbServer
from tests.support.system.clock_offset import SteppableClock

INTERVAL = 1


@pytest.fixture
def serve(start_daemon, tmp_path):
    def start(
        *,
        redis=None,
        database=None,
        retry_after=90,
        flags=(),
        overrides=(),
        up=True,
        failed_jobs=True,
        **options,
    ):
        if redis:
            connection = {"driver": "redis", "url": redis.url, "prefix": REDIS_PREFIX}
        else:
            connection = {"driver": "database", "url": database.url}
        application = {"connections": {"queues": connection | {"retry_after": retry_after}}}
        application |= {"failed_jobs": {"url": database.url}} if database and failed_jobs else {}
        # The daemon logs each alert that fires. This one would otherwise take two minutes.
        alerts = {"overrides": [{"alert": "LaravelQueueSourceDown", "for": "0s"}, *overrides]}
        config = {"interval": INTERVAL, "applications": {"shop": application}, "alerts": alerts}
        (tmp_path / "config.yml").write_text(yaml.safe_dump(config))
        daemon = start_daemon("--config", tmp_path / "config.yml", *flags, **options)
        if up:
            daemon.wait_until_up()
        return daemon

    return start


def assert_recovered(daemon, *alerts):
    metrics = fresh_scrape(daemon, polls=4)
    assert pages(daemon) == list(alerts)
    assert metrics.total("lease_breaches_total") == metrics.total("timers_disagree") == 0
    assert "Traceback" not in daemon.log
    return metrics


def wait_past(daemon, moment):
    daemon.wait_for(lambda: daemon.get("/metrics").status == 200 and time.time() > moment, interval=0.3)


@pytest.mark.parametrize(
    "fault", ["redis frozen", "mysql frozen", "pgsql frozen", "mysql locked", "pgsql locked"]
)
def test_a_job_that_ends_while_its_store_hangs_past_its_deadline_is_no_breach(
    fault, start_redis, create_database, create_app, serve
):
    store, kind = fault.split()
    stores = (
        {"redis": start_redis()}
        if store == "redis"
        else {"database": create_database(store, private=kind == "frozen")}
    )
    app = create_app(**stores, retry_after=7)
    # With no hold time, failed_jobs would warn whenever it hung a moment longer than the queues.
    daemon = serve(**stores, retry_after=7, failed_jobs=False)
    app.start_worker()
    app.dispatch(past_deadline=-2)
    [lease] = app.wait_for_events("reserved")
    # A count can show the reserved job before its lease is listed, and only a listed lease can be unverified.
    daemon.wait_for_metrics(lambda metrics: metrics.value("lease_age_seconds"))

    server = stores.get("redis") or stores["database"].server
    with server.frozen() if kind == "frozen" else locked_by_a_migration(stores["database"]):
        daemon.wait_for(lambda: pages(daemon))
        wait_past(daemon, lease.deadline + 1)

    app.wait_for_events("lease_ended")
    daemon.wait_for_value("unverified_leases_total", 1)
    assert_recovered(daemon, "critical LaravelQueueSourceDown", "warning LaravelQueueLeaseUnverified")


def test_a_hiccup_of_the_database_is_not_taken_for_a_step_of_its_clock(create_database, serve):
    database = create_database("mysql", private=True)
    daemon = serve(database=database, retry_after=10)
    DatabaseQueues(database).reserved()
    daemon.wait_for_value("jobs", 1, state="reserved")

    with database.server.frozen():
        wait_past(daemon, time.time() + 3)

    daemon.wait_for_value("lease_breaches_total", 1)
    assert "stepped" not in daemon.log


def test_redis_killed_and_back_with_its_data(start_redis, serve):
    server = start_redis("--appendonly", "yes", "--appendfsync", "always")
    RedisQueues(server.client).ready()
    RedisQueues(server.client).reserved()
    daemon = serve(redis=server)
    fresh_scrape(daemon)

    server.kill()
    daemon.wait_for(lambda: pages(daemon))
    server.start()

    assert assert_recovered(daemon, "critical LaravelQueueSourceDown").total("jobs") == 2


@pytest.mark.parametrize("exporter", ["running", "restarted meanwhile"])
def test_an_outage_makes_no_stall_of_waiting_work_and_ends_none(exporter, start_redis, serve, tmp_path):
    server = start_redis("--appendonly", "yes", "--appendfsync", "always")
    queues, threshold = RedisQueues(server.client), 8
    overrides = [
        {"alert": "LaravelQueueStalled", "match": {"queue": "unserved"}, "threshold": 0.5},
        {"alert": "LaravelQueueStalled", "threshold": threshold},
    ]
    options = {"redis": server, "overrides": overrides, "flags": ["--state-dir", tmp_path / "state"]}
    queues.ready(queue="unserved")
    first = daemon = serve(**options)
    daemon.wait_for(lambda: pages(daemon))
    queues.ready()
    daemon.wait_for_value("backlog_jobs", 1, queue="default")

    with killed(server):
        past_the_threshold = time.time() + threshold
        daemon.wait_for(lambda: "critical LaravelQueueSourceDown" in pages(daemon))
        if exporter != "running":
            daemon.terminate()
            daemon = serve(**options, up=False)
        wait_past(daemon, past_the_threshold)

    assert daemon.wait_until_up().value("backlog_jobs", queue="default") == 1
    server.client.lpop(queues.key())
    daemon.wait_for(lambda: "Alert resolved: LaravelQueueSourceDown" in daemon.log)
    assert pages(first) == ["critical LaravelQueueStalled", "critical LaravelQueueSourceDown"]
    assert daemon is first or pages(daemon) == []
    assert "Alert resolved: LaravelQueueStalled" not in first.log + daemon.log


@pytest.mark.parametrize("fault", ["restarted empty", "flushed", "full"])
def test_redis_loses_or_refuses_jobs(fault, redis_server, serve):
    for _ in range(10):
        RedisQueues(redis_server.client).ready()
    RedisQueues(redis_server.client).reserved()
    daemon = serve(redis=redis_server)
    fresh_scrape(daemon, polls=3)

    if fault == "restarted empty":
        redis_server.restart()
    elif fault == "flushed":
        redis_server.client.flushall()
    else:
        redis_server.client.config_set("maxmemory", 1)

    alert = f"critical LaravelQueueRedis{'RefusingWrites' if fault == 'full' else 'DataLost'}"
    daemon.wait_for(lambda: alert in pages(daemon))
    assert fresh_scrape(daemon).total("lease_breaches_total") == 0
    # A restart is too short to outlast SourceDown's own hold time, which is 0 here.
    assert [page for page in pages(daemon) if "SourceDown" not in page] == [alert]


def test_the_database_killed_and_back(private_database, serve):
    DatabaseQueues(private_database).reserved()
    daemon = serve(database=private_database)

    private_database.server.kill()
    daemon.wait_for_metrics(lambda metrics: metrics.total("source_up") == 0)
    firing = [(problem["severity"], problem["name"]) for problem in daemon.status()["problems"]]
    private_database.server.start()

    assert firing == [("critical", "LaravelQueueSourceDown")]
    assert fresh_scrape(daemon).total("lease_breaches_total") == 0
    assert daemon.status()["problems"] == []


def test_the_table_dropped_and_made_again(database, serve):
    DatabaseQueues(database).reserved()
    daemon = serve(database=database)

    with dropped(database):
        down = daemon.wait_for_value("source_up", 0, source="queues")
        daemon.wait_for(lambda: pages(daemon))

    assert down.value("source_up", source="failed_jobs") == 1
    assert assert_recovered(daemon, "critical LaravelQueueSourceDown").total("jobs") == 0


@pytest.mark.parametrize("dialect", ["mysql", "pgsql"])
def test_the_table_truncated_and_its_ids_used_again(dialect, create_database, serve):
    database = create_database(dialect)
    DatabaseQueues(database).reserved()
    daemon = serve(database=database)

    database.execute("TRUNCATE jobs" + (" RESTART IDENTITY" if dialect == "pgsql" else ""))
    DatabaseQueues(database).reserved(payload(), attempts=2)

    assert assert_recovered(daemon).total("jobs") == 1


@pytest.mark.parametrize("step", [-3600, 3600])
def test_the_monitors_clock_stepped(step, redis_server, serve, tmp_path):
    clock = SteppableClock(tmp_path / "clock")
    RedisQueues(redis_server.client).reserved()
    RedisQueues(redis_server.client).ready(queue="unserved")
    daemon = serve(redis=redis_server, env=clock.env)

    clock.step_to(step)
    daemon.wait_for(
        lambda: abs(daemon.value("source_last_success_timestamp_seconds") - time.time() - step) < 60
    )

    assert assert_recovered(daemon).value("stalled_seconds", queue="unserved") < 300


@pytest.mark.parametrize("step", [-3600, 3600])
def test_the_stores_clock_stepped(step, cleanup, serve, tmp_path):
    clock = SteppableClock(tmp_path / "clock")
    server = MariaDbServer(guarded=True)
    server.env = clock.env
    database = cleanup.enter_context(server).create_database()
    cleanup.callback(database.close)
    queues = DatabaseQueues(database)
    queues.reserved()
    queues.ready(queue="unserved", waited=100)
    queues.delayed(queue="later", due_in=1800)
    daemon = serve(database=database, overrides=[{"alert": "LaravelQueueTimersDisagree", "for": "0s"}])

    clock.step_to(step)
    daemon.wait_for(
        lambda: re.search(rf"stepped {'forward' if step > 0 else 'back'} by (59m 59s|1h 00m)", daemon.log)
    )
    queues.ready(queue="new")

    metrics = assert_recovered(daemon)
    backlogs = {queue: metrics.value("backlog_jobs", queue=queue) for queue in ("unserved", "new", "later")}
    assert backlogs == {"unserved": 1, "new": 1, "later": 0}
    assert metrics.total("expired_leases") == 0
    assert 100 < metrics.value("wait_seconds", queue="unserved") < 900
    assert 0 < metrics.value("stalled_seconds", queue="unserved") < 300

    # One lease is enough, unless the reads around it were far apart.
    daemon.wait_for(lambda: queues.reserved(queue="new") and pages(daemon), interval=1)
    assert pages(daemon) == ["warning LaravelQueueTimersDisagree"]


@pytest.mark.parametrize(("seconds_ahead", "ready"), [(3600, 0), (0, 1), (-3600, 2)])
def test_jobs_on_redis_fall_due_by_the_workers_clock(seconds_ahead, ready, cleanup, redis_server):
    """Redis does not start under libfaketime, so its clock cannot be stepped."""
    for due_in in (-1800, 1800):
        RedisQueues(redis_server.client).delayed(due_in=due_in)
    grant("--redis-url", redis_server.url, "--redis-prefix", REDIS_PREFIX)
    backend, queue = (
        RedisBackend(parse_redis_url(redis_server.url), [REDIS_PREFIX]),
        QueueKey(REDIS_PREFIX, "default"),
    )
    cleanup.callback(backend.close)

    assert backend.count({queue: None}, seconds_ahead).queues[queue].ready == ready


def bound_by_permissions(folder):
    """The command. For root it lacks the capability that overrides a file's mode."""
    if os.geteuid():
        return EXECUTABLE
    script = folder / "exporter"
    flags = "--bounding-set=-dac_override --inh-caps=-dac_override"
    script.write_text(f'#!/bin/sh\nexec setpriv {flags} {shlex.quote(str(EXECUTABLE))} "$@"\n')
    script.chmod(0o755)
    return script


@pytest.mark.parametrize(
    ("fault", "why"), [("read-only", "Permission denied"), ("full", "No space left on device")]
)
def test_the_state_folder_is_of_no_use(fault, why, sqlite_database, serve, tmp_path):
    folder = tmp_path / "state"
    folder.mkdir(mode=0o555 if fault == "read-only" else 0o755)
    for name in ("state.tmp", "alerts.tmp") if fault == "full" else ():
        (folder / name).symlink_to("/dev/full")
    options = {"flags": ["--state-dir", folder], "executable": bound_by_permissions(tmp_path)}
    daemon = serve(database=sqlite_database, retry_after=3, **options)

    DatabaseQueues(sqlite_database).reserved(payload(timeout=2))

    daemon.wait_for(lambda: pages(daemon))
    assert daemon.terminate() == 0
    assert pages(daemon) == ["warning LaravelQueueJobAbandoned"]
    assert daemon.log.count(f"State cannot be saved in {folder}: {why}") == 2
