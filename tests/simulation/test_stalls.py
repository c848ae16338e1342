"""A queue with work and no live worker pages, and no other queue does."""

import itertools
from types import SimpleNamespace

import pytest

from tests.simulation.simulation import DRIVERS
from tests.simulation.world.supervisors import Horizon

on_both = pytest.mark.parametrize("driver", DRIVERS)


def test_ids_that_commit_out_of_order_are_no_sign_of_a_worker(simulate):
    sim = simulate("database")
    lengths = itertools.cycle((0.1, 7, 3))
    sim.every(1, lambda: sim.app.dispatch(commit_after=next(lengths)))

    sim.run(330)

    assert sim.opened() == ["Stalled critical"]
    assert sim.queue.flow.completions_per_second in {0, None}


@on_both
def test_expired_leases_wait_and_stall_like_ready_jobs(simulate, driver):
    sim = simulate(driver, retry_after=90, worker_timeout=60)
    sim.app.start_worker()
    sim.app.dispatch(sleep=5, kills=1)

    sim.run(90 + 330)

    assert (sim.queue.backlog, sim.queue.ready) == (1, 0)
    assert sim.queue.wait_seconds == pytest.approx(330, abs=12)
    assert sim.opened() == ["JobAbandoned warning", "Stalled critical"]


@on_both
def test_a_worker_that_died_within_its_timeout_pages_five_minutes_after_its_last_job(simulate, driver):
    sim = simulate(driver, retry_after=90, worker_timeout=60)
    sim.app.start_worker()
    sim.app.dispatch(3, sleep=5, kills=1)

    sim.run(320)

    assert "Stalled critical" in sim.opened()


@on_both
def test_a_worker_that_times_out_on_a_long_job_and_is_started_again_is_no_stall(simulate, driver):
    sim = simulate(driver, lease=900, retry_after=900, worker_timeout=800)
    sim.supervise(timeout=800, tries=3)
    sim.app.dispatch(sleep=(2000, 600))
    sim.every(30, sim.app.dispatch)

    sim.run(1700)

    assert sim.opened() == ["JobAbandoned warning"]


def test_with_no_timers_a_row_that_stays_reserved_warns_and_pages_after_an_hour(simulate):
    sim = simulate("database")
    sim.app.start_worker()
    sim.app.dispatch(3, sleep=5, kills=1)

    sim.run(330)
    warning = sim.problem("Stalled")
    sim.run(3200)
    before_the_hour = sim.opened()
    sim.run(100)

    assert warning.severity == "warning"
    assert "long job" in warning.summary
    assert "--retry-after" in warning.fix
    assert before_the_hour == ["Stalled warning"]
    assert sim.opened() == ["Stalled warning", "Stalled critical"]


def test_with_no_timers_a_lone_reserved_row_warns_and_never_pages(simulate):
    sim = simulate("database", lease=7200)
    sim.supervise(2, timeout=0)
    sim.app.dispatch(sleep=5000)

    sim.run(4000)
    sim.app.dispatch(sleep=0)
    sim.run(60)

    assert sim.opened() == ["Stalled warning"]


def test_horizon_killed_with_a_long_job_leased_pages_in_five_minutes(simulate):
    sim = simulate("redis", lease=900, retry_after=900)
    horizon = sim.supervise(manager=Horizon, timeout=800)
    sim.app.dispatch(3, sleep=700)
    sim.run(200)

    horizon.kill()
    sim.run(270)
    early = sim.opened()
    sim.run(60)

    assert (early, sim.opened()) == ([], ["HorizonDown critical"])


def test_a_deploy_of_horizon_during_a_long_job_pages_nobody(simulate):
    sim = simulate("redis", lease=900, retry_after=900)
    horizon = sim.supervise(manager=Horizon, timeout=800)
    sim.app.dispatch(2, sleep=500)
    sim.run(400)

    horizon.stop()
    sim.run(110)
    horizon.start()
    sim.run(600)

    assert sim.opened() == []


@pytest.mark.parametrize("phase", range(5))
def test_the_return_of_horizon_resolves_its_page_and_opens_no_other(simulate, phase):
    sim = simulate("redis", retry_after=90)
    horizon = sim.supervise(manager=Horizon, queue="high,default", boot_seconds=4)
    sim.every(10, lambda: (sim.app.dispatch(), sim.app.dispatch(queue="high", sleep=0.5)))
    sim.run(30)
    horizon.kill()
    sim.run(400 + phase)

    horizon.start()
    sim.run(60)

    assert sim.opened() == ["HorizonDown critical"]
    assert sim.checks.open == {}


@pytest.mark.parametrize("phase", range(5))
def test_an_outage_of_the_store_while_horizon_is_down_opens_no_stall(simulate, phase):
    sim = simulate("redis", retry_after=90)
    horizon = sim.supervise(manager=Horizon)
    sim.every(10, sim.app.dispatch)
    sim.run(30)
    horizon.kill()
    sim.run(400)

    sim.server.link = "silent"
    sim.run(60 + phase)
    sim.server.link = "up"
    sim.run(60)

    assert sim.opened() == ["HorizonDown critical"]


def test_a_restart_of_horizon_during_a_stall_of_its_workers_opens_no_second_page(simulate):
    sim = simulate("redis", retry_after=90)
    horizon = sim.supervise(manager=Horizon)
    horizon.workers = [SimpleNamespace(alive=True, kill=lambda: None)]  # It hangs.
    sim.every(10, sim.app.dispatch)
    sim.run(400)

    horizon.kill()
    sim.run(200)

    assert sim.opened() == ["Stalled critical"]


@pytest.mark.parametrize("how", ["reload", "restart"])
def test_giving_the_timers_during_a_long_job_ends_its_warning_and_pages_nobody(simulate, how):
    sim = simulate("database", lease=1800)
    sim.supervise(timeout=1700)
    sim.app.dispatch(sleep=1500)
    sim.app.dispatch(2)
    sim.run(400)

    if how == "reload":
        sim.exporter.reload(retry_after=1800, worker_timeout=1700)
    else:
        sim.exporter.stop()
        sim.exporter.flags |= {"retry_after": 1800, "worker_timeout": 1700}
        sim.exporter.start()
    sim.run(200)

    assert (sim.opened(), sim.checks.open) == (["Stalled warning"], {})
