"""The runner, on a stepped clock, with a collector that does what each test tells it."""

import itertools
from dataclasses import dataclass

import pytest

from laravel_queue_exporter.collectors.base.clock import Clock
from laravel_queue_exporter.collectors.base.collector import Collector, CollectorContext, Source, Subscription
from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.facts import QueuesBusy
from laravel_queue_exporter.collectors.base.pacing import Server
from laravel_queue_exporter.collectors.base.plan import Placement
from laravel_queue_exporter.collectors.base.run import WHEN_WOKEN
from laravel_queue_exporter.collectors.base.runner import Host, Runner
from laravel_queue_exporter.collectors.base.task import Priority
from laravel_queue_exporter.model.errors import MissingTableError, SourceError, UnreachableError
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.settings import Limits, Settings
from laravel_queue_exporter.model.snapshot import FailedJobsView, Report, Unseen
from tests.support.simulation.clock import START, SteppedTime, attach, run_tasks_until

SECRET = "card 4242"


@dataclass(frozen=True)
class Number:
    value: int
    applications = ()


class Counting(Collector):
    """Reads a number, posts it and sends it. Each part named in `broken` raises."""

    unseen_when_down = "The numbers"

    def __init__(self, name):
        self.name, self.broken, self.number, self.received = name, set(), None, []

    def poll(self, run):
        number = run.read(run.reader)
        self._enter("analysis")
        self.number = number
        run.post(self.name, Number(number))
        run.send(self.name, Number(number))

    def subscriptions(self):
        return [Subscription(Number, "sender", self._receive)]

    def sources(self):
        self._enter("sources")
        return [Source(self.name, "", "db:3306", "failed_jobs")]

    def report(self):
        self._enter("report")
        view = FailedJobsView(application=self.name, stored=self.number, unreadable_payloads=0, failures=())
        return Report(failed_jobs=(view,))

    def blind_spots(self):
        self._enter("blind_spots")
        return ()

    def note_failure(self, _run):
        self._enter("note_failure")
        return 0

    def save(self, _health):
        self._enter("save")
        return SavedState(recent_failures={f"read {self.number}": []})

    def _receive(self, _run, number):
        self._enter("handler")
        self.received.append(number.value)

    def _enter(self, part):
        if part in self.broken:
            raise KeyError(SECRET)


class Monitor:
    """Runners that share a clock and a context. A read gives the seconds since the start."""

    def __init__(self):
        self.time, self.tasks, self.reads, self.error = SteppedTime(), [], [], None
        self.server = Server("db")
        self.context = CollectorContext(
            settings=Settings(applications=()), caps=LabelCaps(Limits()), watched=True
        )

    def add(self, collector, reader=None, **placement):
        runner = Runner(
            collector,
            reader or self._read,
            Host(self.time.clock(), self.context, server=self.server),
            Placement(**placement),
        )
        runner.start()
        attach(runner.tasks)
        self.tasks += runner.tasks
        return runner

    def run_until(self, seconds):
        run_tasks_until(self.tasks, self.time, START + seconds)

    def _read(self):
        self.reads.append(round(self.time.now - START))
        if self.error:
            raise self.error
        return self.reads[-1]


@pytest.fixture
def monitor():
    return Monitor()


def shown(runner):
    """Its `source_up`, and its figures."""
    report = runner.report()
    return [source.up for source in report.sources], [view.stored for view in report.failed_jobs]


@pytest.mark.parametrize("part", ["analysis", "report", "sources", "blind_spots"])
def test_a_bug_takes_one_collector_down_for_as_long_as_it_lasts(monitor, part, caplog):
    faulty, other = monitor.add(Counting("shop")), monitor.add(Counting("blog"))
    monitor.run_until(0)
    assert shown(faulty) == ([True], [0])

    faulty.collector.broken = {part}
    for second in (5, 10, 15):
        monitor.run_until(second)
        assert (shown(faulty), shown(other)) == (([False], []), ([True], [second]))
    assert faulty.report().sources[0].error == "unexpected KeyError in the exporter; see its log"
    assert [bool(record.exc_info) for record in caplog.records if "shop" in record.message] == [True, False]

    faulty.collector.broken = set()
    faulty.report()
    monitor.run_until(21)
    assert shown(faulty)[0] == [True]


