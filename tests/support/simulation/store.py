"""The real runner and queue collector on a simulated driver, for going through hours in milliseconds."""

from laravel_queue_exporter.collectors.base.collector import CollectorContext
from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.ownership import ConfiguredConnection
from laravel_queue_exporter.collectors.base.pacing import Server
from laravel_queue_exporter.collectors.base.runner import Host, Runner, Signals
from laravel_queue_exporter.collectors.queues.collector import QueueCollector
from laravel_queue_exporter.collectors.queues.report import report_store
from laravel_queue_exporter.model.addresses import RedisAddress, SqlAddress
from laravel_queue_exporter.model.saved_state import SavedState, SavedStore
from laravel_queue_exporter.model.settings import Application, Connection, Limits, Settings, Timers
from tests.support.simulation.clock import START, SteppedTime, attach, run_tasks_until
from tests.support.simulation.driver import SimulatedDriver

DRIVERS = ("redis", "database")


def new_collector(driver, saved=None, *, limits=None, workers=(), interval=5, **timers):
    """The collector of one connection, and its context."""
    address = (
        RedisAddress(host="redis") if driver == "redis" else SqlAddress(dialect="sqlite", database="/jobs")
    )
    connection = Connection(name=driver, address=address, timers=Timers(**timers), prefix="", workers=workers)
    application = Application(name="shop", connections=(connection,))
    settings = Settings(applications=(application,), limits=limits or Limits(), interval=interval)
    context = CollectorContext(
        settings=settings,
        caps=LabelCaps(settings.limits),
        saved=SavedState(stores={driver: saved or SavedStore()}),
        watched=True,
    )
    return QueueCollector(driver, [ConfiguredConnection(application, connection)], (), context), context


def new_state(driver, saved=None, **options):
    """A store's state, for a test that hands it readings itself."""
    collector, _ = new_collector(driver, saved, **options)
    return collector.state


class SimulatedStore:
    """One queue with these `Run`s. Monitoring starts `at` seconds after START."""

    def __init__(
        self, driver, runs, *, lease, at=-2.3, saved=None, outages=(), steps=(), slowdown=1, **options
    ):
        self.time = SteppedTime(START + at)
        self.driver = SimulatedDriver(driver, runs, self.time, lease=lease, outages=outages, steps=steps)
        collector, context = new_collector(driver, saved, **options)
        self.state = collector.state
        self.breaches = []
        self._loaded = [each for queue in (saved.queues if saved else ()) for each in queue.breaches]
        server = Server("store")
        server.note_collectors(100 * slowdown)
        host = Host(self.time.clock(), context, Signals(urgent=self._note_news), server)
        self.runner = Runner(collector, self.driver, host)
        self.runner.start()
        attach(self.runner.tasks)

    def run_until(self, seconds):
        run_tasks_until(self.runner.tasks, self.time, START + seconds)
        # The runner turns a bug into an outage, in which no breach is counted and many a test would pass.
        assert not self.runner.health.failures_in_a_row, self.runner.health.error
        return self

    def sleep_until(self, seconds):
        """The monitor is suspended."""
        self.time.now = START + seconds
        return self

    @property
    def counted(self):
        return [(breach.uuid, breach.attempt) for breach in self.breaches]

    @property
    def queue(self):
        return report_store(self.state, watched=True).queues[0]

    @property
    def disagreement(self):
        return report_store(self.state, watched=True).connections[0].timers_disagree

    def _note_news(self):
        """A saved state holds the very objects, newest first, so each breach is taken once."""
        known = {id(each) for each in (*self._loaded, *self.breaches)}
        latest = (each for queue in self.state.save().queues for each in reversed(queue.breaches))
        self.breaches += [each for each in latest if id(each) not in known]
