"""An app, its store and the exporter, joined on one loop, with the checks watching them."""

import contextlib
import tempfile
from pathlib import Path
from random import Random

from tests.simulation.checks import Checks
from tests.simulation.exporter import Exporter
from tests.simulation.world.app import App
from tests.simulation.world.database_queue import DatabaseQueue
from tests.simulation.world.loop import START, Loop
from tests.simulation.world.redis_queue import RedisQueue
from tests.simulation.world.supervisors import Supervisor
from tests.simulation.world.worker import Options

DRIVERS = ("redis", "database")


class Simulation:
    """`lease` is the workers' retry_after, and `told` are the exporter's flags for the timers."""

    def __init__(self, driver, folder, *, lease=90, seed=0, persistent=True, round_trip=0.0004, **told):
        self.loop = Loop()
        self.store = (
            RedisQueue(self.loop, persistent=persistent) if driver == "redis" else DatabaseQueue(self.loop)
        )
        self.server = self.store.server
        self.server.round_trip = round_trip
        self.supervisor = None
        self.app = App(self.loop, self.store, lease)
        self.exporter = Exporter(self.loop, self.store, folder, Random(seed), **told)
        self.checks = Checks(self.loop, self.app, self.exporter)

    @property
    def elapsed(self):
        return self.loop.now - START

    @property
    def queue(self):
        """The view of the default queue, as last published."""
        return next(each for each in self.exporter.snapshot.queues if each.queue == "default")

    def problem(self, name):
        return next(each for each in self.exporter.snapshot.problems if each.name == f"LaravelQueue{name}")

    def opened(self, severities=("critical", "warning")):
        """The incidents so far, such as `Stalled critical`. Warnings of a near expiry are left out."""
        incidents = (each for each, *_ in self.checks.opened if each.name != "LeaseNearExpiry")
        return [f"{each.name} {each.severity}" for each in incidents if each.severity in severities]

    def sent(self):
        problems = (alert.problem for _, each in self.exporter.delivered for alert in each.firing)
        return [f"{each.name.removeprefix('LaravelQueue')} {each.severity}" for each in problems]

    def supervise(self, processes=1, *, manager=Supervisor, **options):
        self.supervisor = manager(self.app, Options(**options), processes)
        return self.supervisor

    def run(self, seconds):
        self.loop.run_until(self.loop.now + seconds)

    def every(self, seconds, action):
        def repeat():
            action()
            self.loop.call_later(seconds, repeat)

        repeat()


@contextlib.contextmanager
def simulation(driver, **options):
    with tempfile.TemporaryDirectory() as folder:
        made = Simulation(driver, Path(folder), **options)
        with made.exporter.installed():
            try:
                yield made
            finally:
                # The exporter's waiting threads are ended here, while they still reach only the model.
                made.loop.close()
