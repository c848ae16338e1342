"""Redis behind Sentinel."""

import pytest
import redis

from laravel_queue_exporter.model.errors import SourceError
from tests.support.laravel.stored_queues import RedisQueues
from tests.support.product.cli import grant
from tests.support.product.fired_alerts import pages
from tests.support.product.fresh_scrape import fresh_scrape
from tests.support.servers.least_privilege import MONITOR_PASSWORD
from tests.support.servers.redis_topologies import SERVICE


def test_an_old_master_that_still_reports_that_role_gives_no_breach(sentinels, watch):
    for _ in range(20):
        RedisQueues(sentinels.master.client).ready()
    sentinels.wait_until_replicated()
    daemon = watch(sentinels.url)
    assert fresh_scrape(daemon).value("backlog_jobs") == 20
    # As if cut off from the Sentinels: they can neither demote it nor drop its clients.
    sentinels.master.client.execute_command("ACL SETUSER default -slaveof -replicaof -client")

    old_master = sentinels.fail_over()
    fresh_scrape(daemon, polls=1)
    RedisQueues(old_master.client, retry_after=2).reserved()
    overrun = RedisQueues(sentinels.master.client, retry_after=3).reserved()

    daemon.wait_for(daemon.logged_breaches)
    metrics = fresh_scrape(daemon)
    assert old_master.client.info("replication")["role"] == "master"
    assert daemon.logged_breaches() == [(overrun["uuid"], 1)]
    assert metrics.value("redis_recent_data_loss", server=sentinels.server) == 0
    assert metrics.value("source_up", server=sentinels.server) == 1
    assert "cannot be read" not in daemon.log
    # These two alerts are for the job that overran.
    assert set(pages(daemon)) <= {"warning LaravelQueueLeaseNearExpiry", "critical LaravelQueueLeaseBreached"}


def test_a_frozen_master_is_replaced_and_comes_back_without_an_alert(sentinels, watch):
    for _ in range(20):
        RedisQueues(sentinels.master.client).ready()
    finished = RedisQueues(sentinels.master.client, retry_after=600).reserved()
    sentinels.wait_until_replicated()
    daemon = watch(sentinels.url)
    assert fresh_scrape(daemon, polls=3).value("jobs", state="reserved") == 1

    with sentinels.master.frozen():
        sentinels.wait_for_failover()
        RedisQueues(sentinels.master.client).delete(finished)
        daemon.wait_for_value("jobs", 0, state="reserved")

    metrics = fresh_scrape(daemon, polls=3)
    assert (metrics.value("backlog_jobs"), metrics.value("jobs", state="reserved")) == (20, 0)
    assert (pages(daemon), daemon.logged_breaches()) == ([], [])


def test_earlier_errors_of_a_new_master_raise_no_alert(sentinels, watch):
    replica = sentinels.replica.client
    for setting in ("replica-ignore-maxmemory no", "replica-read-only no", "maxmemory 1"):
        replica.config_set(*setting.split())
    with pytest.raises(redis.OutOfMemoryError, match="maxmemory"):
        replica.set("key", 1)
    replica.config_set("maxmemory", 0)
    replica.config_set("maxmemory-policy", "volatile-lru")
    RedisQueues(sentinels.master.client).ready()
    sentinels.wait_until_replicated()
    daemon = watch(sentinels.url)
    fresh_scrape(daemon, polls=3)

    sentinels.fail_over().kill()

    metrics = daemon.wait_for_value("redis_info", 1, maxmemory_policy="volatile-lru")
    assert (metrics.value("redis_refusing_writes"), metrics.value("redis_recent_data_loss")) == (0, 0)
    assert fresh_scrape(daemon).value("backlog_jobs") == 1
    assert pages(daemon) == []


def test_mistakes_are_named(sentinels, open_client):
    def error_of(url):
        with pytest.raises(SourceError) as raised:
            open_client(url).now()
        return str(raised.value)

    sentinel = sentinels.sentinel
    grant("--redis-url", sentinels.url)
    assert f"{sentinel.address}: it knows of none" in error_of(sentinels.url.replace(SERVICE, "other"))
    refused = error_of(sentinels.url.replace(MONITOR_PASSWORD, "wrong-secret"))
    assert f"{sentinel.address}: the user name or password was refused" in refused
    assert "wrong-secret" not in refused
    assert "this is a Sentinel; use redis+sentinel://" in error_of(sentinel.url)


def test_a_sentinel_that_hangs_is_skipped(sentinels, start_redis, open_client):
    hung = start_redis()
    grant("--redis-url", sentinels.url)

    with hung.frozen():
        client = open_client(sentinels.url.replace("@", f"@{hung.address},"))
        assert client.run([("EXISTS", "queues:default")]) == [0]
