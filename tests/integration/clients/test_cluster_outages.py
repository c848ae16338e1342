"""A cluster in which one primary fails and has no replica to take over."""

import contextlib
import json
import math

import pytest

from laravel_queue_exporter.collectors.queues.drivers.redis.driver import RedisQueues
from laravel_queue_exporter.collectors.redis_server.readers import RedisServers
from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.readings import LeaseCheck, QueueKey
from laravel_queue_exporter.settings.addresses import parse_redis_url
from tests.support.laravel.stored_queues import REDIS_PREFIX
from tests.support.product.cli import grant, run_cli
from tests.support.product.fresh_scrape import fresh_scrape
from tests.support.system.waiting import wait_for

DEFAULT = QueueKey(REDIS_PREFIX, "default")


@pytest.fixture
def idle(cluster):
    """The first seed, which has the first slots too."""
    assert cluster.holder("{default}") is not cluster.primaries[0]
    return cluster.primaries[0]


@pytest.fixture
def open_store(cleanup):
    def open_store(url):
        grant("--redis-url", url)
        return cleanup.enter_context(contextlib.closing(RedisQueues(parse_redis_url(url), [REDIS_PREFIX])))

    return open_store


def queue_on(cluster, node):
    return next(name for name in (f"{{q{n}}}" for n in range(100)) if cluster.holder(name) is node)


def skipped_primaries(status):
    return [unseen["what"].split()[-1] for unseen in status["unseen"] if "on the primary" in unseen["what"]]


@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_only_a_primary_with_a_watched_queue_takes_the_source_down(fault, cluster, idle, watch):
    cluster.configure("cluster-require-full-coverage", "no")
    other = next(node for node in cluster.primaries if node not in {idle, cluster.holder("{default}")})
    cluster.queues("{default}").ready(queue="{default}")
    daemon = watch(cluster.url, "--redis-prefix", REDIS_PREFIX)
    fresh_scrape(daemon)

    getattr(idle, fault)()

    daemon.wait_for(lambda: skipped_primaries(daemon.status()) == [idle.address])
    new = queue_on(cluster, other)
    cluster.queues(new).ready(queue=new)
    overrun = cluster.queues("{default}", retry_after=3).reserved(queue="{default}")
    daemon.wait_for_value("backlog_jobs", 1, queue=new.strip("{}"))
    assert daemon.wait_for(daemon.logged_breaches) == [(overrun["uuid"], 1)]
    assert "cannot be read" not in daemon.log

    getattr(other, fault)()

    def sources_naming_it():
        return [s for s in daemon.status()["sources"] if f"node {other.address}: " in (s["error"] or "")]

    [source] = daemon.wait_for(sources_naming_it)
    assert (source["source"], source["server"], source["up"]) == ("queues", idle.address, False)


def test_a_scan_that_skipped_a_primary_proves_no_absence_and_a_later_scan_finds_its_queues(
    cluster, idle, open_store, cleanup
):
    hidden = queue_on(cluster, idle)
    cluster.queues(hidden).ready(queue=hidden)
    cluster.queues("{default}", prefix="other_").ready(queue="{default}")
    store = open_store(cluster.url)
    servers = cleanup.enter_context(contextlib.closing(RedisServers(parse_redis_url(cluster.url))))

    with idle.frozen():
        results = [store.discover() for _ in range(6)]
        errors = [str(each) for each in servers.read().values() if isinstance(each, SourceError)]

    assert errors == [f"node {idle.address}: no answer within 1.5s"]
    assert {queue.prefix for each in results for queue in each.queues} == {"other_"}
    assert results[-1].complete
    assert [(each.what.split()[-1], each.why) for each in results[-1].unseen] == [
        (idle.address, "no answer within 1s")
    ]
    assert not any(each.unused_prefixes or each.absent_at or each.scan_ended for each in results)
    wait_for(lambda: QueueKey(REDIS_PREFIX, hidden.strip("{}")) in store.discover().queues)
    wait_for(lambda: not store.discover().unseen)


def test_lease_checks_leave_an_idle_primary_alone_and_it_is_named_if_it_stops_the_cluster(
    cluster, idle, open_store
):
    def calls():
        return {n: stat["calls"] for n, stat in idle.client.info("commandstats").items() if "info" not in n}

    def error():
        store.discover()
        try:
            store.count({DEFAULT: None})
        except SourceError as failure:
            return str(failure)
        return ""

    cluster.queues("{default}").reserved(queue="{default}")
    store = open_store(idle.url)
    assert not error()
    before = calls()

    [(_, listing)] = store.check_leases(LeaseCheck(newest={DEFAULT: -math.inf})).listings
    store.check_leases(LeaseCheck())
    store.count({DEFAULT: None})

    assert (len(listing.leases), calls()) == (1, before)

    idle.kill()
    single_run = json.loads(run_cli("status", "--redis-url", cluster.url, "--format", "json").stdout)
    assert ([queue["queue"] for queue in single_run["queues"]], skipped_primaries(single_run)) == (
        ["default"],
        [idle.address],
    )

    cluster.configure("cluster-node-timeout", 500)
    wait_for(lambda: f"The cluster is down (node {idle.address}: " in error())