def test_a_bug_in_the_handling_of_a_failure_does_not_end_the_retries(monitor):
    runner = monitor.add(Counting("shop"))
    runner.collector.broken, monitor.error = {"note_failure"}, SourceError("refused")
    monitor.run_until(3)
    assert shown(runner) == ([False], [])

    monitor.error = None
    monitor.run_until(6)
    assert shown(runner) == ([True], [6])


def test_a_bug_in_a_handler_takes_down_the_subscriber_and_not_the_sender(monitor):
    subscriber, sender = monitor.add(Counting("shop")), monitor.add(Counting("sender"))
    monitor.run_until(0)
    subscriber.collector.broken = {"handler"}
    monitor.time.now += 1

    sender.run_once()

    assert (shown(subscriber), shown(sender)) == (([False], []), ([True], [1]))
    assert (subscriber.collector.received, sender.collector.received) == ([0], [0, 1])


def test_a_bug_in_saving_keeps_the_last_saved_state_and_the_figures(monitor):
    runner = monitor.add(Counting("shop"))
    monitor.run_until(0)
    first = runner.save()
    runner.collector.broken = {"save"}
    monitor.run_until(5)

    assert runner.save() == first == SavedState(recent_failures={"read 0": []})
    assert shown(runner) == ([True], [5])


