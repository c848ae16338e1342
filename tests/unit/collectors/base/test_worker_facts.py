"""Which pauses and workers are a queue's own."""

import pytest

from laravel_queue_exporter.collectors.base.ownership import Owner
from laravel_queue_exporter.collectors.base.worker_facts import workers_of
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.settings import Connection
from laravel_queue_exporter.model.workers import Pause, WorkerFacts, WorkerGroup

OWNER = Owner("shop", Connection(name="redis", address=RedisAddress(host="redis", port=6379)), "", "shop")


@pytest.mark.parametrize(("connection", "ours"), [("redis", True), ("redis-long", False), ("Redis", False)])
def test_connections_are_compared_exactly(connection, ours):
    group = WorkerGroup(connection=connection, queues=("default",), processes=3)
    facts = WorkerFacts(groups=(group,), pauses=(Pause("queue:pause", connection, "default"),))

    workers = workers_of(OWNER, "default", [facts])

    assert (workers.paused, workers.processes) == (ours, 3 if ours else None)
