"""A store is read again within two polls of its return. The test runs the polls, so it can count them."""

import math
import time
from types import SimpleNamespace

import pytest

from laravel_queue_exporter.alerting.vocabulary import VOCABULARY
from laravel_queue_exporter.clients import outage
from laravel_queue_exporter.collectors.base.plan import Stage
from laravel_queue_exporter.settings.flags import Given
from laravel_queue_exporter.settings.resolve import resolve
from tests.support.laravel.stored_queues import REDIS_PREFIX, DatabaseQueues, RedisQueues
from tests.support.product.cli import grant
from tests.support.product.collectors import open_collectors
from tests.support.servers.faults import dropped, killed, locked_by_a_migration

INTERVAL = 5


class Polled:
    """The collector of one store's queues, with no scheduler."""

    def __init__(self, **options):
        options |= {"retry_after": "90", "interval": str(INTERVAL)}
        flags = {name: f"--{name.replace('_', '-')}" for name in options}
        grant(*(word for name, value in options.items() for word in (flags[name], value)))
        settings = resolve({name: Given(options[name], flags[name]) for name in options}, {}, VOCABULARY)
        self.collectors = open_collectors(settings)
        (self.runner,) = self.collectors.runners(Stage.QUEUES)

    def poll(self):
        """Runs each step once. Returns the delays that they ask for, except those that wait to be woken."""
        return [
            delay for step in self.runner.collector.steps() if (delay := self.runner.run(step)) < math.inf
        ]

    @property
    def up(self):
        return all(source.up for source in self.runner.report().sources)


@pytest.mark.parametrize(
    "fault",
    ["redis killed", "redis frozen", "pgsql killed", "mysql locked", "mysql dropped", "pgsql dropped"],
)
def test_a_source_is_back_within_two_polls(fault, cleanup, start_redis, create_database, monkeypatch):
    store, kind = fault.split()
    if store == "redis":
        server = start_redis()
        queues, polled = RedisQueues(server.client), Polled(redis_url=server.url, redis_prefix=REDIS_PREFIX)
    else:
        database = create_database(store, private=kind == "killed")
        server, queues, polled = database.server, DatabaseQueues(database), Polled(database_url=database.url)
    cleanup.callback(polled.collectors.close)
    faults = {
        "killed": lambda: killed(server),
        "frozen": server.frozen,
        "locked": lambda: locked_by_a_migration(database),
        "dropped": lambda: dropped(database),
    }
    queues.reserved()
    polled.poll()
    assert polled.up

    with faults[kind]():
        # Only the first failure is tried again sooner. A read that has to time out is not waited for twice.
        for _ in range(1 if kind in {"frozen", "locked"} else 5):
            assert 0 < min(polled.poll()) <= INTERVAL
            assert not polled.up
    queues.ready()
    polled.poll()
    # Polls are an interval apart. For a part of that time, the reads of a server that was down fail at once.
    monkeypatch.setattr(outage, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + INTERVAL))
    polled.poll()

    assert polled.up
    assert [queue.ready for queue in polled.runner.report().queues] == [1]
