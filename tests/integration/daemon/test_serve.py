"""The daemon as a whole: its endpoints, outages, bad settings and exit."""

import gzip
import json
import subprocess

import pytest
import urllib3
import yaml

from tests.support.laravel.captures import load_database_capture, load_redis_capture
from tests.support.laravel.stored_queues import REDIS_PREFIX, DatabaseQueues, RedisQueues
from tests.support.product.cli import EXECUTABLE, cli_env, grant, run_cli
from tests.support.product.fresh_scrape import fresh_scrape
from tests.support.servers.database import USERNAME
from tests.support.system.process import Process
from tests.support.system.programs import find_program
from tests.support.system.waiting import wait_for

WRONG_PASSWORD = "not-the-right-password"


@pytest.fixture
def full_daemon(redis_server, sqlite_database, start_daemon):
    load_redis_capture("laravel-13/redis", redis_server)
    load_database_capture("laravel-8/sqlite", sqlite_database)
    RedisQueues(redis_server.client, prefix="laravel-database-").ready(queue='odd "name"\\\n')
    flags = ["--redis-url", redis_server.url, "--database-url", sqlite_database.url]
    daemon = start_daemon(
        *flags, "--name", "shop", "--retry-after", 90, "--worker-timeout", 0, "--interval", 0.5
    )
    daemon.wait_until_up()
    DatabaseQueues(sqlite_database).failed()
    daemon.wait_for_value("failures_total", 1)
    return daemon


def test_a_real_prometheus_scrapes_it_and_promtool_finds_nothing_wrong(full_daemon, start_prometheus):
    prometheus = start_prometheus(full_daemon.address)
    metrics = full_daemon.metrics()

    lint = subprocess.run(
        [find_program("promtool"), "check", "metrics"],
        input=metrics.text,
        capture_output=True,
        text=True,
        check=False,
    )

    assert (lint.returncode, lint.stdout + lint.stderr) == (0, "")
    series = [(sample.name, *sorted(sample.labels.items())) for sample in metrics.samples]
    assert len(series) == len(set(series))
    [(_, reserved)] = wait_for(lambda: prometheus.query('sum(laravel_queue_jobs{state="reserved"})'))
    assert reserved == metrics.total("jobs", state="reserved") == 10
    assert prometheus.query("min(laravel_queue_timeout_margin_seconds)")[0][1] == float("-inf")


def test_the_endpoints_and_status_by_url(full_daemon):
    zipped = urllib3.request(
        "GET", f"{full_daemon.url}/metrics", headers={"Accept-Encoding": "gzip"}, decode_content=False
    )
    document = json.loads(run_cli("status", "--url", full_daemon.url, "--format", "json").stdout)

    assert b"laravel_queue_build_info" in gzip.decompress(zipped.data)
    assert full_daemon.get("/-/healthy").status == full_daemon.get("/").status == 200
    assert document.keys() == full_daemon.status().keys()
    assert {"name": "shop.redis.retry_after", "value": "90s", "origin": "--retry-after"} in document[
        "settings"
    ]
    margins = [margin for queue in document["queues"] for margin in queue["timeout_margins"]]
    assert {margin["margin_seconds"] for margin in margins if margin["unlimited"]} == {None}
    assert "tenant:42:mail" in run_cli("status", "--url", full_daemon.address).stdout


def test_status_watch_keeps_reporting(redis_server, cleanup, tmp_path):
    command = [EXECUTABLE, "status", "--redis-url", redis_server.url, "--watch", "--format", "json"]
    grant(*command)
    watcher = Process(command, tmp_path / "output", env=cli_env())
    cleanup.callback(watcher.kill)
    watcher.wait_for(lambda: "}\n" in watcher.log)

    RedisQueues(redis_server.client).ready()

    def stalled():
        return [queue["stalled_seconds"] for queue in json.loads(watcher.log.split("\n")[-2])["queues"]]

    watcher.wait_for(lambda: any(stalled()))


