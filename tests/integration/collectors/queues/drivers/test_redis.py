"""Reading Redis queues as people really set them up."""

import json
import time

import pytest
import yaml

from laravel_queue_exporter.collectors.queues.drivers.redis import discovery as redis_discovery
from laravel_queue_exporter.collectors.queues.drivers.redis import keys as redis_keys
from laravel_queue_exporter.collectors.queues.drivers.redis.driver import RedisQueues as RedisDriver
from laravel_queue_exporter.model.readings import QueueKey
from laravel_queue_exporter.settings.addresses import parse_redis_url
from tests.support.laravel.payloads import JOB_SECRET, encode, payload
from tests.support.laravel.stored_queues import REDIS_PREFIX, RedisQueues
from tests.support.product.cli import grant, run_cli
from tests.support.product.fresh_scrape import fresh_scrape
from tests.support.servers.least_privilege import MONITOR_LOGIN


@pytest.fixture
def queues(redis_server):
    return RedisQueues(redis_server.client)


@pytest.fixture
def serve(redis_server, start_daemon):
    return lambda *flags: start_daemon("--redis-url", redis_server.url, "--interval", 0.5, *flags)


def status(*flags):
    return json.loads(run_cli("status", "--format", "json", *flags).stdout)


def ready_by_queue(document):
    return {(queue["application"], queue["queue"]): queue["ready"] for queue in document["queues"]}


def test_a_new_queue_is_discovered_and_reports_zeros_once_empty_even_after_a_restart(queues, serve, tmp_path):
    first = serve("--state-dir", tmp_path)
    first.wait_until_up()

    queues.ready(queue="mail")
    queues.delayed(queue="mail", due_in=-1)
    queues.delayed(queue="mail")
    queues.reserved(queue="mail")
    metrics = first.wait_for_value("jobs", 1, application="laravel", queue="mail", state="reserved")
    assert [metrics.value("jobs", queue="mail", state=state) for state in ("ready", "delayed")] == [2, 1]

    queues.client.flushdb()
    first.wait_for_value("backlog_jobs", 0, queue="mail")
    first.terminate()
    serve("--state-dir", tmp_path).wait_for_value("backlog_jobs", 0, application="laravel", queue="mail")


def test_awkward_names_stay_whole_and_other_programs_keys_are_not_queues(redis_server, queues):
    names = ["tenant:42:mail", "{tagged}", "a:delayed", "b:notify", "my queues:x", 'q"\\\n', "日本語"]
    for name in names:
        queues.ready(queue=name)
    redis_server.client.rpush("rq:queues:default", "pickle")
    redis_server.client.set(f"{REDIS_PREFIX}cache_illuminate:queues:paused", "b:1;")
    redis_server.client.hset(queues.key("settings"), "a", "b")

    found = ready_by_queue(status("--redis-url", redis_server.url))

    assert found == {("laravel", "default"): 0} | {("laravel", name): 1 for name in names}


def test_each_prefix_is_an_application(redis_server):
    for prefix in ("shop_database_", "blog-database-", ""):
        RedisQueues(redis_server.client, prefix=prefix).ready()

    found = ready_by_queue(status("--redis-url", redis_server.url))

    assert found == {(name, "default"): 1 for name in ("shop", "blog", "unprefixed")}


def test_a_queue_among_many_cache_keys_is_found(redis_server, queues, serve):
    redis_server.client.eval("for n = 1, 12000 do redis.call('set', 'request:' .. n, n) end", 0)
    queues.ready(queue="early")
    daemon = serve()
    daemon.wait_for_value("backlog_jobs", 1, queue="early")

    queues.ready(queue="late")

    daemon.wait_for_value("backlog_jobs", 1, queue="late")


