"""An app whose jobs are on a driver that cannot be read, such as RabbitMQ."""

import json
import time

import pytest

from tests.support.laravel.app_folders import HORIZON_CONFIG, make_app, with_additions, write_files
from tests.support.laravel.horizon import Horizon
from tests.support.laravel.stored_queues import DatabaseQueues, RedisQueues
from tests.support.product.cli import run_cli
from tests.support.servers.least_privilege import MONITOR_PASSWORD, MONITOR_USER

PREFIX = "shop-database-"
REDIS_WORKER = {"Procfile": "horizon: php artisan horizon\nmail: php artisan queue:work redis --timeout=30\n"}


@pytest.fixture
def make_shop(tmp_path, redis_server, sqlite_database):
    """Horizon runs its jobs. One of them holds a lock with no expiry, and a batch waits for another."""
    Horizon(redis_server.client).beat(pools={"rabbit:default": 2}, timeout="600")
    redis_server.client.set(f"{PREFIX}shop-cache-laravel_unique_job:App\\Jobs\\Import:7", "owner")
    DatabaseQueues(sqlite_database).failed(connection="rabbit")
    counts = {"total_jobs": 2, "pending_jobs": 1, "failed_jobs": 0, "failed_job_ids": "[]"}
    sqlite_database.insert(
        "job_batches", [{"id": "1", "name": "", "created_at": int(time.time()) - 900} | counts]
    )

    def make(connection="rabbit", files=None):
        env = {"APP_NAME": "shop", "QUEUE_CONNECTION": connection, "CACHE_STORE": "redis"}
        env |= {"DB_DATABASE": sqlite_database.name, "REDIS_PORT": redis_server.port}
        env |= {"REDIS_USERNAME": MONITOR_USER, "REDIS_PASSWORD": MONITOR_PASSWORD}
        own = with_additions(
            "config/queue.php", {"'connections' => [": "'rabbit' => ['driver' => 'rabbitmq'],"}
        )
        own["config/horizon.php"] = HORIZON_CONFIG.replace("'redis'", "env('QUEUE_CONNECTION')")
        return make_app(tmp_path / "shop", horizon=True, env=env, files=own | (files or {}))

    return make


def verdicts(status):
    batches = [state for view in status["batches"] for state, count in view["counts"].items() if count]
    return batches + [count["state"] for view in status["locks"] for count in view["counts"]]


def problems(status):
    return [problem["name"] for problem in status["problems"] if problem["severity"] != "info"]


@pytest.mark.parametrize("beside", [None, REDIS_WORKER], ids=["alone", "beside redis"])
def test_the_rest_is_watched_and_nothing_is_judged_by_queues_that_are_not_seen(make_shop, beside):
    app = make_shop(files=beside)

    result = run_cli("status", "--app", app, "--format", "json")

    status = json.loads(result.stdout)
    assert (result.returncode, problems(status)) == (0, [])
    assert verdicts(status) == ["running", "unconfirmed"]
    (horizon,), (failures,) = status["horizon"], status["failed_jobs"]
    assert (horizon["state"], failures["stored"], len(status["redis_servers"])) == ("running", 1, 1)
    assert [queue["connection"] for queue in horizon["queues"] if queue["workers"]] == ["rabbit"]
    text = run_cli("status", "--app", app).stdout
    assert "its driver is rabbitmq" in text
    assert "Some queues are not monitored" in text
    assert "No problems seen" not in text


def test_a_dead_horizon_does_not_strand_a_redis_queue_of_the_same_name(make_shop, redis_server, start_daemon):
    RedisQueues(redis_server.client, prefix=PREFIX).ready()
    daemon = start_daemon("--app", make_shop(files=REDIS_WORKER), "--interval", 0.5)
    daemon.wait_for_value("horizon_up", 1)

    Horizon(redis_server.client).kill(ago=600)

    metrics = daemon.wait_for_metrics(lambda m: m.value("horizon_up") == 0 and m.total("stalled_seconds"))
    assert metrics.total("horizon_stranded_seconds") == 0


def test_a_deploy_that_moves_the_jobs_to_such_a_driver_is_followed(make_shop, redis_server, start_daemon):
    RedisQueues(redis_server.client, prefix=PREFIX).delayed()
    app = make_shop("redis")
    daemon = start_daemon("--app", app, "--interval", 0.5)
    daemon.wait_for_value("backlog_jobs", 0)

    write_files(app, {".env": (app / ".env").read_text() + "QUEUE_CONNECTION=rabbit\n"})

    daemon.wait_for_metrics(lambda metrics: not metrics.find("backlog_jobs") and metrics.value("horizon_up"))
    daemon.wait_for(lambda: verdicts(daemon.status()) == ["running", "unconfirmed"])
    assert daemon.wait_until_up().find("redis_info")
    assert problems(daemon.status()) == []
    assert "Some queues are not monitored" in daemon.get("/").data.decode()


def test_an_alert_on_horizons_server_ends_with_its_cause(make_shop, redis_server, start_daemon):
    daemon = start_daemon("--app", make_shop(), "--interval", 0.5)
    daemon.wait_until_up()
    redis_server.client.config_set("maxmemory", 1)
    daemon.wait_for(lambda: "LaravelQueueRedisRefusingWrites" in problems(daemon.status()))

    redis_server.client.config_set("maxmemory", 0)

    daemon.wait_for(lambda: problems(daemon.status()) == [])
