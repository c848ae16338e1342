"""Which runs are breaches, and when their incident ends."""

import pytest

from tests.simulation.simulation import DRIVERS

on_both = pytest.mark.parametrize("driver", DRIVERS)


@on_both
@pytest.mark.parametrize("early", [0.2, 0.3, 0.45])
def test_a_run_that_ends_just_before_its_deadline_pages_nobody(simulate, driver, early):
    sim = simulate(driver, lease=10, retry_after=10)
    sim.supervise(2)
    sim.every(13.3, lambda: sim.app.dispatch(past_deadline=-early - 0.001))

    sim.run(120)

    assert (sim.queue.breaches, sim.queue.unverified, sim.opened("critical")) == ((), (), [])


@on_both
@pytest.mark.parametrize("lease", [10, 90])
def test_a_run_that_ends_just_after_its_deadline_is_paged_within_two_seconds(simulate, driver, lease):
    sim = simulate(driver, lease=lease, retry_after=lease)
    sim.supervise(2, sleep=0.01, timeout=0)
    sim.app.dispatch(past_deadline=0.05)

    sim.run(lease + 10)

    [paged_at] = (at for at, each in sim.exporter.delivered if each.labels["severity"] == "critical")
    assert paged_at - sim.app.leases[0].deadline < 2


def test_a_job_taken_back_early_by_a_clock_that_is_slightly_ahead_is_named(simulate):
    sim = simulate("redis", lease=10, retry_after=10)
    sim.app.clock_offset = 0.3
    sim.supervise(2, sleep=0.01, tries=3)
    [uuid] = sim.app.dispatch(sleep=(14, 6))

    sim.run(25)

    assert uuid in sim.problem("LeaseUnverified").summary


def test_blocked_workers_that_leave_an_expired_lease_are_no_sign_of_wrong_timers(simulate):
    sim = simulate("redis", lease=10, interval=0.5)
    sim.supervise(3, block_for=30, tries=3)

    for _ in range(4):
        sim.app.dispatch(sleep=(25, 1))
        sim.run(14)
        sim.app.dispatch(sleep=3)
        sim.run(100)

    assert len(sim.app.second_starts) == len(sim.queue.breaches) == 4
    assert "TimersDisagree warning" not in sim.opened()


@on_both
def test_a_breach_shows_that_its_run_lasted_at_least_the_lease(simulate, driver):
    sim = simulate(driver, lease=10, retry_after=10)
    sim.supervise(2)
    sim.app.dispatch(sleep=3)
    sim.run(10)

    sim.app.dispatch(sleep=14)
    sim.run(20)

    assert [each.longest_run_seconds for each in sim.queue.job_classes] == [10]


@on_both
def test_a_dead_worker_says_nothing_of_how_long_its_job_runs(simulate, driver):
    sim = simulate(driver, lease=10, retry_after=10)
    sim.supervise(2)

    sim.app.dispatch(sleep=1, kills=1, timeout=5)
    sim.run(20)

    assert [each.longest_run_seconds for each in sim.queue.job_classes] == [None]


@pytest.mark.parametrize(("driver", "told"), [("redis", True), ("redis", False), ("database", True)])
@pytest.mark.parametrize(("raised_to", "left_open"), [(120, 0), (30, 2)])
def test_incidents_resolve_once_retry_after_is_known_to_be_safe(simulate, driver, told, raised_to, left_open):
    sim = simulate(driver, lease=10, retry_after=10 if told else None)
    workers = sim.supervise(2)
    sim.app.dispatch(sleep=14, timeout=60)
    sim.run(60)
    assert {"LeaseBreached critical", "UnsafeTimeout warning"} <= set(sim.opened())

    sim.app.retry_after, sim.checks.timers_changed_at = raised_to, sim.loop.now
    workers.kill()
    workers.start()
    sim.exporter.reload(retry_after=raised_to if told else None)
    sim.every(20, lambda: sim.app.dispatch(sleep=14, timeout=60))
    sim.run(60)

    assert len(sim.checks.open) == left_open
    assert len(sim.queue.breaches) == 1


@on_both
def test_an_incident_resolves_once_the_jobs_timeout_has_been_lowered(simulate, driver):
    sim = simulate(driver, lease=10, retry_after=10)
    sim.supervise(2)
    sim.app.dispatch(sleep=14, timeout=60)
    sim.run(20)

    sim.checks.timers_changed_at = sim.loop.now
    sim.every(20, lambda: sim.app.dispatch(sleep=6, timeout=8))
    sim.run(120)
    soon_after = [str(each) for each in sim.checks.open]
    sim.run(240)

    assert soon_after == ["LeaseBreached critical default App\\Jobs\\LabJob"]
    assert sim.checks.open == {}


@on_both
@pytest.mark.parametrize("siblings_from", [0, 30])
def test_a_class_that_gives_each_job_its_own_timeout_stays_one_incident(simulate, driver, siblings_from):
    sim = simulate(driver, lease=600, retry_after=600)
    sim.supervise(4, tries=3)
    sim.loop.call_later(siblings_from, lambda: sim.every(20, lambda: sim.app.dispatch(sleep=7, timeout=60)))
    sim.run(10)

    sim.app.dispatch(sleep=1700, timeout=1800)
    sim.run(3000)

    assert sim.opened("critical") == ["LeaseBreached critical"]


@on_both
@pytest.mark.parametrize(("past_deadline", "breaches"), [(-0.3, 0), (0.2, 10)])
def test_a_distant_store_tells_near_misses_from_breaches(simulate, driver, past_deadline, breaches):
    sim = simulate(driver, lease=10, retry_after=10, round_trip=0.09)
    sim.supervise(3, sleep=0.2)

    for _ in range(10):
        sim.app.dispatch(past_deadline=past_deadline)
        sim.run(17.3)

    assert (len(sim.queue.breaches), sim.queue.unverified) == (breaches, ())
