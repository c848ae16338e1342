"""What a reload ends is freed, and what it counted for a dropped tenant is forgotten."""

import gc
import weakref
from dataclasses import replace

import pytest

from laravel_queue_exporter.collectors.queues.collector import QueueCollector
from laravel_queue_exporter.daemon import collector_set, heap
from laravel_queue_exporter.daemon.monitor import Monitor
from laravel_queue_exporter.daemon.reload.carried_totals import CarriedTotals
from laravel_queue_exporter.daemon.snapshots import snapshot_of
from laravel_queue_exporter.metrics.catalogue import samples_of
from laravel_queue_exporter.model.addresses import SqlAddress
from laravel_queue_exporter.model.settings import Application, Connection, Settings, Timers
from laravel_queue_exporter.model.snapshot import Overflow
from tests.support.system.waiting import wait_for


@pytest.mark.parametrize("in_a_cycle", [False, True])
def test_ended_collectors_are_freed_at_once_or_else_by_the_heap_cleaner(
    in_a_cycle, sqlite_database, monkeypatch, cleanup
):
    """Python keeps most of the memory that it once needed, so ended collectors must not pile up."""
    monkeypatch.setattr(collector_set, "_RETIRE_SECONDS", 3600)
    monkeypatch.setattr(heap, "_CLEAN_AFTER_SECONDS", 1 if in_a_cycle else 3600)
    monkeypatch.setattr(heap, "_MIN_SECONDS_BETWEEN", 0)
    alive, create = weakref.WeakSet(), QueueCollector.__init__

    def create_and_watch(collector, *args):
        create(collector, *args)
        collector.cycle = collector if in_a_cycle else None
        alive.add(collector)

    monkeypatch.setattr(QueueCollector, "__init__", create_and_watch)
    gc.disable()
    cleanup.callback(gc.enable)

    def settings(retry_after):
        address = SqlAddress(dialect="sqlite", database=sqlite_database.name)
        connection = Connection(name="database", address=address, timers=Timers(retry_after=retry_after))
        return Settings(applications=(Application(name="shop", connections=(connection,)),))

    monitor = Monitor(settings(90))
    monitor.start()
    cleanup.callback(monitor.stop)
    wait_for(monitor.current)

    for retry_after in (91, 92, 93):
        monitor.reload(settings(retry_after), "http://127.0.0.1")

    wait_for(lambda: len(alive) == 1)


def test_a_tenant_that_is_made_again_counts_from_zero():
    overflows = tuple(Overflow(application=name, label="queue", times=2) for name in ("shop/a", "shop/b"))
    snapshot, totals = replace(snapshot_of(()), overflows=overflows), CarriedTotals()
    totals.carry(snapshot)

    totals.forget({"shop/a"})
    samples = samples_of(totals.added_to(snapshot))

    (series,) = (series for name, series in samples.items() if "overflow" in name)
    assert series == {("shop/a", "queue"): 2, ("shop/b", "queue"): 4}
