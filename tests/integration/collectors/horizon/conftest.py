"""One app's Horizon on a real Redis, and a monitor that is polled by hand."""

import contextlib

import pytest

from tests.support.laravel.horizon import Horizon, PolledMonitor, application


@pytest.fixture
def horizon(redis_server):
    return Horizon(redis_server.client)


@pytest.fixture
def start_monitor(cleanup):
    return lambda *apps, **options: cleanup.enter_context(contextlib.closing(PolledMonitor(*apps, **options)))


@pytest.fixture
def monitor(start_monitor, redis_server):
    return start_monitor(application(redis_server))
