"""What leases show of a class: its longest run, a timeout that is not enforced, a crash loop."""

import pytest

from laravel_queue_exporter.laravel.proposal import proposal_for
from tests.support.simulation.driver import Run
from tests.support.simulation.store import DRIVERS, SimulatedStore

pytestmark = pytest.mark.parametrize("driver", DRIVERS)


def simulate(driver, *runs, lease=90, **options):
    return SimulatedStore(driver, runs, lease=lease, retry_after=lease, **options)


def test_the_longest_run_is_a_close_lower_bound_and_gives_a_ladder(driver):
    queue = (
        simulate(driver, Run(0.9, 1500.9), Run(1600, 1650, "shorter", row_id=2), lease=3600)
        .run_until(1700)
        .queue
    )

    proposal = proposal_for(queue)
    assert 1493 <= proposal.longest_run_seconds <= 1500
    assert (proposal.ladder.timeout, proposal.ladder.retry_after) == (1700, 1800)


def test_a_lease_that_ran_out_past_a_safe_timeout_is_no_measure_of_a_run(driver):
    runs = Run(0.2, 40, timeout=60), Run(50.2, 900, "killed", row_id=2, timeout=60)

    queue = simulate(driver, *runs).run_until(1000).queue

    assert queue.job_classes[0].longest_run_seconds <= 40


def test_a_run_that_ends_long_after_its_timeout_makes_that_timeout_unsafe(driver):
    store = simulate(
        driver, Run(0.2, 60, timeout=30), Run(70.2, 170, "next", row_id=2, timeout=30)
    ).run_until(200)

    assert 53 <= store.queue.job_classes[0].run_past_timeout_seconds <= 60
    assert [breach.timeout for breach in store.breaches] == ["unsafe"]


@pytest.mark.parametrize("end", [31.2, 90.3], ids=["failed at its timeout", "left until its lease ran out"])
def test_a_job_that_its_timeout_did_stop_is_no_evidence_against_it(driver, end):
    store = simulate(driver, Run(0.9, end, timeout=30)).run_until(200)

    assert store.queue.job_classes[0].run_past_timeout_seconds is None


@pytest.mark.parametrize(("job", "loops"), [({"timeout": 60}, 1), ({"timeout": 600}, 0), ({"tries": 3}, 0)])
def test_a_job_that_keeps_coming_back_is_a_crash_loop_until_it_stops(driver, job, loops):
    store = simulate(driver, *(Run(90 * n + 0.2, 90 * n + 90.2, attempt=n + 1, **job) for n in range(3)))

    assert len(store.run_until(200).queue.crash_loops) == 0
    assert len(store.run_until(280).queue.crash_loops) == loops
    assert len(store.run_until(1000).queue.crash_loops) == 0