@pytest.mark.parametrize("fault", ["killed", "frozen"])
@pytest.mark.parametrize("backend", ["redis", "mysql", "pgsql"])
def test_a_backend_that_fails_has_no_values_spares_the_other_and_recovers(
    backend, fault, redis_server, create_database, start_daemon
):
    database = create_database("sqlite") if backend == "redis" else create_database(backend, private=True)
    server, lost, kept = (
        (redis_server, "redis", "database") if backend == "redis" else (database.server, "database", "redis")
    )
    flags = ["--redis-url", redis_server.url, "--redis-prefix", REDIS_PREFIX, "--database-url", database.url]
    daemon = start_daemon(*flags, "--interval", 0.5)
    daemon.wait_until_up()

    server.kill() if fault == "killed" else server.freeze()
    during = daemon.wait_for_value("source_up", 0, connection=lost)
    (DatabaseQueues(database) if backend == "redis" else RedisQueues(redis_server.client)).ready()
    daemon.wait_for_value("backlog_jobs", 1, connection=kept)
    assert during.find("jobs", connection=lost) == []
    assert daemon.get("/-/healthy").status == 200
    daemon.wait_for(lambda: f"/{lost} on {server.address} cannot be read" in daemon.log)

    server.start() if fault == "killed" else server.thaw()
    assert daemon.wait_until_up().value("backlog_jobs", connection=lost) == 0
    assert daemon.log.count(f"/{lost} on {server.address} cannot be read") == 1
    assert "Traceback" not in daemon.log


def test_sigterm_ends_it_cleanly_while_every_backend_is_frozen(redis_server, create_database, start_daemon):
    database = create_database("pgsql", private=True)
    daemon = start_daemon("--redis-url", redis_server.url, "--database-url", database.url, "--interval", 0.5)
    daemon.wait_until_up()

    with redis_server.frozen(), database.server.frozen():
        daemon.wait_for_metrics(lambda metrics: metrics.total("source_up") == 0)
        assert daemon.terminate() == 0

    assert (daemon.state_dir / "state.json").exists()


def test_connections_that_the_server_closes_are_no_outage(redis_server, create_database, start_daemon):
    database = create_database("pgsql")
    daemon = start_daemon("--redis-url", redis_server.url, "--database-url", database.url, "--interval", 0.5)
    fresh_scrape(daemon)

    redis_server.client.client_kill_filter(_type="normal", skipme=True)
    database.execute(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
        "WHERE datname = current_database() AND application_name = 'laravel-queue-exporter'"
    )

    fresh_scrape(daemon, polls=4)
    assert "cannot be read" not in daemon.log


@pytest.mark.parametrize(
    ("backend", "cause"),
    [
        ("redis", "password was refused"),
        ("mysql", "Access denied"),
        ("pgsql", "password authentication failed"),
    ],
)
def test_a_wrong_password_gets_one_line_with_the_place_and_no_secret(
    backend, cause, start_redis, create_database
):
    if backend == "redis":
        server = start_redis(password="right")
        flags = ["--redis-url", f"redis://:{WRONG_PASSWORD}@{server.address}"]
    else:
        database = create_database(backend)
        server, flags = database.server, ["--database-url", database.url_for(USERNAME, WRONG_PASSWORD)]

    result = run_cli("status", *flags)

    [line] = result.stderr.splitlines()
    assert result.returncode == 2
    assert cause in line
    assert server.address in line
    assert WRONG_PASSWORD not in result.stdout + result.stderr


def test_a_table_that_the_file_names_and_the_database_lacks_is_down(database, start_daemon, tmp_path):
    connection = {"driver": "database", "url": database.url, "table": 'job"s`; --'}
    (tmp_path / "config.yml").write_text(
        yaml.safe_dump({"applications": {"shop": {"connections": {"db": connection}}}})
    )

    daemon = start_daemon("--config", tmp_path / "config.yml")

    assert daemon.wait_for_value("source_up", 0).find("jobs") == []
    assert 'cannot be read: the table job"s`; -- does not exist' in daemon.log


def test_a_missing_sqlite_file_is_not_created(tmp_path):
    result = run_cli("status", "--database-url", f"sqlite:///{tmp_path}/typo.sqlite")

    assert (result.returncode, result.stderr) == (
        2,
        "Nothing could be read. typo.sqlite: there is no such file\n",
    )
    assert not (tmp_path / "typo.sqlite").exists()


def test_an_address_in_use_and_a_daemon_that_is_not_there_are_named(redis_server, closed_port):
    in_use = run_cli(
        "serve",
        "--redis-url",
        redis_server.url,
        "--listen",
        redis_server.address,
        "--state-dir",
        redis_server.folder,
    )
    absent = run_cli("status", "--url", f"127.0.0.1:{closed_port}")

    assert (in_use.returncode, absent.returncode) == (2, 2)
    assert f"Cannot listen on {redis_server.address}: Address already in use" in in_use.stderr
    assert f"No daemon answers at http://127.0.0.1:{closed_port}" in absent.stderr
