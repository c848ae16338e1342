"""A database that is left to sleep is still asked for pauses before a stall would page."""

import time

from laravel_queue_exporter.collectors.base import pacing
from laravel_queue_exporter.collectors.pauses import collector as pause_collector
from laravel_queue_exporter.collectors.queues import collector as queue_collector
from laravel_queue_exporter.daemon.monitor import Monitor
from laravel_queue_exporter.model.settings import FailedJobsTable, Settings
from laravel_queue_exporter.settings.addresses import parse_database_url
from tests.support.laravel.horizon import application
from tests.support.laravel.stored_queues import REDIS_PREFIX, RedisQueues
from tests.support.system.waiting import wait_for


def test_a_stalling_queue_has_the_guessed_cache_table_read(
    start_redis, sqlite_database, cleanup, monkeypatch
):
    monkeypatch.setattr(pacing, "_START_SECONDS", 0)
    monkeypatch.setattr(queue_collector, "_STALLING_SECONDS", 0)
    monkeypatch.setattr(pause_collector, "_STALL_RECHECK_SECONDS", 0.2)
    server = start_redis(guarded=False)
    table = FailedJobsTable(address=parse_database_url(sqlite_database.url), interval=3600)
    app = application(server, prefix=REDIS_PREFIX, failed_jobs=table)
    monitor = Monitor(Settings(applications=(app,), interval=0.5))
    monitor.start()
    cleanup.callback(monitor.stop)
    wait_for(lambda: monitor.current() and monitor.current().snapshot.watched_seconds > 2)

    pause = {
        "key": "shop_illuminate:queue:paused:redis:default",
        "value": "1",
        "expiration": int(time.time()) + 600,
    }
    sqlite_database.insert("cache", [pause])
    RedisQueues(server.client).ready()

    wait_for(lambda: [queue.paused for queue in monitor.current().snapshot.queues] == [True])
