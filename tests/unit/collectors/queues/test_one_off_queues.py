"""Queue names that never return must not pile up, and those that do return must not be missed."""

import pytest

from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.failure_counts import FailureHistory
from laravel_queue_exporter.collectors.queues.report import report_store
from laravel_queue_exporter.daemon.reload.carried_totals import CarriedTotals
from laravel_queue_exporter.daemon.state.file import StateFile
from laravel_queue_exporter.metrics.catalogue import samples_of
from laravel_queue_exporter.model.readings import (
    DiscoveryResult,
    FailedJobsReading,
    Failure,
    Job,
    LeaseReading,
    Listing,
    QueueCount,
    QueueCounts,
    QueueKey,
)
from laravel_queue_exporter.model.saved_state import FORMAT_VERSION, SavedState
from laravel_queue_exporter.model.settings import Limits
from laravel_queue_exporter.model.snapshot import FailedJobsView, FailureCount, Snapshot
from tests.support.simulation.alerts import source_view
from tests.support.simulation.clock import START
from tests.support.simulation.counts import lease, listed
from tests.support.simulation.store import DRIVERS, new_state

HOUR, DAY = 3600, 24 * 3600


class Store:
    """Answers for the queues that it is asked about, as Redis does, or for all of them, as a table does."""

    def __init__(self, driver="redis", saved=None, at=0):
        self.driver, self.at, self.breaches = driver, at, []
        self.state = new_state(driver, saved, retry_after=90, worker_timeout=60)

    def poll(self, seconds=10, *, found=True, leases=None, **counts):
        self.at += seconds
        now, held = START + self.at, {QueueKey("", name): count for name, count in counts.items()}
        self.state.observe_discovery(DiscoveryResult(at=now, queues=frozenset(held if found else ())))
        self.asked = self.state.queues_to_count()
        if self.driver == "redis":
            held = {queue: held.get(queue, QueueCount()) for queue in self.asked}
        listings = tuple((queue, Listing((leases or {}).get(queue.name, ()))) for queue in held)
        reading = LeaseReading(started=now, ended=now, listings=listings)
        reading = QueueCounts(at=now, queues=held, whole_store=self.driver == "database", leases=reading)
        self.breaches += self.state.observe_counts(reading)

    def churn(self, names, seconds=10):
        for _ in range(names):
            self.poll(seconds, **{f"import_{self.at}": listed(1)})

    @property
    def views(self):
        return {view.queue: view for view in report_store(self.state, watched=True).queues}


@pytest.mark.parametrize("driver", DRIVERS)
def test_names_that_never_return_use_up_neither_series_nor_labels_nor_the_store(driver):
    store = Store(driver)

    store.churn(600)

    assert 80 < len(store.views) < 90
    assert not any(view.folded for view in store.views.values())
    assert len(store.asked) < 290


def test_an_ordinary_app_keeps_the_zeros_of_a_queue_that_was_used_once():
    store = Store()
    store.poll(**{f"monthly_{number}": listed(1) for number in range(50)})

    store.poll(34 * DAY)
    assert len(store.views) == 51
    store.poll(2 * DAY)
    assert list(store.views) == ["default"]


def test_a_queue_that_came_back_after_an_hour_stays():
    store = Store()
    store.poll(monthly=listed(1), once=listed(1))
    store.churn(70, seconds=60)
    assert "monthly" not in store.views

    store.poll(monthly=listed(1))
    store.churn(70, seconds=60)

    assert ("monthly" in store.views, "once" in store.views) == (True, False)


def test_a_breach_on_a_dormant_queue_is_caught_without_the_scan_even_after_a_restart(tmp_path):
    first = Store()
    first.poll(monthly=listed(1))
    first.poll(**{f"import_{number}": listed(1) for number in range(700)})
    first.poll(HOUR)
    assert "monthly" not in first.views
    state = StateFile(tmp_path, "state.json", SavedState, FORMAT_VERSION)
    state.save(SavedState(stores={"redis": first.state.save()}))
    store = Store(saved=state.load().stores["redis"], at=first.at)
    store.poll(5)
    held = {"monthly": (lease(store.at + 1, retry_after=90),)}

    for _ in range(19):
        store.poll(5, found=False, leases=held, monthly=QueueCount(reserved=1, expired=0))

    assert [breach.queue for breach in store.breaches] == ["monthly"]
    assert len(store.views) == 52


