"""Redis holds a reply in the memory that its jobs need, so no mix of payloads may make one large."""

import pytest

from laravel_queue_exporter.clients.redis.client import RedisClient
from laravel_queue_exporter.collectors.queues.drivers.redis.driver import RedisQueues as RedisDriver
from laravel_queue_exporter.model.readings import LeaseCheck, QueueKey
from laravel_queue_exporter.settings.addresses import parse_redis_url
from tests.support.laravel.payloads import encode, payload
from tests.support.laravel.stored_queues import REDIS_PREFIX, RedisQueues
from tests.support.product.cli import grant
from tests.support.product.fresh_scrape import fresh_scrape

MB = 1_000_000
DEFAULT = QueueKey(REDIS_PREFIX, "default")


def large():
    return payload(filler="x" * 3 * MB)


@pytest.fixture
def open_driver(cleanup):
    def open_driver(server):
        grant("--redis-url", server.url)
        driver = RedisDriver(parse_redis_url(server.url), [REDIS_PREFIX])
        cleanup.callback(driver.close)
        return driver

    return open_driver


@pytest.fixture
def trips(redis_server, monkeypatch):
    """The bytes that the server sent for each round trip, by its own count."""
    sizes, run = [], RedisClient.run

    def sent():
        return redis_server.client.info("stats")["total_net_output_bytes"]

    def measured(client, commands):
        before = sent()
        replies = run(client, commands)
        sizes.extend([sent() - before] if commands else [])
        return replies

    monkeypatch.setattr(RedisClient, "run", measured)
    return sizes


def listed(reading):
    return [lease.job.uuid for _, listing in reading.listings for lease in listing.leases]


def test_the_exporter_does_not_make_a_nearly_full_server_evict_its_jobs(redis_server, watch):
    queues, client = RedisQueues(redis_server.client, retry_after=600), redis_server.client
    queues.reserved(age=30)
    for number in range(20):
        queues.reserved(large())
        queues.ready(queue=f"tenant-{number}")
        queues.ready(large(), queue=f"tenant-{number}")
    client.config_set("maxmemory", client.info("memory")["used_memory"] + 25 * MB)
    client.config_set("maxmemory-policy", "allkeys-lru")

    metrics = fresh_scrape(watch(redis_server.url), polls=3)

    assert (metrics.total("jobs"), client.info("stats")["evicted_keys"]) == (61, 0)


@pytest.mark.parametrize(
    "large_ones", [range(8), range(100, 108), range(192, 200), range(0, 200, 25)], ids=str
)
def test_large_leases_among_small_ones_stay_within_the_budget(redis_server, open_driver, trips, large_ones):
    queues, driver = RedisQueues(redis_server.client, retry_after=600), open_driver(redis_server)
    earlier = queues.reserved()
    driver.count({DEFAULT: None})
    queues.delete(earlier)
    jobs = [queues.reserved(large() if n in large_ones else None, age=400 - 2 * n) for n in range(200)]

    uuids = listed(driver.count({DEFAULT: None}).leases)

    assert uuids == [job["uuid"] for job in jobs[: len(uuids)]]
    assert len(uuids) > 1
    assert max(trips) < 12.5 * MB


def test_a_large_set_of_similar_payloads_is_read_up_to_the_budget(redis_server, open_driver, trips):
    queues, driver = RedisQueues(redis_server.client), open_driver(redis_server)
    for _ in range(300):
        queues.reserved(payload(filler="x" * 100_000))

    driver.count({DEFAULT: None})

    assert len(listed(driver.count({DEFAULT: None}).leases)) > 60
    assert max(trips) < 8.5 * MB


def test_large_leases_that_fall_due_together_are_counted_though_not_all_read(
    redis_server, open_driver, trips
):
    key, driver = RedisQueues(redis_server.client).key(suffix=":reserved"), open_driver(redis_server)
    for deadline, jobs in ((100, [payload() for _ in range(50)]), (101, [large() for _ in range(9)])):
        redis_server.client.zadd(key, {encode(job): deadline for job in jobs})
    driver.count({DEFAULT: None})

    [(_, listing)] = driver.check_leases(
        LeaseCheck(due_after=100, due_through=101, due=frozenset([DEFAULT]))
    ).listings

    assert len(listing.leases) + listing.unread == 9
    assert max(trips) < 12.5 * MB


def test_a_lease_check_of_many_queues_takes_few_trips_as_it_has_half_a_second(
    redis_server, open_driver, trips
):
    queues, driver = RedisQueues(redis_server.client), open_driver(redis_server)
    keys = [QueueKey(REDIS_PREFIX, f"tenant-{number}") for number in range(64)]
    for key in keys:
        redis_server.client.zadd(queues.key(key.name, ":reserved"), {encode(payload()): 101})
    driver.count(dict.fromkeys(keys))
    for key in keys:
        queues.reserved(queue=key.name)
    trips.clear()

    check = LeaseCheck(due_after=100, due_through=101, due=frozenset(keys), newest=dict.fromkeys(keys, 101))

    assert (len(listed(driver.check_leases(check))), len(trips)) == (128, 4)


def test_large_tails_come_few_at_a_time_and_not_at_each_poll(redis_server, open_driver, trips):
    queues, driver = RedisQueues(redis_server.client), open_driver(redis_server)
    keys = [QueueKey(REDIS_PREFIX, f"tenant-{number}") for number in range(20)]
    for key in keys:
        for job in (payload(), payload(), large()):
            queues.ready(job, queue=key.name)

    driver.count(dict.fromkeys(keys))
    assert max(trips) < 12.5 * MB
    for key in keys:
        redis_server.client.lpop(queues.key(key.name))
    trips.clear()

    assert [count.ready for count in driver.count(dict.fromkeys(keys)).queues.values()] == [2] * 20
    assert sum(trips) < MB


def test_leases_are_still_read_where_memory_usage_is_blocked(start_redis, open_driver):
    server = start_redis("--rename-command", "MEMORY", "", guarded=False)
    jobs = [RedisQueues(server.client).reserved() for _ in range(40)]
    driver = open_driver(server)

    for _ in range(2):
        assert sorted(listed(driver.count({DEFAULT: None}).leases)) == sorted(job["uuid"] for job in jobs)
    assert server.client.info("errorstats")["errorstat_ERR"] == {"count": 1}
