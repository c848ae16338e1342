"""A Redis server's settings and mishaps."""

import contextlib
import threading

import pytest
import redis

from tests.support.laravel.horizon import PolledMonitor, application
from tests.support.laravel.stored_queues import REDIS_PREFIX, RedisQueues
from tests.support.product.fresh_scrape import fresh_scrape
from tests.support.system.waiting import wait_for


@pytest.fixture
def serve(start_daemon):
    return lambda server, **options: start_daemon("--redis-url", server.url, "--interval", 0.5, **options)


def fill(server, jobs=20):
    for _ in range(jobs):
        RedisQueues(server.client).ready()


@contextlib.contextmanager
def repeating(command):
    """Another client of the server, which sits out a restart."""
    ended = threading.Event()

    def repeat():
        while not ended.wait(0.01):
            with contextlib.suppress(redis.ConnectionError):
                command()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def ending_jobs(server):
    client = server.connect()
    return repeating(lambda: client.zrem(RedisQueues(client).key("busy", ":reserved"), "job"))


def at_risk(metrics):
    return {sample.labels["at_risk"] for sample in metrics.find("redis_eviction_unsafe") if sample.value}


def test_settings_are_followed_as_they_change(start_redis, serve):
    server = start_redis("--appendonly", "yes")
    daemon = serve(server)

    safe = daemon.wait_for_value("redis_persistence_unsafe", 0, server=server.address)
    assert (at_risk(safe), safe.value("redis_memory_used_ratio")) == (set(), None)

    server.client.config_set("maxmemory-policy", "allkeys-lru")
    daemon.wait_for_metrics(lambda metrics: at_risk(metrics) == {"latent"})
    server.client.config_set("maxmemory", "100mb")
    limited = daemon.wait_for_metrics(lambda metrics: at_risk(metrics) == {"jobs", "locks"})
    assert 0 < limited.value("redis_memory_used_ratio") < 0.1


def test_it_works_where_config_is_blocked(start_redis, serve):
    server = start_redis(
        "--rename-command", "CONFIG", "", "--maxmemory", "100mb", "--maxmemory-policy", "volatile-lru"
    )

    metrics = serve(server).wait_for_value(
        "redis_info", 1, maxmemory_policy="volatile-lru", appendfsync="unknown"
    )

    assert (at_risk(metrics), metrics.value("redis_persistence_unsafe")) == ({"locks"}, 1)


def test_a_full_server_is_refusing_writes_and_can_still_be_read(redis_server, serve):
    fill(redis_server)
    daemon = serve(redis_server)
    daemon.wait_for_value("redis_refusing_writes", 0)

    redis_server.client.config_set("maxmemory", "1")
    with pytest.raises(redis.ResponseError, match="memory"):
        redis_server.client.rpush("list", "job")

    daemon.wait_for_value("redis_refusing_writes", 1)
    assert fresh_scrape(daemon).value("backlog_jobs") == 20


@pytest.mark.parametrize("with_config", [True, False])
def test_a_failed_snapshot_that_stops_writes_is_reported(start_redis, serve, with_config):
    server = start_redis("--save", 3600, 1)
    daemon = serve(server, with_config=with_config)
    daemon.wait_for_value("redis_refusing_writes", 0)

    (server.folder / "dump.rdb").mkdir()
    server.client.bgsave()
    if not with_config:  # Then it takes a refusal to show that this server stops writes.
        wait_for(lambda: server.client.info("persistence")["rdb_last_bgsave_status"] == "err")
        with pytest.raises(redis.ResponseError, match="MISCONF"):
            RedisQueues(server.client).ready()

    daemon.wait_for_value("redis_refusing_writes", 1)


@pytest.mark.parametrize("mishap", ["flush", "restart", "eviction"])
def test_jobs_that_vanish_are_data_loss(redis_server, serve, mishap):
    fill(redis_server)
    daemon = serve(redis_server)
    assert fresh_scrape(daemon, polls=3).value("redis_recent_data_loss") == 0

    if mishap == "flush":
        redis_server.client.flushdb()
    elif mishap == "restart":
        redis_server.restart()
    else:
        redis_server.client.config_set("maxmemory-policy", "allkeys-lru")
        redis_server.client.config_set("maxmemory", 1)

    metrics = daemon.wait_for_value("redis_recent_data_loss", 1)
    assert (metrics.value("redis_recent_evictions") > 0) == (mishap == "eviction")


def test_clearing_the_cache_while_workers_drain_the_queue_is_not_data_loss(redis_server, serve, create_app):
    app = create_app(redis=redis_server)
    app.dispatch(20)
    daemon = serve(redis_server)
    fresh_scrape(daemon, polls=3)

    app.start_worker()
    cache = redis_server.connect(1)
    daemon.wait_for_metrics(lambda metrics: cache.flushdb() and metrics.value("backlog_jobs") == 0)

    assert fresh_scrape(daemon, polls=4).value("redis_recent_data_loss") == 0


@pytest.mark.parametrize("mishap", ["flushdb", "restart"])
def test_delayed_jobs_that_vanish_from_a_busy_server_are_data_loss(redis_server, serve, mishap):
    for _ in range(20):
        RedisQueues(redis_server.client).delayed()
    daemon = serve(redis_server)

    with ending_jobs(redis_server):
        assert fresh_scrape(daemon, polls=3).value("redis_recent_data_loss") == 0
        (redis_server.restart if mishap == "restart" else redis_server.client.flushdb)()

        daemon.wait_for_value("redis_recent_data_loss", 1)


def test_queue_clear_while_the_cache_is_cleared_is_not_data_loss(redis_server, serve, create_app):
    app = create_app(redis=redis_server)
    fill(redis_server)
    RedisQueues(redis_server.client).delayed()
    daemon = serve(redis_server)
    assert fresh_scrape(daemon, polls=3).total("jobs") == 21

    with repeating(redis_server.connect(1).flushdb):
        app.artisan("queue:clear", "--force")
        metrics = fresh_scrape(daemon, polls=4)

    assert (metrics.total("jobs"), metrics.value("redis_recent_data_loss")) == (0, 0)


# The calls of Laravel's script that takes a job.
POP = """
local job = redis.call('lpop', KEYS[1])
redis.call('zadd', KEYS[1] .. ':reserved', 2e9, job)
redis.call('lpop', KEYS[1] .. ':notify')
return job
"""


@pytest.mark.parametrize(("mishap", "taken", "lost"), [("restart", 60, 0), ("flush", 4, 56)])
def test_jobs_that_workers_take_between_two_polls_are_not_lost(start_redis, cleanup, mishap, taken, lost):
    server = start_redis("--appendonly", "yes")
    fill(server, 60)
    monitor = cleanup.enter_context(
        contextlib.closing(PolledMonitor(application(server, prefix=REDIS_PREFIX)))
    )
    for _ in range(3):
        monitor.poll()

    key = RedisQueues(server.client).key()
    jobs = [server.client.eval(POP, 1, key) for _ in range(taken)]
    if mishap == "restart":
        server.client.zrem(f"{key}:reserved", *jobs)
        server.restart()
    else:
        server.client.flushdb()
    for _ in range(3):
        monitor.poll()

    assert [view.recently_lost_jobs for view in monitor.snapshot.redis_servers] == [lost]
