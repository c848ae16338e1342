"""Pauses and maintenance mode are read from the stores that Laravel reads, with what `grants` allows."""

import contextlib
import time

import pytest

from laravel_queue_exporter.alerting.vocabulary import VOCABULARY
from laravel_queue_exporter.settings.flags import Given
from laravel_queue_exporter.settings.resolve import resolve
from tests.support.laravel.app_folders import make_app
from tests.support.laravel.stored_queues import RedisQueues
from tests.support.product.cli import grant
from tests.support.product.collectors import open_collectors

DOWN, PAUSED = "illuminate:foundation:down", "illuminate:queue:paused:redis:default"
CACHE_CONFIG = """<?php return ['default' => env('CACHE_STORE'), 'prefix' => 'c_', 'stores' => [
    'redis' => ['driver' => 'redis', 'connection' => 'cache'],
    'database' => ['driver' => 'database', 'table' => 'cache'],
    'array' => ['driver' => 'array'],
    'table_first' => ['driver' => 'failover', 'stores' => ['database', 'redis', 'array']],
]];"""


@pytest.fixture
def table(create_database):
    return create_database("pgsql")


@pytest.fixture
def watch(redis_server, table, new_folder, cleanup):
    """Returns a function that polls, and gives the cause of the default queue's pause."""

    def start(**env):
        env |= {"QUEUE_CONNECTION": "redis", "REDIS_PREFIX": "shop_", "DB_CONNECTION": "pgsql"}
        env |= {"REDIS_HOST": "127.0.0.1", "DB_HOST": "127.0.0.1"}
        app = make_app(new_folder("app"), env=env, files={"config/cache.php": CACHE_CONFIG})
        flags = {"app": str(app), "redis_url": redis_server.url, "database_url": table.url}
        grant("--app", app, "--redis-url", redis_server.url, "--database-url", table.url)
        settings = resolve({name: Given(value, name) for name, value in flags.items()}, {}, VOCABULARY)
        collectors = cleanup.enter_context(contextlib.closing(open_collectors(settings)))
        RedisQueues(redis_server.client, prefix="shop_").ready()

        def cause():
            for runner in collectors.runners() * 2:
                runner.run_once()
            [queue] = (queue for report in collectors.reports() for queue in report.queues)
            return queue.pause_cause

        return cause

    return start


def put(table, key):
    table.insert("cache", [{"key": f"c_{key}", "value": "b:1;", "expiration": int(time.time()) + 600}])


@pytest.mark.parametrize("store", ["database", "table_first"])
def test_maintenance_mode_is_read_from_its_own_store_alone(watch, redis_server, table, store):
    cause = watch(CACHE_STORE="redis", APP_MAINTENANCE_DRIVER="cache", APP_MAINTENANCE_STORE=store)
    redis_server.connect(1).set(f"shop_c_{DOWN}", 1)
    put(table, PAUSED)
    assert cause() is None

    put(table, DOWN)
    assert cause() == "maintenance"


def test_maintenance_mode_is_read_where_the_default_store_cannot_be(watch, redis_server):
    cause = watch(CACHE_STORE="array", APP_MAINTENANCE_DRIVER="cache", APP_MAINTENANCE_STORE="redis")
    redis_server.connect(1).set(f"shop_c_{DOWN}", 1)

    assert cause() == "maintenance"


def test_a_failover_store_is_read_from_the_first_of_its_stores_that_answers(watch, redis_server, table):
    cause = watch(CACHE_STORE="table_first")
    redis_server.connect(1).set(f"shop_c_{PAUSED}", 1)
    assert cause() is None

    table.execute("ALTER TABLE cache RENAME TO away")
    assert cause() == "queue:pause"

    table.execute("ALTER TABLE away RENAME TO cache")
    assert cause() is None
    put(table, PAUSED)
    assert cause() == "queue:pause"
