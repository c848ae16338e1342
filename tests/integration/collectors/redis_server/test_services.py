"""Services that speak Redis's protocol, but leave fields out of INFO."""

import json
import re

import pytest

from tests.support.laravel.stored_queues import RedisQueues
from tests.support.product.cli import run_cli
from tests.support.product.fresh_scrape import fresh_scrape
from tests.support.servers.info_proxy import info_proxy

FIGURES = {
    "redis_recent_data_loss": "data loss",
    "redis_recent_evictions": "evictions",
    "redis_eviction_unsafe": "eviction policy",
    "redis_persistence_unsafe": "persistence",
    "redis_memory_used_ratio": "memory use",
    "redis_refusing_writes": "refused writes",
}


def without(*fields):
    return lambda text: re.sub(rf"(?m)^({'|'.join(fields)}):.*\n", "", text)


def dragonfly(text):
    return without("run_id", r"aof_\w+")(text).replace("policy:noeviction", "policy:eviction")


def upstash(text):
    """It has no section of command counts, and gives its memory use as 0."""
    return re.sub(r"(?m)^used_memory:\d+", "used_memory:0", without(r"cmdstat_\S+?", r"aof_\w+")(text))


def other_sections_for_commandstats(text):
    return "# Server\r\nredis_version:7.0.0\r\n" if text.startswith("# Commandstats") else text


@pytest.fixture
def watch(cleanup, start_redis, start_daemon):
    def start(rewrite):
        server = start_redis("--maxmemory", "100mb")
        RedisQueues(server.client).ready()
        address = cleanup.enter_context(info_proxy(server, rewrite))
        daemon = start_daemon("--redis-url", server.url.replace(server.address, address), "--interval", 0.5)
        daemon.wait_for_value("redis_info", 1)
        status = json.loads(run_cli("status", "--url", daemon.url, "--format", "json").stdout)
        return fresh_scrape(daemon, polls=1), status

    return start


@pytest.mark.parametrize(
    ("rewrite", "unknown"),
    [
        (dragonfly, {"data loss", "persistence"}),
        (upstash, {"data loss", "persistence", "memory use", "refused writes"}),
        (other_sections_for_commandstats, {"data loss"}),
        (without("evicted_keys", "maxmemory"), set(FIGURES.values()) - {"persistence"}),
    ],
    ids=["Dragonfly", "Upstash", "no commandstats", "no limit or evictions"],
)
def test_a_figure_that_lacks_its_fields_is_absent_and_listed(watch, rewrite, unknown):
    metrics, status = watch(rewrite)

    listed = " ".join(each["what"] for each in status["unseen"] if "INFO" in each["why"]).lower()
    assert {words for name, words in FIGURES.items() if not metrics.find(name)} == unknown
    assert {words for words in FIGURES.values() if words in listed} == unknown
    assert metrics.value("backlog_jobs") == 1
    if rewrite is dragonfly:
        [problem] = status["problems"]
        assert (problem["name"], problem["severity"]) == ("LaravelQueueRedisEvictionUnsafe", "warning")
        assert "--cache_mode" in problem["fix"]