@pytest.mark.parametrize("wrong", ["shop_database_", "laravel_"])
def test_a_wrong_prefix_is_reported_and_shows_no_zeros_until_a_key_proves_it_right(
    wrong, redis_server, queues, serve
):
    redis_server.guard.foreign_keys = f"{REDIS_PREFIX}queues:"
    queues.ready()
    daemon = serve("--redis-prefix", wrong)

    assert daemon.wait_for_value("prefix_mismatch", 1).find("jobs") == []
    summaries = [problem["summary"] for problem in daemon.status()["problems"]]
    assert any(f"Expected '{wrong}', found queues under '{REDIS_PREFIX}'" in text for text in summaries)

    queues.client.set(f"{wrong}session:1", "x")
    assert daemon.wait_for_value("prefix_mismatch", 0).value("backlog_jobs", queue="default") == 0


def test_two_connections_on_one_store_count_each_queue_once_by_its_own_lease(
    redis_server, queues, start_daemon, tmp_path
):
    shared = {"driver": "redis", "prefix": REDIS_PREFIX}
    connections = {
        "redis": shared | {"url": redis_server.url, "retry_after": 90},
        "redis-long": shared
        | {
            "url": redis_server.url.replace("127.0.0.1", "localhost"),
            "retry_after": 1800,
            "queues": ["video"],
        },
    }
    (tmp_path / "config.yml").write_text(
        yaml.safe_dump({"applications": {"shop": {"connections": connections}}})
    )
    queues.ready(queue="mail")
    RedisQueues(redis_server.client, retry_after=1800).reserved(queue="video", age=600)

    metrics = start_daemon("--config", tmp_path / "config.yml").wait_for_value(
        "backlog_jobs", 1, queue="mail"
    )

    assert metrics.total("jobs") == 2
    assert metrics.value("lease_age_seconds", connection="redis-long", queue="video") == pytest.approx(
        600, abs=60
    )
    assert metrics.value("retry_after_seconds", connection="redis", queue="mail") == 90
    assert len(metrics.find("redis_info")) == 1


def test_tls_is_verified(start_redis):
    server = start_redis(tls=True)
    RedisQueues(server.client).ready()

    trusted = status("--redis-url", f"{server.url}?ssl_ca_certs={server.certificates.ca_file}")
    untrusted = run_cli("status", "--redis-url", server.url)

    assert ready_by_queue(trusted) == {("laravel", "default"): 1}
    assert untrusted.returncode == 2
    assert "certificate verify failed" in untrusted.stderr


def test_a_unix_socket_and_a_database_number(redis_server):
    RedisQueues(redis_server.connect(3)).ready()

    document = status("--redis-url", f"unix://{MONITOR_LOGIN}{redis_server.socket_path}?db=3")

    assert ready_by_queue(document) == {("laravel", "default"): 1}


def test_unreadable_payloads_are_counted_once_and_their_jobs_still_are(queues, serve):
    queues.ready("not json")
    queues.reserved(payload(timeout=["odd"]))
    queues.delayed('s:5:"{...}";')
    queues.client.zadd(queues.key("odd", ":reserved"), {encode(payload()): float("inf")})
    queues.ready(queue="broken")
    queues.client.set(queues.key("broken", ":delayed"), "a string")
    daemon = serve("--redis-prefix", REDIS_PREFIX)

    metrics = fresh_scrape(daemon)

    assert metrics.value("unreadable_payloads_total") == 2
    assert metrics.total("jobs", queue="default") == 3
    assert metrics.find("jobs", queue="broken") == []
    assert "The queue broken is not monitored" in [unseen["what"] for unseen in daemon.status()["unseen"]]
    assert JOB_SECRET not in metrics.text + daemon.log + daemon.get("/api/status").data.decode()


def test_a_job_delayed_for_a_day_has_waited_only_since_it_fell_due(queues, serve):
    started = time.time()
    queues.ready(payload(created_at=started - 86400, delay=86400))
    queues.delayed(queue="due", due_in=-86400)

    metrics = serve().wait_for_metrics(lambda metrics: (metrics.value("wait_seconds", queue="due") or 0) > 1)

    assert 0 < metrics.value("wait_seconds", queue="default") <= time.time() - started
    assert 0 < metrics.value("stalled_seconds", queue="due") <= time.time() - started
    assert metrics.value("next_job_age_seconds", queue="default") >= 86400


