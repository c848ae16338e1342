"""One app's Horizon on a real Redis, and a monitor that is polled by hand."""

import contextlib

import pytest

from tests.support.laravel.horizon import Horizon, Watch, application


@pytest.fixture
def horizon(redis_server):
    return Horizon(redis_server.client)


@pytest.fixture
def start_watch(cleanup):
    return lambda *apps, **options: cleanup.enter_context(contextlib.closing(Watch(*apps, **options)))


@pytest.fixture
def watch(start_watch, redis_server):
    return start_watch(application(redis_server))
