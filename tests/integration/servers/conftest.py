"""Fixtures for servers as they are run in production."""

import contextlib

import pytest

from laravel_queue_exporter.backends.redis_link import RedisLink
from laravel_queue_exporter.settings.addresses import parse_redis_url
from tests.support.cli import grant
from tests.support.redis_topologies import RedisCluster, SentinelSet


@pytest.fixture
def sentinels(cleanup):
    return cleanup.enter_context(SentinelSet()).start()


@pytest.fixture
def cluster(cleanup):
    return cleanup.enter_context(RedisCluster()).start()


@pytest.fixture
def open_link(cleanup):
    def open_link(url):
        grant("--redis-url", url)
        return cleanup.enter_context(contextlib.closing(RedisLink(parse_redis_url(url))))

    return open_link


@pytest.fixture
def watch(start_daemon):
    return lambda url, *args, **options: start_daemon("--redis-url", url, "--interval", 0.5, *args, **options)
