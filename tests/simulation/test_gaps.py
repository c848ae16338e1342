"""Time that was not observed is evidence of nothing."""

import pytest

from tests.simulation.simulation import DRIVERS

on_both = pytest.mark.parametrize("driver", DRIVERS)


@on_both
@pytest.mark.parametrize("phase", [0, 0.7, 1.4, 2.1])
def test_a_trickle_of_delayed_jobs_is_no_stall_after_a_long_stop(simulate, driver, phase):
    sim = simulate(driver)
    sim.app.start_worker(sleep=3)
    sim.every(0.7, lambda: sim.app.dispatch(delay=5))
    sim.run(60 + phase)

    sim.exporter.stop()
    sim.run(335)
    sim.exporter.start()
    sim.run(60)

    assert sim.opened() == []


@on_both
@pytest.mark.parametrize("delay", [None, 5])
def test_a_stop_counts_towards_a_stall_if_the_same_job_still_waits(simulate, driver, delay):
    sim = simulate(driver)
    sim.app.dispatch(delay=delay)
    sim.run(60)

    sim.exporter.stop()
    sim.run(335)
    sim.exporter.start()
    sim.run(25)

    assert sim.opened() == ["Stalled critical"]
    assert sim.queue.stalled_seconds == pytest.approx(410, abs=15)


@on_both
def test_workers_that_come_back_with_the_exporter_page_nobody(simulate, driver):
    sim = simulate(driver)
    sim.app.dispatch(3)
    sim.run(60)

    sim.exporter.stop()
    sim.run(600)
    sim.exporter.start()
    sim.run(8)
    sim.app.start_worker()
    sim.run(60)

    assert sim.opened() == []


def test_jobs_that_ran_while_the_exporter_was_suspended_are_not_lost_in_a_restart_of_redis(simulate):
    sim = simulate("redis")
    sim.app.dispatch(600, sleep=0.05)
    sim.run(12)

    sim.exporter.suspend(40)
    sim.app.start_worker()
    sim.run(36)
    sim.server.stop()
    sim.run(1)
    sim.app.start_store()
    sim.run(60)

    assert (len(sim.app.leases), sim.opened()) == (600, [])


@on_both
@pytest.mark.parametrize("retry_after", [10, None])
def test_a_job_whose_delete_failed_in_an_outage_is_named(simulate, driver, retry_after):
    sim = simulate(driver, lease=10, retry_after=retry_after)
    sim.supervise(sleep=0.2, tries=3)
    sim.app.dispatch()
    [uuid] = sim.app.dispatch(sleep=(8, 0))
    sim.run(7)

    sim.server.stop()
    sim.run(15)
    sim.server.link = "refused"  # The workers connect again before the exporter does.
    sim.app.start_store()
    sim.run(4)
    sim.server.link = "up"
    sim.run(15)

    assert [lease.job.uuid for lease in sim.app.second_starts] == [uuid]
    assert sim.opened() == ["LeaseUnverified warning"]
    assert uuid in sim.problem("LeaseUnverified").summary
    assert sim.queue.unverified_total == 1


@on_both
@pytest.mark.parametrize("gap", ["stop", "suspend"])
def test_a_lease_that_fell_due_in_a_gap_of_the_exporters_is_recorded_with_no_alert(simulate, driver, gap):
    sim = simulate(driver, lease=20, retry_after=20)
    sim.supervise()
    [uuid] = sim.app.dispatch(sleep=15)
    sim.run(10.3)

    sim.exporter.stop() if gap == "stop" else sim.exporter.suspend(40)
    sim.run(40)
    if gap == "stop":
        sim.exporter.start()
    sim.run(15)

    assert [(each.uuid, each.cause) for each in sim.queue.unverified] == [(uuid, "not_watched")]
    assert sim.opened() == []


