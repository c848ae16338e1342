"""The incidents of docs/incidents.md that raise no alert, and that `status` tells of."""

import json
import re
import time

from tests.support.laravel.deployed_app import DeployedApp
from tests.support.laravel.horizon import Horizon
from tests.support.product.cli import run_cli
from tests.support.simulation.alerts import (
    HOUR,
)
from tests.support.system.waiting import wait_for


def test_locks_in_a_file_cache_and_failures_with_no_table_are_said_to_be_unseen(tmp_path, redis_server):
    site = DeployedApp(tmp_path, redis_server)
    site.set_env(CACHE_STORE="file")

    status = json.loads(run_cli("status", "--app", site.current, "--format", "json").stdout)

    unseen = "\n".join(f"{each['what']}: {each['why']}" for each in status["unseen"])
    assert re.search(r"(?i)locks.*\bfile\b", unseen), unseen
    assert re.search(r"(?i)fail.*shop", unseen), unseen
    assert status["locks"] == status["failed_jobs"] == []


def test_the_failed_jobs_table_is_missing(sqlite_database, start_daemon):
    sqlite_database.execute("DROP TABLE failed_jobs")

    daemon = start_daemon("--database-url", sqlite_database.url)

    daemon.wait_for(lambda: daemon.wait_until_up() and "failed_jobs does not exist" in str(daemon.status()))
    assert daemon.value("failed_jobs") is None


def test_horizons_pending_list_and_a_hosts_clock_are_wrong(redis_server):
    stored = Horizon(redis_server.client)
    stored.beat(skew=-2 * HOUR)
    redis_server.client.zadd("shop_horizon:pending_jobs", {f"done-{n}": -time.time() for n in range(500)})
    flags = ("status", "--redis-url", redis_server.url, "--redis-prefix", stored.redis_prefix)

    status = json.loads(run_cli(*flags, "--format", "json").stdout)

    assert [queue["backlog"] for queue in status["queues"]] == [0]
    assert [each["state"] for each in status["horizon"]] == ["running"]
    assert [each for each in status["problems"] if each["severity"] != "info"] == []

    def skew_after_a_real_heartbeat():
        stored.beat(skew=-2 * HOUR, life=15)
        return re.search(r"clock \d.* behind Redis", run_cli(*flags).stdout)

    assert wait_for(skew_after_a_real_heartbeat)
