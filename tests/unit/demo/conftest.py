"""The demo's stores, on a clock that the test moves."""

import contextlib
from types import SimpleNamespace

import pytest

from laravel_queue_exporter.demo.database import Database
from laravel_queue_exporter.demo.redis_store import RedisStore
from laravel_queue_exporter.demo.sqlite_store import SqliteStore

RETRY_AFTER = 5  # As in the captured timelines.


@pytest.fixture
def clock():
    return SimpleNamespace(now=1_798_873_200.5)


@pytest.fixture
def demo_database(tmp_path):
    with contextlib.closing(Database(tmp_path / "database.sqlite")) as database:
        yield database


@pytest.fixture
def select(demo_database):
    def rows(query):
        with demo_database.transaction() as sql:
            return sql.execute(query).fetchall()

    return rows


@pytest.fixture
def sqlite_store(demo_database, clock):
    return SqliteStore(demo_database, RETRY_AFTER, lambda: clock.now)


@pytest.fixture
def redis_store(redis_server, clock):
    return RedisStore(redis_server.client, "laravel-database-", RETRY_AFTER, lambda: clock.now)


@pytest.fixture(params=["sqlite", "redis"])
def driver(request):
    return request.param


@pytest.fixture
def store(request, driver):
    return request.getfixturevalue(f"{driver}_store")