@pytest.mark.parametrize(
    ("driver", "alert"), [("redis", "LeaseUnverified warning"), ("database", "LeaseBreached critical")]
)
def test_a_later_attempt_is_evidence_against_a_lease_that_fell_due_in_a_stop(simulate, driver, alert):
    sim = simulate(driver, lease=60, retry_after=60)
    sim.supervise(2, timeout=0, tries=3)
    sim.app.dispatch(sleep=(100, 30))
    sim.run(30)

    sim.exporter.stop()
    sim.run(40)
    sim.exporter.start()
    sim.run(15)

    assert sim.opened() == [alert]


@on_both
def test_jobs_that_end_in_time_under_watch_are_never_unverified(simulate, driver):
    sim = simulate(driver, lease=10, retry_after=10)
    sim.supervise(3)
    seconds = iter(range(1000))
    sim.every(4, lambda: sim.app.dispatch(sleep=next(seconds) % 17 / 2))
    sim.run(600)

    assert (sim.queue.unverified_total, sim.queue.breaches) == (0, ())


@on_both
@pytest.mark.parametrize("how", ["stop", "kill", "outage"])
def test_the_wait_of_a_moving_backlog_outlasts_a_gap(simulate, driver, how):
    sim = simulate(driver)
    sim.app.dispatch(130, sleep=1)
    sim.app.start_worker()
    sim.every(1, lambda: sim.app.dispatch(sleep=1))
    sim.run(400)

    if how == "outage":
        sim.server.link = "refused"
        sim.run(10)
        sim.server.link = "up"
    else:
        getattr(sim.exporter, how)()
        sim.run(10)
        sim.exporter.start()
    sim.run(10)

    assert sim.queue.wait_seconds == pytest.approx(130, abs=8)


@on_both
def test_a_kill_right_after_the_log_line_of_a_breach_does_not_lose_the_page(simulate, driver):
    sim = simulate(driver, lease=10, retry_after=10)
    sim.supervise(2, sleep=0.2)
    sim.exporter.dies_at_line = "Lease breached"
    sim.app.dispatch(sleep=14)
    sim.run(30)
    assert not sim.exporter.running

    sim.exporter.start()
    sim.run(10)

    assert "LeaseBreached critical" in sim.sent()


@on_both
@pytest.mark.parametrize("clock", ["server", "exporter"])
@pytest.mark.parametrize("step", [-3600, 3600])
def test_a_clock_that_steps_during_a_stop_pages_nobody(simulate, driver, clock, step):
    sim = simulate(driver, retry_after=90)
    sim.app.start_worker(timeout=80)
    sim.app.dispatch(sleep=70)
    sim.app.dispatch(queue="high")
    sim.run(20)

    sim.exporter.stop()
    getattr(sim, clock).clock_offset, sim.checks.timers_changed_at = step, sim.loop.now
    sim.run(10)
    sim.exporter.start()
    sim.run(120)

    assert sim.opened("critical") == []


@pytest.mark.parametrize("silent_for", [3, 9, 14])
def test_a_read_that_waited_for_the_link_does_not_date_its_leases_in_the_future(simulate, silent_for):
    sim = simulate("database", lease=5)
    sim.supervise(2, sleep=0.2, tries=3)
    sim.server.link = "silent"
    sim.run(silent_for - 2)
    sim.app.dispatch(sleep=(8, 3))
    sim.run(2)

    sim.server.link = "up"
    sim.run(20)

    assert [each.evidence for each in sim.queue.breaches] == ["reserved_again"]


def test_a_slow_read_does_not_make_a_lease_with_no_deadline_unverified(simulate):
    sim = simulate("database")
    sim.supervise()

    for _ in range(5):
        sim.app.dispatch(sleep=15)
        sim.run(15.5)
        sim.server.link = "silent"
        sim.run(1.6)
        sim.server.link = "up"
        sim.run(12.3)

    assert sim.queue.unverified == ()


@pytest.mark.parametrize("cut", ["refused", "silent"])
def test_an_outage_that_ended_while_the_exporter_was_suspended_pages_nobody(simulate, cut):
    sim = simulate("redis")
    sim.server.link = cut
    while sim.exporter.snapshot.sources[0].up:
        sim.run(0.1)
    sim.run(118)

    sim.exporter.suspend(300)
    sim.server.link = "up"
    sim.run(400)

    assert sim.opened() == []
