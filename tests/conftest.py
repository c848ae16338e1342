"""Fixtures. Every server is real, private to the test run, and on loopback.

Each is guarded, so that the product has exactly what `grants` prints: see support/servers/least_privilege.py.
"""

import contextlib
import functools
import itertools

import pytest

from tests.support.laravel.app import LaravelApp
from tests.support.product.daemon import Daemon
from tests.support.servers.database import DIALECTS
from tests.support.servers.prometheus import PrometheusServer
from tests.support.servers.redis import RedisServer
from tests.support.servers.sql import SQL_SERVERS, create_sqlite_database
from tests.support.system.ports import ReservedPort


@pytest.fixture
def cleanup():
    """Ends what a test started, last first, so that clients go before their servers."""
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def new_folder(tmp_path):
    numbers = itertools.count(1)

    def create(name):
        folder = tmp_path / f"{name}-{next(numbers)}"
        folder.mkdir()
        return folder

    return create


@pytest.fixture
def closed_port(cleanup):
    """A loopback port that refuses connections."""
    return cleanup.enter_context(contextlib.closing(ReservedPort())).number


@pytest.fixture
def start_redis(cleanup):
    """`start_redis("--maxmemory", "1mb", password=..., tls=True)`."""
    return lambda *args, **options: cleanup.enter_context(RedisServer(*args, **{"guarded": True} | options))


@pytest.fixture
def redis_server(start_redis):
    return start_redis()


@pytest.fixture(scope="session")
def shared_sql_server():
    """One server for each dialect and test process, started on first use."""
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda dialect: stack.enter_context(SQL_SERVERS[dialect](guarded=True)))


@pytest.fixture
def create_database(cleanup, new_folder, shared_sql_server):
    """`create_database("pgsql")`: a new database with Laravel's tables.

    With `private=True` it has a `server` of its own, which the test may freeze, kill and restart.
    """

    def create(dialect, *, private=False):
        if dialect == "sqlite":
            database = create_sqlite_database(new_folder("sqlite"))
        elif private:
            database = cleanup.enter_context(SQL_SERVERS[dialect](guarded=True)).create_database()
        else:
            database = shared_sql_server(dialect).create_database()
            cleanup.callback(database.server.guard.check)
        cleanup.callback(database.close)
        return database

    return create


@pytest.fixture(params=DIALECTS)
def database(request, create_database):
    return create_database(request.param)


@pytest.fixture(params=list(SQL_SERVERS))
def private_database(request, create_database):
    return create_database(request.param, private=True)


@pytest.fixture
def sqlite_database(create_database):
    return create_database("sqlite")


@pytest.fixture
def create_app(cleanup, new_folder):
    """`create_app(redis=redis_server, database=database, retry_after=5)`."""
    return lambda **options: cleanup.enter_context(LaravelApp(new_folder("app"), **options))


@pytest.fixture
def start_daemon(cleanup, new_folder):
    """`start_daemon("--redis-url", url)` runs `serve`; `start_daemon(command="demo")` runs the demo."""
    return lambda *args, **options: cleanup.enter_context(Daemon(new_folder("daemon"), *args, **options))


@pytest.fixture
def start_prometheus(cleanup):
    """`start_prometheus(daemon.address)`."""
    return lambda *targets, **options: cleanup.enter_context(PrometheusServer(*targets, **options))
