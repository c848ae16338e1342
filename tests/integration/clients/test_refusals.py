"""Each reader waits after Redis has refused a command, and works again once the ACL is fixed."""

import contextlib
import time

import pytest

from laravel_queue_exporter.clients.redis.client import RedisClient
from laravel_queue_exporter.collectors.horizon.readers.meters import HorizonMeters
from laravel_queue_exporter.collectors.horizon.readers.prefixes import HorizonSearch
from laravel_queue_exporter.collectors.locks.readers.redis import RedisLocks
from laravel_queue_exporter.collectors.pauses.readers.redis import RedisCacheKeys
from laravel_queue_exporter.collectors.queues.drivers.redis.driver import RedisQueues as RedisDriver
from laravel_queue_exporter.collectors.redis_server.readers import RedisServers
from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.readings import Pace, QueueKey
from laravel_queue_exporter.settings.addresses import parse_redis_url
from tests.support.laravel.stored_queues import REDIS_PREFIX, RedisQueues

DEFAULT = QueueKey(REDIS_PREFIX, "default")
PAUSE = "shop_illuminate:queue:paused:redis:default"
LOCK = "shop_laravel_unique_job:App\\Jobs\\Import:1"
NO_KEYS = "resetkeys"


class User:
    """An ACL user of one server, who may do everything until a test says otherwise."""

    def __init__(self, server):
        self._client = server.client
        self.address = parse_redis_url(f"redis://limited:limited-password@{server.address}")
        self.allow_all()

    def restrict(self, rule):
        self._client.execute_command("ACL SETUSER limited", rule)

    def allow_all(self):
        self._client.execute_command("ACL SETUSER limited on >limited-password resetkeys allkeys +@all")

    @property
    def refusals(self):
        return sum(entry["count"] for entry in self._client.acl_log(128))


@pytest.fixture
def server(start_redis):
    return start_redis(guarded=False)


@pytest.fixture
def user(server):
    return User(server)


@pytest.fixture
def advance(monkeypatch):
    """Stops the monotonic clock, and gives a function that moves it on by some seconds."""
    now = float(round(time.monotonic()))

    def advance(seconds):
        nonlocal now
        now += seconds

    monkeypatch.setattr(time, "monotonic", lambda: now)
    return advance


@pytest.fixture
def closing(cleanup):
    return lambda reader: cleanup.enter_context(contextlib.closing(reader))


@pytest.fixture
def recovery(user, advance):
    """Reads under a restriction and after it is lifted. Returns the two results."""

    def recovery(rule, read):
        user.restrict(rule)
        refused = read()
        for delay in (60, 120):
            refusals = user.refusals
            advance(delay - 1)
            assert (read(), user.refusals) == (refused, refusals)
            advance(1)
            assert read() == refused
            assert user.refusals > refusals
        user.allow_all()
        advance(240)
        return refused, read()

    return recovery


def result_or_error(read):
    try:
        return read()
    except SourceError as error:
        return str(error)


def test_scan_for_queues(server, user, closing, recovery):
    RedisQueues(server.client).ready()
    driver = closing(RedisDriver(user.address, []))

    def discover():
        result = driver.discover()
        return result.queues, [each.why.partition(" (")[0] for each in result.unseen]

    assert recovery("-scan", discover) == ((set(), ["SCAN was refused"]), ({DEFAULT}, []))


def test_the_scan_for_queues_is_due_when_the_delay_ends(user, closing, advance):
    driver, pace = closing(RedisDriver(user.address, [])), Pace(interval=5, shortest_lease=90)
    user.restrict("-scan")

    for delay in (60, 120, 240, 300, 300):
        driver.discover()
        assert driver.discovery_period(pace) == delay
        advance(delay)


@pytest.mark.parametrize("rule", [NO_KEYS, "-lrange"])
def test_a_key_that_may_be_a_queue(server, user, closing, recovery, rule):
    server.client.rpush(RedisQueues(server.client).key(), '{"job": "App\\\\Jobs\\\\Import"}')
    driver = closing(RedisDriver(user.address, []))

    assert recovery(rule, lambda: driver.discover().queues) == (set(), {DEFAULT})


def test_memory_usage(server, user, closing, recovery):
    queues, driver = RedisQueues(server.client), closing(RedisDriver(user.address, [REDIS_PREFIX]))

    def measurements():
        queues.reserved()
        count = driver.count({DEFAULT: None})
        [(_, listing)] = count.leases.listings
        assert len(listing.leases) == count.queues[DEFAULT].reserved
        return server.client.info("commandstats").get("cmdstat_memory|usage", {"calls": 0})["calls"]

    assert recovery("-memory", measurements) == (0, 1)


def test_lpos(server, user, closing, recovery):
    queues, driver = RedisQueues(server.client), closing(RedisDriver(user.address, [REDIS_PREFIX]))
    for _ in range(10):
        queues.ready()
    driver.count({DEFAULT: None})

    def jobs_taken():
        server.client.lpop(queues.key())
        return driver.count({DEFAULT: None}).queues[DEFAULT].started

    assert recovery("-lpos", jobs_taken) == (None, 1)


@pytest.mark.parametrize("rule", ["-scan", "-exists", NO_KEYS])
def test_pauses(server, user, closing, recovery, rule):
    server.client.set(PAUSE, 1)
    reader = closing(RedisCacheKeys(user.address, scans=True))

    assert recovery(rule, lambda: reader.read([], fast=False)) == (set(), {PAUSE})