def test_the_wait_follows_the_head_of_a_list_with_no_timestamps(queues, serve):
    for _ in range(3):
        queues.ready()
    daemon = serve()
    daemon.wait_for_metrics(lambda metrics: (metrics.value("wait_seconds") or 0) > 3)
    second_batch_at = time.time()
    for _ in range(3):
        queues.ready()
    fresh_scrape(daemon)

    queues.client.lpop(queues.key(), 2)
    first_batch = daemon.wait_for_value("backlog_jobs", 4)
    assert first_batch.value("wait_seconds") > 3
    assert first_batch.value("stalled_seconds") < first_batch.value("wait_seconds") - 3

    queues.client.lpop(queues.key(), 2)
    assert 0 < daemon.wait_for_value("backlog_jobs", 2).value("wait_seconds") <= time.time() - second_batch_at


def test_leases_that_do_not_change_are_not_fetched_again(redis_server, queues, serve):
    for _ in range(5):
        queues.reserved(payload(filler="x" * 100_000))
    daemon = serve()
    fresh_scrape(daemon, polls=4)

    before = redis_server.client.info("stats")["total_net_output_bytes"]
    metrics = fresh_scrape(daemon, polls=3)

    assert redis_server.client.info("stats")["total_net_output_bytes"] - before < 100_000
    assert metrics.value("jobs", state="reserved") == len(daemon.status()["queues"][0]["leases"]) == 5


def test_a_queue_that_was_gone_for_a_while_is_found_again(redis_server, queues, cleanup, monkeypatch):
    monkeypatch.setattr(redis_keys, "_ABSENT_SECONDS", 0)
    grant("--redis-url", redis_server.url)
    driver = RedisDriver(parse_redis_url(redis_server.url), [REDIS_PREFIX])
    cleanup.callback(driver.close)

    def found():
        return {queue.name for queue in driver.discover().queues}

    queues.ready(queue="import")
    assert (found(), found()) == ({"import"}, set())
    queues.client.flushdb()
    assert found() == set()
    queues.ready(queue="import")
    assert found() == {"import"}


def test_a_key_that_may_be_a_queue_is_watched_or_named(redis_server, cleanup, monkeypatch):
    monkeypatch.setattr(redis_keys, "_ABSENT_SECONDS", 0)
    client, job = redis_server.client, encode(payload())
    client.rpush("shop_database_queues:mail", "not json")
    client.rpush("tail:queues:mail", "not json", job)
    client.rpush("later:queues:mail", "not json")
    client.rpush(b"tail:queues:caf\xe9", job)
    client.rpush("tail:queues:" + "x" * 600, job)
    client.set(b"tail:queues:a cache entry \xe9", 1)
    grant("--redis-url", redis_server.url)
    driver = RedisDriver(parse_redis_url(redis_server.url), [])
    cleanup.callback(driver.close)

    def discover():
        result = driver.discover()
        return {queue.prefix + queue.name for queue in result.queues}, [each.what for each in result.unseen]

    unconfirmed = "1 key that may be a queue is not monitored, such as 'later:queues:mail'"
    unnamed = "2 keys of queues are not monitored, such as 'tail:queues:caf\\xe9'"
    assert discover() == ({"shop_database_mail", "tail:mail"}, [unnamed, unconfirmed])
    assert discover() == (set(), [unnamed, unconfirmed])

    client.rpush("later:queues:default", job)
    client.delete(b"tail:queues:caf\xe9", "tail:queues:" + "x" * 600)
    assert discover() == ({"later:default", "later:mail"}, [])


