"""What an idle Redis store costs, and that it still shows the first sign of work."""

import contextlib
import math
from unittest.mock import patch

import pytest

from laravel_queue_exporter.clients.redis.client import RedisClient
from laravel_queue_exporter.collectors.queues.drivers.redis.driver import RedisQueues as RedisDriver
from laravel_queue_exporter.model.readings import Pace, QueueKey
from laravel_queue_exporter.settings.addresses import parse_redis_url
from tests.support.laravel.stored_queues import REDIS_PREFIX, RedisQueues
from tests.support.product.cli import grant

QUEUES = dict.fromkeys(QueueKey(REDIS_PREFIX, name) for name in ("default", "mail", "parked"))


@pytest.fixture
def driver(redis_server, cleanup):
    grant("--redis-url", redis_server.url)
    return cleanup.enter_context(
        contextlib.closing(RedisDriver(parse_redis_url(redis_server.url), [REDIS_PREFIX]))
    )


@pytest.fixture
def commands_of(redis_server):
    def calls():
        stats = redis_server.client.info("commandstats")
        return {name.removeprefix("cmdstat_"): each["calls"] for name, each in stats.items()}

    def measure(action):
        before = calls()
        action()
        sent = {name: count - before.get(name, 0) for name, count in calls().items()}
        return {name: count for name, count in sent.items() if count and name not in {"info", "hello"}}

    return measure


def test_a_count_of_quiet_queues_asks_only_whether_their_keys_exist(driver, redis_server, commands_of):
    driver.count(QUEUES)
    assert commands_of(lambda: driver.count(QUEUES)) == {"time": 1, "exists": 1}

    RedisQueues(redis_server.client).delayed(queue="parked")
    driver.count(QUEUES)
    assert commands_of(lambda: driver.count(QUEUES)) == {"time": 1, "exists": 1, "zcard": 1, "zcount": 1}


@pytest.mark.parametrize("queue", ["mail", "parked"])
@pytest.mark.parametrize(
    ("state", "options", "expected"),
    [
        ("ready", {}, (1, 0, 0)),
        ("reserved", {}, (0, 0, 1)),
        ("delayed", {}, (0, 1, 0)),
        ("delayed", {"due_in": -1}, (1, 0, 0)),
    ],
)
def test_the_next_count_shows_any_new_job(driver, redis_server, queue, state, options, expected):
    queues = RedisQueues(redis_server.client)
    queues.delayed(queue="parked")
    for _ in range(2):
        driver.count(QUEUES)

    getattr(queues, state)(queue=queue, **options)

    count = driver.count(QUEUES).queues[QueueKey(REDIS_PREFIX, queue)]
    assert (count.ready, count.delayed - (queue == "parked"), count.reserved) == expected


def test_an_idle_keyspace_is_scanned_within_half_a_lease_and_no_faster(driver, redis_server, commands_of):
    redis_server.client.mset({f"session:{number}": 1 for number in range(20_000)})
    while not driver.discover().complete:
        pass

    def steps_in_ten_seconds(*, idle):
        driver.discovery_period(Pace(interval=5, shortest_lease=80, least_period=10 * idle, idle=idle))
        return commands_of(driver.discover)["scan"] * (1 if idle else 10)

    assert (steps_in_ten_seconds(idle=False), steps_in_ten_seconds(idle=True)) == (40, 5)


@pytest.mark.parametrize(("quick_seconds", "clock_reads"), [(math.inf, 1), (0, 2)])
def test_a_count_of_leases_reads_the_clock_again_only_after_a_slow_answer(
    driver, redis_server, commands_of, monkeypatch, quick_seconds, clock_reads
):
    monkeypatch.setattr(f"{RedisDriver.__module__}._QUICK_TRIP_SECONDS", quick_seconds)
    RedisQueues(redis_server.client).reserved()
    counts = []

    assert commands_of(lambda: counts.append(driver.count(QUEUES)))["time"] == clock_reads
    assert counts[0].leases.started < counts[0].leases.ended


def test_one_command_shows_that_busy_queues_still_have_no_delayed_jobs(driver, redis_server, commands_of):
    queues = RedisQueues(redis_server.client)
    queues.ready()
    driver.count(QUEUES)
    sent = commands_of(lambda: driver.count(QUEUES))
    assert (sent["exists"], sent["zcard"], sent["zcount"]) == (1, len(QUEUES), len(QUEUES))

    queues.delayed(queue="mail")
    queues.delayed(queue="mail", due_in=-1)
    count = driver.count(QUEUES).queues[QueueKey(REDIS_PREFIX, "mail")]
    assert (count.ready, count.delayed) == (1, 1)


def test_busy_queues_are_counted_without_exists_where_it_is_refused(start_redis, cleanup):
    server = start_redis(guarded=False)
    url = parse_redis_url(f"redis://{server.address}")
    driver = cleanup.enter_context(contextlib.closing(RedisDriver(url, [REDIS_PREFIX])))
    queues = RedisQueues(server.client)
    queues.ready()
    server.client.execute_command("ACL", "SETUSER", "default", "-exists")
    for _ in range(3):
        driver.count(QUEUES)
    queues.delayed(queue="mail")

    assert driver.count(QUEUES).queues[QueueKey(REDIS_PREFIX, "mail")].delayed == 1
    assert server.client.info("commandstats")["cmdstat_exists"]["rejected_calls"] == 1


def test_a_lease_that_ended_is_not_listed_again_behind_one_with_a_later_deadline(driver, redis_server):
    jobs = RedisQueues(redis_server.client)
    far, ended = RedisQueues(redis_server.client, retry_after=3600).reserved(), jobs.reserved(age=100)
    for _ in range(3):
        driver.count(QUEUES)

    jobs.delete(ended)
    new = jobs.reserved()

    listings = driver.count(QUEUES).leases.listings
    assert [lease.job.uuid for _, each in listings for lease in each.leases] == [new["uuid"], far["uuid"]]


def test_a_job_that_ends_between_the_count_and_the_listing_hides_no_later_lease(driver, redis_server):
    jobs, fetch = RedisQueues(redis_server.client), RedisClient.fetch
    old = jobs.reserved(age=30)
    driver.count(QUEUES)
    quick = [jobs.reserved()]

    def end_it_first(client, *arguments, **options):
        while quick:
            jobs.delete(quick.pop())
        return fetch(client, *arguments, **options)

    with patch.object(RedisClient, "fetch", end_it_first):
        driver.count(QUEUES)
    new = jobs.reserved()

    listings = driver.count(QUEUES).leases.listings
    assert [lease.job.uuid for _, each in listings for lease in each.leases] == [old["uuid"], new["uuid"]]
