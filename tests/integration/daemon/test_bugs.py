"""A bug in one part of a running monitor takes down one source, and everything else goes on."""

from dataclasses import replace

import pytest

from laravel_queue_exporter.alerting.evidence import Evidence
from laravel_queue_exporter.collectors.queues.collector import QueueCollector
from laravel_queue_exporter.collectors.queues.store_state import StoreState
from laravel_queue_exporter.daemon.monitor import Monitor
from laravel_queue_exporter.model.settings import Settings
from tests.support.laravel.horizon import application
from tests.support.laravel.payloads import payload
from tests.support.laravel.stored_queues import REDIS_PREFIX, RedisQueues
from tests.support.product.metrics import Metrics
from tests.support.system.waiting import wait_for


@pytest.fixture
def two_apps(start_redis, cleanup):
    """The queues of `shop` and of `blog`, each on its own server, with a monitor on both and its figures."""
    servers = {name: start_redis(guarded=False) for name in ("shop", "blog")}
    apps = tuple(application(server, name, REDIS_PREFIX) for name, server in servers.items())
    monitor = Monitor(Settings(applications=apps, interval=1))
    monitor.start()
    cleanup.callback(monitor.stop)

    def figures(name):
        """The application's `source_up`, and its ready jobs."""
        if (publication := monitor.current()) is None:
            return None
        metrics = Metrics(publication.metrics.decode())
        up = metrics.value("source_up", application=name, source="queues")
        return up, metrics.value("jobs", application=name, queue="default", state="ready")

    wait_for(lambda: figures("shop") == figures("blog") == (1, 0))
    return {name: RedisQueues(server.client) for name, server in servers.items()}, figures, monitor


def break_analysis(monkeypatch):
    observe = StoreState.observe_counts

    def faulty(state, counts):
        return 1 / 0 if state.ownership.owners[0].application == "shop" else observe(state, counts)

    monkeypatch.setattr(StoreState, "observe_counts", faulty)


def break_report(monkeypatch):
    report = QueueCollector.report
    monkeypatch.setattr(QueueCollector, "report", lambda self: 1 / 0 if "shop" in self.name else report(self))


def break_metrics(monkeypatch):
    report = QueueCollector.report

    def faulty(collector):
        real = report(collector)
        spoiled = tuple(replace(queue, breach_counts=None) for queue in real.queues)
        return replace(real, queues=spoiled) if "shop" in collector.name else real

    monkeypatch.setattr(QueueCollector, "report", faulty)


@pytest.mark.parametrize("add_bug", [break_analysis, break_report, break_metrics])
def test_a_bug_marks_its_source_down_and_the_other_goes_on(two_apps, add_bug, monkeypatch):
    queues, figures, _ = two_apps

    add_bug(monkeypatch)
    wait_for(lambda: figures("shop") == (0, None))
    for each in queues.values():
        each.ready()
    wait_for(lambda: figures("blog") == (1, 1))
    assert figures("shop") == (0, None)

    monkeypatch.undo()
    wait_for(lambda: figures("shop") == (1, 1))


def test_an_alert_that_cannot_be_described_still_fires_and_marks_its_source_down(two_apps, monkeypatch):
    queues, figures, monitor = two_apps

    def unsafe_timeouts():
        problems = monitor.current().snapshot.problems
        return [each.labels["application"] for each in problems if each.name == "LaravelQueueUnsafeTimeout"]

    monkeypatch.setattr(Evidence, "queues", lambda *_: 1 / 0)
    queues["shop"].ready(payload(timeout=1800))
    wait_for(lambda: figures("shop") == (0, 1))
    queues["blog"].ready()
    wait_for(lambda: figures("blog") == (1, 1))
    assert (figures("shop"), unsafe_timeouts()) == ((0, 1), ["shop"])

    monkeypatch.undo()
    wait_for(lambda: figures("shop") == (1, 1))
    assert unsafe_timeouts() == ["shop"]