def test_a_large_keyspace_is_scanned_for_horizon_only_now_and_then(redis_server, cleanup, monkeypatch):
    monkeypatch.setattr(redis_discovery, "_SMALL_KEYSPACE_STEPS", 0)
    redis_server.client.mset({"hz:masters": 1, "illuminate:queue:restart": 1})
    grant("--redis-url", redis_server.url)
    driver = RedisDriver(parse_redis_url(redis_server.url), [REDIS_PREFIX])
    cleanup.callback(driver.close)

    assert driver.discover().other_keys == {"hz:masters", "illuminate:queue:restart"}
    assert driver.discover().other_keys == {"illuminate:queue:restart"}
    monkeypatch.setattr(redis_discovery, "_NARROW_SECONDS", 0)
    assert "hz:masters" in driver.discover().other_keys


def test_jobs_that_are_not_due_are_counted_again_only_when_the_last_count_may_be_wrong(
    redis_server, queues, cleanup
):
    grant("--redis-url", redis_server.url)
    driver, key = (
        RedisDriver(parse_redis_url(redis_server.url), [REDIS_PREFIX]),
        QueueKey(REDIS_PREFIX, "default"),
    )
    cleanup.callback(driver.close)

    def not_due():
        return driver.count({key: None}).queues[key].not_due_within

    for due_in in (600, 3600, 3600):
        queues.delayed(due_in=due_in)
    assert not_due() == {30: 3, 900: 2}
    queues.delayed()
    assert not_due() == {30: 3, 900: 2}
    queues.client.zpopmax(queues.key(suffix=":delayed"), 2)
    assert not_due() == {30: 2, 900: 1}


def test_queues_past_the_limit_are_folded_and_counted(redis_server, queues, start_daemon, tmp_path):
    redis = {"driver": "redis", "url": redis_server.url, "prefix": REDIS_PREFIX}
    config = {"limits": {"queues": 3}, "applications": {"shop": {"connections": {"redis": redis}}}}
    (tmp_path / "config.yml").write_text(yaml.safe_dump(config))
    for tenant in range(10):
        queues.ready(queue=f"tenant-{tenant}")

    metrics = start_daemon("--config", tmp_path / "config.yml").wait_for_value(
        "backlog_jobs", 8, queue="__other__"
    )

    assert len(metrics.find("backlog_jobs")) == 4
    assert metrics.value("label_overflows_total", label="queue") == 8


@pytest.mark.parametrize("cache_database", [0, 1])
def test_a_pause_is_found_in_the_cache_and_is_not_a_stall(redis_server, queues, serve, cache_database):
    cache, key = (
        redis_server.connect(cache_database),
        f"{REDIS_PREFIX}any-cache-illuminate:queue:paused:redis:default",
    )
    queues.ready()
    daemon = serve()
    assert fresh_scrape(daemon).value("paused") is None

    cache.set(key, "b:1;")
    daemon.wait_for_value("paused", 1)
    assert fresh_scrape(daemon).value("stalled_seconds") == 0

    cache.delete(key)
    daemon.wait_for_metrics(
        lambda metrics: metrics.value("paused") == 0 and metrics.value("stalled_seconds") > 0
    )


def test_a_lease_that_ended_is_not_listed_again_from_a_set_too_large_to_read_whole(redis_server, queues):
    def reserve(age):
        return queues.reserved(payload(filler="x" * 5_000_000), age=age)

    oldest, _, _ = reserve(30), reserve(20), reserve(10)
    grant("--redis-url", redis_server.url)
    driver, key = (
        RedisDriver(parse_redis_url(redis_server.url), [REDIS_PREFIX]),
        QueueKey(REDIS_PREFIX, "default"),
    )

    def listed():
        [(_, listing)] = driver.count({key: None}).leases.listings
        return [lease.job.uuid for lease in listing.leases]

    assert [listed() for _ in range(4)] == [[oldest["uuid"]]] * 4
    queues.delete(oldest)
    reserve(0)

    assert oldest["uuid"] not in listed()
    driver.close()
