"""Fixtures for servers as they are run in production."""

import contextlib
import time

import pytest

from laravel_queue_exporter.clients.redis.client import RedisClient
from laravel_queue_exporter.settings.addresses import parse_redis_url
from tests.support.product.cli import grant
from tests.support.servers.redis_topologies import RedisCluster, SentinelSet


@pytest.fixture
def sentinels(cleanup):
    return cleanup.enter_context(SentinelSet()).start()


@pytest.fixture
def cluster(cleanup):
    return cleanup.enter_context(RedisCluster()).start()


@pytest.fixture
def open_client(cleanup):
    def open_client(url):
        grant("--redis-url", url)
        return cleanup.enter_context(contextlib.closing(RedisClient(parse_redis_url(url))))

    return open_client


@pytest.fixture
def watch(start_daemon):
    return lambda url, *args, **options: start_daemon("--redis-url", url, "--interval", 0.5, *args, **options)


@pytest.fixture
def closing(cleanup):
    return lambda thing: cleanup.enter_context(contextlib.closing(thing))


@pytest.fixture
def skip_ahead(monkeypatch):
    """Gives a function that moves the monotonic clock on by some seconds. The clock keeps running."""
    real, skipped = time.monotonic, []
    monkeypatch.setattr(time, "monotonic", lambda: real() + sum(skipped))
    return skipped.append