def lock_keys(reader):
    return result_or_error(lambda: [lock.key for lock in reader.read().locks])


def test_scan_for_locks(server, user, closing, recovery):
    server.client.set(LOCK, "owner")
    reader = closing(RedisLocks(user.address, scans=True))

    error, keys = recovery("-scan", lambda: lock_keys(reader))

    assert "no permissions to run the 'scan' command" in error
    assert keys == [LOCK]


def test_the_key_of_a_lock(server, user, closing, recovery):
    server.client.set(LOCK, "owner")
    reader = closing(RedisLocks(user.address, scans=True))

    assert recovery(NO_KEYS, lambda: lock_keys(reader)) == ([], [LOCK])


def test_a_command_that_the_locks_cannot_do_without_is_sent_at_each_poll(server, user, closing):
    server.client.set(LOCK, "owner")
    reader = closing(RedisLocks(user.address, scans=True))
    user.restrict("-pttl")
    assert lock_keys(reader) == "this user may not run PTTL"

    user.allow_all()

    assert lock_keys(reader) == [LOCK]


def test_config(user, closing, recovery):
    reader = closing(RedisServers(user.address))

    def appendfsync():
        [reading] = reader.read().values()
        return reading.info.appendfsync

    assert recovery("-config", appendfsync) == (None, "everysec")


def test_a_cluster_is_asked_for_config_on_one_refusing_node_at_a_time(cluster, closing, advance):
    allowed, *refusing = (User(node) for node in sorted(cluster.nodes, key=lambda node: node.address))
    for each in refusing:
        each.restrict("-config")
    reader = closing(RedisServers(allowed.address))

    def read_after(seconds):
        advance(seconds)
        settings = [reading.info.appendfsync for reading in reader.read().values()]
        return settings, [each.refusals for each in refusing]

    for seconds, refusals in ((0, 1), (60, 2), (60, 2), (60, 3)):
        assert read_after(seconds) == (["everysec", None, None], [refusals, 0])
    for each in refusing:
        each.allow_all()
    assert read_after(240) == (["everysec"] * 3, [3, 0])


def test_info(user, closing, recovery):
    reader = closing(RedisServers(user.address))

    error, servers = recovery("-info", lambda: result_or_error(lambda: list(reader.read())))

    assert "no permissions to run the 'info' command" in error
    assert servers == [user.address.server]


@pytest.fixture
def horizon_search(server, user, closing):
    server.client.zadd("hz:masters", {"web-1": 1})
    server.client.mset({"hz:master:web-1": 1, "hz:job-uuid": 1})
    return HorizonSearch(closing(RedisClient(user.address)))


def test_scan_for_horizon(horizon_search, recovery):
    def candidates():
        horizon_search.scan(1)
        return horizon_search.candidates

    assert recovery("-scan", candidates) == (set(), {"hz:"})


@pytest.mark.parametrize("rule", ["-zrevrange", NO_KEYS])
def test_a_horizon_prefix(horizon_search, recovery, rule):
    horizon_search.offer(["hz:masters"])

    def read():
        return horizon_search.heartbeat_ages(["hz:"]), horizon_search.found_forbidden

    assert recovery(rule, read) == (({}, True), ({"hz:": 0}, False))


def test_exists_for_a_horizon_master(horizon_search, recovery):
    assert recovery("-exists", lambda: horizon_search.heartbeat_ages(["hz:"])["hz:"] == 0) == (False, True)


def test_exists_for_a_horizon_job(horizon_search, recovery):
    assert recovery("-exists", lambda: horizon_search.prefix_with_jobs(["job-uuid"], ["hz:"])) == (
        None,
        "hz:",
    )


def test_sscan_for_horizon_meters(server, user, closing, recovery):
    server.client.sadd("hz:measured_queues", "queue:mail")
    meters = HorizonMeters(closing(RedisClient(user.address)), "hz:", "queue")

    error, names = recovery("-sscan", lambda: result_or_error(lambda: list(meters.read(time.time()))))

    assert "no permissions to run the 'sscan' command" in error
    assert names == [b"mail"]


def test_a_server_without_hello_is_asked_again_after_the_delay(start_redis, closing, advance):
    server = start_redis("--rename-command", "HELLO", "", guarded=False)
    client = closing(RedisClient(parse_redis_url(server.url)))

    for seconds, errors in ((0, 1), (59, 1), (1, 2)):
        advance(seconds)
        client.now()
        assert server.client.info("errorstats") == {"errorstat_ERR": {"count": errors}}


def test_the_keys_of_other_apps_are_refused_about_once_a_minute_in_all(server, user, closing, advance):
    server.client.mset({f"app{number}_illuminate:queue:restart": 1 for number in range(20)})
    reader = closing(RedisCacheKeys(user.address, scans=True))
    user.restrict(NO_KEYS)

    def refusals_in_an_hour():
        server.client.acl_log_reset()
        for _ in range(60):
            advance(60)
            reader.read([], fast=False)
        return user.refusals

    refusals_in_an_hour()

    assert refusals_in_an_hour() == 60


def test_config_is_withheld_on_purpose_so_it_ends_up_being_asked_for_once_an_hour(user, closing, advance):
    reader = closing(RedisServers(user.address))
    user.restrict("-config")
    asked_at = []
    for minute in range(200):
        before = user.refusals
        reader.read()
        asked_at += [minute] * (user.refusals - before)
        advance(60)

    assert asked_at == [0, 1, 3, 7, 15, 31, 63, 123, 183]