def test_figures_that_fail_a_check_stay_down_until_they_pass_it(monitor):
    runner = monitor.add(Counting("shop"))
    monitor.run_until(0)
    runner.report(lambda report: 1 / (report.failed_jobs[0].stored // 10))

    states = []
    for second in (5, 10, 15):
        monitor.run_until(second)
        states += shown(runner)[0]
    assert states == [False, False, True]


def test_the_first_failure_is_retried_after_a_second_and_later_ones_after_an_interval(monitor):
    runner = monitor.add(Counting("shop"))
    monitor.run_until(1)
    monitor.error = SourceError("refused")
    monitor.run_until(12)
    assert runner.report().sources[0].error == "refused"

    monitor.error = None
    monitor.run_until(21)
    assert monitor.reads == [0, 5, 6, 11, 16, 21]


def test_a_read_that_hangs_takes_the_collector_down_and_does_not_hold_up_its_report(monitor):
    errors = []

    def hang():
        for _ in range(2):
            monitor.time.now += 4
            errors.append(runner.report().sources[0].error)
        return 0

    runner = monitor.add(Counting("shop"), lambda: hang() if monitor.time.now > START else 0)
    monitor.run_until(5)

    assert errors == [None, "no answer for 8s"]


def test_an_optional_table_that_was_never_there_is_not_monitored_and_no_outage(monitor):
    collector = Counting("shop")
    collector.optional, monitor.error = True, MissingTableError("no such table")
    runner = monitor.add(collector)
    monitor.run_until(0)

    assert runner.report() == Report(unseen=(Unseen("The numbers", "no such table"),))


def test_facts_are_posted_by_a_read_and_not_by_a_report(monitor):
    runner, shared = monitor.add(Counting("shop")), monitor.context.shared
    monitor.run_until(5)
    assert shared.facts(Number) == [Number(5)]

    runner.withdraw_facts()
    runner.report()
    assert shared.facts(Number) == []


def test_a_retired_collectors_facts_stand_unchanged_until_it_is_closed(monitor):
    runner, shared = monitor.add(Counting("shop")), monitor.context.shared
    monitor.run_until(0)
    runner.retire()
    monitor.run_until(5)
    assert shared.facts(Number) == [Number(0)]

    runner.withdraw_facts()
    assert shared.facts(Number) == []


def test_a_step_of_the_wall_clock_changes_no_duration_and_is_carried_over_a_restart():
    time = SteppedTime()
    clock = time.clock()
    time.now, time.wall_clock_error = START + 10, -3600

    assert (clock.now(), clock.wall_time()) == (START + 10, START + 10 - 3600)
    assert Clock(time, clock.offset).now() == START + 10


def test_a_wall_clock_that_is_behind_at_a_start_does_not_put_the_saved_times_in_the_future():
    time = SteppedTime()
    time.wall_clock_error = -START

    assert Clock(time, not_before=START - 5).now() == START - 5


def test_a_step_that_is_woken_never_finds_the_step_that_woke_it_still_failing(monitor):
    def wake_the_poll(run):
        run.read(run.reader)
        run.wake("poll")

    collector, seen = Counting("shop"), []
    collector.steps = lambda: {"discovery": wake_the_poll, "poll": lambda _run: WHEN_WOKEN}
    runner, monitor.error = monitor.add(collector), SourceError("refused")
    monitor.run_until(0)
    # In the daemon, the woken step starts on another thread as soon as its timer is set.
    runner.tasks[1].attach(lambda _seconds: seen.append(runner.health.is_failing("discovery")))
    runner.tasks[1].run()

    monitor.error = None
    runner.run("discovery")

    assert seen == [True, True, False]


def gaps(times):
    return {later - earlier for earlier, later in itertools.pairwise(times)}


def test_a_collector_slows_down_after_a_quiet_minute_until_its_queues_have_work(monitor):
    monitor.add(Counting("shop"), applications=["shop"])
    monitor.run_until(400)
    assert (gaps(monitor.reads[:13]), gaps(monitor.reads[15:])) == ({5}, {60})

    monitor.reads.clear()
    monitor.context.shared.send("blog", QueuesBusy())
    monitor.run_until(401)
    monitor.context.shared.send("shop", QueuesBusy())
    monitor.run_until(412)
    assert monitor.reads == [401, 406, 411]


def test_an_interval_of_its_own_holds_whatever_the_queues_do(monitor):
    monitor.add(Counting("shop"), applications=["shop"], interval=7200)
    monitor.run_until(100)
    monitor.context.shared.send("shop", QueuesBusy())
    monitor.run_until(15_000)

    # Verdicts that outlast a restart need a few polls to be confirmed, and the database is awake anyway.
    assert monitor.reads == [*range(0, 31, 5), 7230, 14_430]


@pytest.mark.parametrize(("error", "others_up"), [(UnreachableError, False), (SourceError, True)])
def test_idle_collectors_learn_at_once_that_their_whole_server_is_down(monitor, error, others_up):
    first, other = monitor.add(Counting("shop")), monitor.add(Counting("blog"), interval=3600)
    monitor.run_until(41)
    monitor.error = error("refused")
    monitor.run_until(45)

    assert (shown(first)[0], shown(other)[0]) == ([False], [others_up])


def test_on_a_crowded_server_a_collector_starts_idle_and_polls_less_often_when_busy(monitor):
    monitor.server.note_collectors(500)
    monitor.add(Counting("shop"), applications=["shop"])
    monitor.run_until(1000)
    assert gaps(monitor.reads[1:]) == {300}

    monitor.reads.clear()
    monitor.context.shared.send("shop", QueuesBusy())
    monitor.run_until(1060)
    assert monitor.reads == [1000, 1025, 1050]


def test_a_guessed_table_that_is_missing_does_not_keep_a_database_awake(monitor):
    collector, monitor.error = Counting("shop"), MissingTableError("no such table")
    collector.quiet = True
    monitor.add(collector, interval=3600)
    monitor.run_until(3700)

    assert monitor.reads == [0, 3600]


def test_a_new_tenants_queues_are_looked_for_twice_a_minute_however_crowded_the_server(monitor):
    collector, monitor.error = Counting("shop"), MissingTableError("no such table")
    collector.optional, collector.priority = True, lambda _step: Priority.QUEUES
    monitor.server.note_collectors(2500)
    monitor.add(collector)
    monitor.run_until(200)

    assert gaps(monitor.reads) == {30}


def test_a_poll_that_has_long_waited_for_its_turn_has_no_figures(monitor):
    runner = monitor.add(Counting("shop"))
    monitor.run_until(0)

    monitor.time.now += 60
    assert shown(runner) == ([True], [0])
    monitor.time.now += 10
    assert shown(runner) == ([False], [])
    monitor.run_until(70)
    assert shown(runner) == ([True], [70])
