"""The SCAN loop that every reader uses."""

import contextlib

import pytest

from laravel_queue_exporter.clients.redis.scan import Scan
from laravel_queue_exporter.model.errors import SourceError

KEYS = {f"key:{number}" for number in range(3500)}


@pytest.fixture
def scan(redis_server, open_client):
    redis_server.client.mset(dict.fromkeys(KEYS, 1))
    return Scan(open_client(redis_server.url))


def test_a_scan_stops_at_each_limit_and_goes_on_from_there(scan):
    calls = [list(scan.advance("key:*", **limit)) for limit in ({"max_steps": 2}, {"max_seconds": 0}, {})]

    assert [[step.is_last for step in steps] for steps in calls] == [[False, False], [False], [True]]
    assert {name for steps in calls for step in steps for name in step.names} == KEYS
    assert (scan.at_start, scan.steps, scan.last_steps) == (True, 0, 4)


def test_a_step_that_the_reader_fails_on_is_repeated(scan):
    with contextlib.suppress(SourceError):
        for _ in scan.advance():
            raise SourceError("the connection was lost")

    assert {name for step in scan.advance() for name in step.names} == KEYS


def test_a_key_of_another_type_counts_as_an_empty_set(redis_server, open_client):
    redis_server.client.set("shop_horizon:measured_jobs", 1)
    scan = Scan(open_client(redis_server.url), set_key="shop_horizon:measured_jobs")

    assert list(scan.advance()) == [([], True)]