@pytest.mark.parametrize(
    "count",
    [
        listed(1, next_job=Job(uuid="job", job_class="App\\Jobs\\Import", timeout=90)),
        listed(1, next_job=Job(uuid="job", job_class="App\\Jobs\\Import", timeout=0)),
        listed(1, next_job=Job(uuid="job", job_class="App\\Jobs\\Import", payload_bytes=3_000_000)),
    ],
    ids=["unsafe timeout", "no timeout", "large payload"],
)
def test_a_queue_stays_while_an_alert_rests_on_it(count):
    store = Store()
    store.poll(notable=count, plain=listed(1))

    store.churn(100)

    assert ("notable" in store.views, "plain" in store.views) == (True, False)


def test_a_queue_stays_for_the_hour_after_its_breach():
    store = Store()
    store.poll(breached=listed(1))
    held = {"breached": (lease(store.at + 1, retry_after=90),)}
    for _ in range(10):
        store.poll(leases=held, breached=QueueCount(reserved=1, expired=0))

    store.churn(59, seconds=60)
    assert store.views["breached"].breach_counts[0].recent == 1
    store.churn(2, seconds=60)
    assert "breached" not in store.views


def test_a_failure_brings_its_queue_back_for_a_moment_so_that_its_label_is_given_up_again():
    store = Store()
    store.poll(once=listed(1))
    store.churn(100)

    store.state.hint("shop", "redis", "once")
    store.state.observe_discovery(DiscoveryResult(at=START + store.at))
    assert QueueKey("", "once") in store.state.queues
    store.poll(60)

    assert "once" not in store.views


def test_a_counter_carried_through_a_reload_ends_with_its_queue():
    up = source_view("redis")

    def snapshot(store, failures=()):
        failed = FailedJobsView(application="shop", stored=2, unreadable_payloads=0, failures=failures)
        queues = tuple(store.views.values())
        return Snapshot(
            version="1",
            generated_at=0,
            watched_seconds=1,
            sources=(up,),
            queues=queues,
            failed_jobs=(failed,),
        )

    def queues_with_failures():
        samples = samples_of(totals.added_to(snapshot(store)))
        return {labels[2] for labels in samples["laravel_queue_failures_total"]}

    store, totals = Store(), CarriedTotals()
    store.poll(once=listed(1))
    counts = (
        FailureCount(
            connection="redis", queue=name, job_class="Import", reason="exception", total=1, recent=0
        )
        for name in ("default", "once")
    )
    totals.carry(snapshot(store, tuple(counts)))

    assert queues_with_failures() == {"default", "once"}
    store.churn(100)
    assert queues_with_failures() == {"default"}


def test_dormant_queues_are_limited_in_number_and_age():
    store = Store("database")
    for batch in range(12):
        store.poll(400, **{f"import_{batch}_{number}": listed(1) for number in range(1000)})

    names = {queue.name for queue in store.state.save().set_aside}
    assert 9000 < len(names) <= 10_000
    assert ("import_0_0" in names, "import_9_0" in names) == (False, True)
    store.poll(36 * DAY)
    assert store.state.save().set_aside == []


def test_the_failures_of_a_dormant_queue_go_once_they_are_not_recent():
    caps = LabelCaps(Limits())
    history = FailureHistory("shop", caps, None)

    def queues_after(now, *names):
        failures = tuple(
            Failure(connection="redis", queue=name, job_class="App\\Jobs\\Import", reason="exception")
            for name in names
        )
        reading = FailedJobsReading(stored=2, failures=failures, queues=frozenset())
        return [count.queue for count in history.observe(reading, now).failures]

    queues_after(START, "default", "import_1")
    caps.queues("shop").release(("redis", "import_1"))

    assert queues_after(START + 590) == ["default", "import_1"]
    assert queues_after(START + 610) == ["default"]


def test_unreadable_payloads_stay_counted_when_their_queue_goes_dormant():
    store = Store()
    store.poll(odd=listed(1, next_job_unreadable=True))

    store.churn(200, seconds=60)

    assert "odd" not in store.views
    assert [each.unreadable_payloads for each in report_store(store.state, watched=True).connections] == [1]
