"""When a batch's verdict becomes final, on a stepped clock."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from laravel_queue_exporter.collectors.base.clock import Clock
from laravel_queue_exporter.collectors.base.collector import CollectorContext
from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.facts import StoreFacts
from laravel_queue_exporter.collectors.base.ownership import Owner
from laravel_queue_exporter.collectors.base.runner import Host, Runner
from laravel_queue_exporter.collectors.batches.collector import BatchesCollector
from laravel_queue_exporter.model.addresses import SqlAddress
from laravel_queue_exporter.model.batches import BatchesReading, OpenBatch, SavedBatches
from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.first_seen import FirstSeen
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.settings import Application, BatchesTable, Connection, Limits, Settings
from tests.unit.terminal import snapshots

ADDRESS = SqlAddress(dialect="sqlite", database="shop")
CONNECTION = Connection(name="database", address=ADDRESS)


class OneBatch:
    """A table with one batch that never moves, beside one queue."""

    spacing = 0

    def __init__(self, saved=None, now=1000):
        self.now, self.down = now, False
        settings = Settings(applications=(Application(name="shop", connections=(CONNECTION,)),))
        self._context = CollectorContext(
            settings=settings, caps=LabelCaps(Limits()), saved=saved or SavedState(), watched=True
        )
        clock = Clock(SimpleNamespace(time=lambda: self.now, monotonic=lambda: self.now))
        collector = BatchesCollector("shop", BatchesTable(address=ADDRESS), self._context)
        self.runner = Runner(collector, self, Host(clock, self._context))

    def read(self):
        if self.down:
            raise SourceError("down")
        batch = OpenBatch(id="a", total_jobs=4, jobs_left=2, age_seconds=60)
        return BatchesReading(counts={"running": 1}, running=(batch,))

    def is_stuck_after(self, seconds, *, ready):
        for _ in range(seconds // 5):
            self.now += 5
            queue = replace(
                snapshots.queue(counted_at=self.now, ready=ready, delayed=0, reserved=0), application="shop"
            )
            facts = StoreFacts((Owner("shop", CONNECTION, "", "shop"),), (queue,))
            self._context.shared.post(self, "store", facts, replace=True)
            self.runner.run_once()
        return any(view.counts["stuck"] for view in self.runner.report().batches)


@pytest.mark.parametrize("time", ["observed", "stopped", "frozen", "table down"])
def test_only_observed_time_makes_a_verdict_final(time):
    table = OneBatch()
    table.is_stuck_after(30, ready=1)
    if time == "stopped":
        table = OneBatch(table.runner.save(), table.now + 900)
    elif time == "frozen":
        table.now += 900
    else:
        table.down = time == "table down"
        table.is_stuck_after(900, ready=1)
        table.down = False

    assert table.is_stuck_after(40, ready=0)
    assert table.is_stuck_after(30, ready=1) == (time == "observed")


def test_a_verdict_of_the_first_release_is_judged_again():
    saved = SavedBatches(sightings={"a 2/4": FirstSeen(0, 100, settled=True)})

    assert not OneBatch(SavedState(batches={"shop": saved})).is_stuck_after(30, ready=1)
