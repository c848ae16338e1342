"""The daemon and `status`, given only the real app's folder."""

import json

import pytest

from tests.support.laravel.app_folders import write_files
from tests.support.laravel.deployed_app import DeployedApp
from tests.support.laravel.stored_queues import RedisQueues
from tests.support.product.cli import run_cli


@pytest.fixture
def site(tmp_path, redis_server, sqlite_database):
    return DeployedApp(tmp_path / "site", redis_server, sqlite_database)


def test_each_connection_owns_its_queues_with_real_workers(
    site, redis_server, sqlite_database, create_app, start_daemon
):
    app = create_app(redis=redis_server, database=sqlite_database)
    daemon = start_daemon("--app", site.current, env={"LQE_INTERVAL": "0.5"})
    daemon.wait_until_up()
    app.dispatch(throws=1)
    app.dispatch(sleep=60)
    app.dispatch(sleep=60, queue="transcode")
    app.start_worker("redis", queue="default,mail", timeout=60)
    app.start_worker("redis-long", timeout=1700)

    metrics = daemon.wait_for_metrics(
        lambda m: (
            m.total("jobs", state="reserved") == 2
            and m.total("failures_total") == 1
            and len(m.find("timeout_margin_seconds")) == 2
        )
    )

    def by_queue(name):
        samples = metrics.find(name, application="shop")
        return {(each.labels["connection"], each.labels["queue"]): each.value for each in samples}

    assert by_queue("retry_after_seconds") == {
        ("redis", "default"): 90,
        ("redis", "mail"): 90,
        ("redis-long", "transcode"): 1800,
    }
    assert by_queue("timeout_margin_seconds") == {("redis", "default"): 30, ("redis-long", "transcode"): 100}
    assert metrics.total("timers_disagree") == 0
    assert {(each.labels["source"], each.labels["connection"]) for each in metrics.find("source_up")} == {
        ("queues", "redis"),
        ("queues", "redis-long"),
        ("failed_jobs", ""),
        ("batches", ""),
    }


def test_maintenance_mode_is_a_pause_and_not_a_stall(site, redis_server, start_daemon):
    RedisQueues(redis_server.client).ready()
    write_files(site.current, {"storage/framework/down": "{}"})

    single_run = json.loads(run_cli("status", "--app", site.current, "--format", "json").stdout)
    daemon = start_daemon("--app", site.current, "--interval", "0.5")

    assert {queue["pause_cause"] for queue in single_run["queues"]} == {"maintenance"}
    assert "LaravelQueuePossibleStall" not in [problem["name"] for problem in single_run["problems"]]
    assert not {"listen", "interval", "state_dir"} & {setting["name"] for setting in single_run["settings"]}
    daemon.wait_for_value("paused", 1, queue="default")
    daemon.wait_for_value("stalled_seconds", 0, queue="default")
    write_files(site.current, {"storage/framework/down": None})
    daemon.wait_for_metrics(lambda metrics: metrics.total("stalled_seconds", queue="default") > 0)


def test_findings_are_exported_and_listed_until_the_app_ignores_them(site, start_daemon):
    site.set_env(QUEUE_RETRY_AFTER=30)
    finding = {"application": "shop", "check": "timeout-exceeds-retry-after", "severity": "error"}
    daemon = start_daemon("--app", site.current, "--interval", "0.5")

    daemon.wait_for_value("audit_findings", 1, **finding)
    report = run_cli("status", "--url", daemon.url).stdout

    assert "error timeout-exceeds-retry-after:" in report
    assert "shop.redis.retry_after: 30s (.env:7, config/queue.php:10)" in report
    assert (
        "Pauses are not monitored for shop. Cause: the cache driver is array, which cannot be read" in report
    )
    ignore = "ignore: [{check: timeout-exceeds-retry-after, reason: known}]"
    write_files(site.current, {".queue-audit.yaml": ignore})
    daemon.wait_for_value("audit_findings", None, **finding)


def test_an_app_with_no_env_file_is_not_guessed_at(site):
    write_files(site.current, {".env": None})

    result = run_cli("serve", "--app", site.current, "--listen", "127.0.0.1:0")

    assert result.returncode == 2
    assert "no queue can be watched" in result.stderr
    assert "Set --redis-url" in result.stderr
