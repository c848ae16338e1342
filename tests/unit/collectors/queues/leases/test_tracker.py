"""The lease tracker, on a stepped clock."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from laravel_queue_exporter.collectors.base.store_clock import StoreClock
from laravel_queue_exporter.model.readings import DiscoveryResult, Lease, LeaseReading, Listing
from laravel_queue_exporter.model.settings import Limits
from tests.support.simulation.clock import START
from tests.support.simulation.driver import QUEUE, Run
from tests.support.simulation.store import DRIVERS, SimulatedStore, new_state

on_both = pytest.mark.parametrize("driver", DRIVERS)


def simulate(driver, *runs, lease=90, **options):
    return SimulatedStore(driver, runs, lease=lease, **({"retry_after": lease} | options))


def short_jobs(until, *, skew=0, first_row=100):
    """One worker that is never idle."""
    starts = [0.37 + 1.3 * number for number in range(int(until / 1.3))]
    return [Run(at, at + 1.25, f"short-{n}", row_id=first_row + n, skew=skew) for n, at in enumerate(starts)]


@on_both
def test_a_lease_taken_away_at_its_deadline_is_counted_once_within_two_seconds(driver):
    store = simulate(driver, Run(0.2, 90.01, timeout=1800, tries=1)).run_until(400)

    [breach] = store.breaches
    assert (breach.uuid, breach.retry_after_seconds, breach.timeout_seconds) == ("job", 90, 1800)
    assert (breach.timeout, breach.next_step) == ("unsafe", "fail")
    assert 89.8 <= breach.at - START < 91


@on_both
def test_a_lease_that_nobody_takes_back_is_counted_once(driver):
    store = simulate(driver, Run(0.2, math.inf)).run_until(2 * 3600)

    assert store.counted == [("job", 1)]
    assert store.queue.expired_leases == 1
    assert [(count.total, count.recent) for count in store.queue.breach_counts] == [(1, 0)]


@on_both
def test_each_attempt_that_overruns_is_counted(driver):
    runs = [Run(0.2, 90.3), Run(90.3, 180.6, attempt=2), Run(180.6, 200, attempt=3)]

    assert simulate(driver, *runs).run_until(400).counted == [("job", 1), ("job", 2)]


@on_both
def test_a_release_just_before_the_deadline_is_not_a_breach(driver):
    runs = [Run(0.2, 89.0), Run(89.05, 120, attempt=2, row_id=2)]

    assert simulate(driver, *runs).run_until(400).counted == []


@on_both
def test_a_job_retried_from_failed_jobs_can_breach_again_as_attempt_one(driver):
    runs = [Run(0.2, 90.2), Run(300.2, 390.2, row_id=2)]

    assert simulate(driver, *runs).run_until(500).counted == [("job", 1), ("job", 1)]


@pytest.mark.parametrize(
    ("job", "timers", "safety", "next_step"),
    [
        ({}, {}, "unknown", "unknown"),
        ({}, {"worker_timeout": 60, "worker_tries": 1}, "safe", "fail"),
        ({}, {"worker_timeout": 90, "worker_tries": 0}, "unsafe", "run_again"),
        ({"timeout": 0, "tries": 2}, {"worker_timeout": 60, "worker_tries": 1}, "unsafe", "run_again"),
        ({"timeout": 89}, {"worker_timeout": 600}, "safe", "unknown"),
        ({"timeout": 30}, {"timeout_enforced": False}, "unsafe", "unknown"),
    ],
)
def test_a_breach_says_whether_the_timeout_was_safe_and_what_comes_next(job, timers, safety, next_step):
    [breach] = simulate("redis", Run(0.2, 91, **job), **timers).run_until(100).breaches

    assert (breach.timeout, breach.next_step) == (safety, next_step)


@on_both
def test_duplicate_risk_moves_from_unsafe_timeout_to_near_expiry(driver):
    store = simulate(driver, Run(0.2, 89, timeout=1800), Run(0.3, 89, "safe", row_id=2, timeout=85))

    early = store.run_until(60).queue
    late = store.run_until(80).queue

    assert (early.unsafe_timeout, early.near_expiry) == (1, 0)
    assert (late.unsafe_timeout, late.near_expiry) == (0, 1)
    assert late.lease_age_seconds == pytest.approx(80, abs=5)
    assert late.lease_used_ratio == pytest.approx(late.lease_age_seconds / 90)


@on_both
def test_a_finished_job_never_ages_into_near_expiry(driver):
    store = simulate(driver, Run(0.2, 70))

    assert [store.run_until(at).queue.near_expiry for at in range(60, 100)] == [0] * 40
    assert store.queue.lease_age_seconds == 0


@on_both
def test_the_margin_follows_the_latest_payload_and_is_kept_eight_days(driver):
    store = simulate(driver, Run(0.2, 9, timeout=120), Run(20.2, 29, "fixed", row_id=2, timeout=60))

    def margins(at):
        return [
            margin.margin_seconds for margin in store.sleep_until(at - 6).run_until(at).queue.timeout_margins
        ]

    store.run_until(0)
    assert [margins(at) for at in (8, 28, 7.9 * 86400, 8.1 * 86400)] == [[-30], [30], [30], []]


@on_both
def test_a_lease_that_ran_out_before_the_start_shows_as_expired_and_pages_nobody(driver):
    store = simulate(driver, Run(-500, math.inf)).run_until(400)

    assert (store.counted, store.queue.expired_leases) == ([], 1)


@on_both
def test_a_restart_counts_nothing_twice_and_catches_what_ran_out_meanwhile(driver):
    runs = [Run(0.2, math.inf), Run(10.2, math.inf, "later", row_id=2)]
    before = simulate(driver, *runs).run_until(95)

    after = simulate(driver, *runs, at=110, saved=before.state.save()).run_until(115)

    assert (before.counted, after.counted) == ([("job", 1)], [("later", 1)])
    assert [(count.total, count.recent) for count in after.queue.breach_counts] == [(1, 2)]


@on_both
def test_a_lease_check_that_comes_late_is_counted_and_invents_nothing(driver):
    store = simulate(driver, Run(0.2, 88)).run_until(86).sleep_until(93).run_until(100)

    assert (store.counted, store.state.schedule.late_checks) == ([], 1)


def test_a_row_reserved_again_proves_a_breach_that_no_lease_check_saw():
    store = simulate("database", Run(0.2, 90.1), Run(90.1, 120, attempt=2)).run_until(86).sleep_until(93)

    assert [breach.evidence for breach in store.run_until(100).breaches] == ["reserved_again"]


def test_a_row_id_reused_after_a_truncate_proves_nothing():
    store = simulate("database", Run(0.2, 10), Run(10, 20, "other", attempt=2))

    assert store.run_until(100).counted == []


def test_with_no_retry_after_a_database_counts_rows_reserved_again_and_reports_no_deadline():
    store = simulate("database", Run(0.2, 90.1), Run(90.1, 400, attempt=2), retry_after=None).run_until(300)

    queue = store.queue
    assert store.counted == [("job", 1)]
    assert (queue.retry_after_seconds, queue.expired_leases, queue.lease_used_ratio) == (None, None, None)
    assert queue.lease_age_seconds == pytest.approx(210, abs=2)


@pytest.mark.parametrize("phase", [0.05, 0.3, 0.5, 0.55, 0.8, 0.99])
def test_redis_learns_retry_after_from_one_lease(phase):
    store = simulate("redis", Run(phase, 95, timeout=90), retry_after=None).run_until(100)

    assert (store.queue.retry_after_seconds, store.queue.retry_after_learned) == (90, True)
    assert [breach.timeout for breach in store.breaches] == ["unsafe"]


def test_redis_reports_no_retry_after_from_a_lease_whose_start_it_missed():
    queue = simulate("redis", Run(-40, 80, timeout=60), retry_after=None).run_until(10).queue

    assert (queue.retry_after_seconds, queue.lease_age_seconds, queue.timeout_margins) == (None, None, ())
    assert queue.leases[0].timeout == "unknown"


def test_a_learned_retry_after_follows_a_deploy():
    store = simulate("redis", *short_jobs(60), retry_after=None).run_until(30)
    store.driver.lease = 1800

    assert store.run_until(60).queue.retry_after_seconds == 1800


@on_both
@pytest.mark.parametrize("skew", [-10, -2, 2, 10])
@pytest.mark.parametrize("phase", [0.1, 0.51, 0.6, 0.95])
def test_the_very_first_lease_reveals_a_skewed_clock_and_is_no_breach(driver, skew, phase):
    store = simulate(driver, Run(phase, 4.9, skew=skew), lease=6).run_until(30)

    assert ("ahead" if skew > 0 else "behind") in store.disagreement
    assert store.counted == []


@on_both
def test_under_skew_a_healthy_job_is_neither_expired_nor_near_expiry(driver):
    queue = simulate(driver, Run(0.2, 30, skew=-120)).run_until(20).queue

    assert (queue.expired_leases, queue.near_expiry, queue.backlog) == (0, 0, 0)


@on_both
@pytest.mark.parametrize("skew", [-10, 10])
def test_under_skew_a_lease_held_for_longer_than_retry_after_still_counts(driver, skew):
    assert simulate(driver, Run(0.2, 200, skew=skew)).run_until(200).counted == [("job", 1)]


@on_both
@pytest.mark.parametrize("skew", [-0.25, 0, 0.25])
def test_clocks_that_agree_are_not_suspect(driver, skew):
    store = simulate(driver, *short_jobs(300, skew=skew))

    assert {store.run_until(at).disagreement for at in range(0, 300, 3)} == {None}


@on_both
def test_one_slow_commit_among_many_does_not_blind_the_watch(driver):
    runs = [*short_jobs(60), Run(30.9, 33, "slow", row_id=2, skew=-2), Run(40.2, 131, row_id=500)]

    store = simulate(driver, *runs).run_until(140)

    assert (store.disagreement, store.counted) == (None, [("job", 1)])


@on_both
def test_a_clock_is_trusted_again_once_it_is_fixed(driver):
    fixed = [run for run in short_jobs(90, first_row=500) if run.start > 30]
    store = simulate(driver, *short_jobs(30, skew=-10), *fixed)

    assert store.run_until(25).disagreement
    assert store.run_until(90).disagreement is None


def test_redis_with_too_low_a_retry_after_says_so_and_goes_by_the_stored_deadline():
    runs = [Run(0.2, 600, "healthy", timeout=1700), Run(1.2, 1802, timeout=1700)]

    store = simulate("redis", *runs, lease=1800, retry_after=90)

    assert "another retry_after" in store.run_until(300).disagreement
    assert (store.queue.unsafe_timeout, store.queue.timeout_margins) == (0, ())
    assert store.run_until(1810).counted == [("job", 1)]


def test_a_database_with_too_low_a_retry_after_is_found_out_before_any_breach():
    store = simulate("database", Run(0.2, 200), *short_jobs(250), lease=1800, retry_after=90).run_until(250)

    assert "longer than 90s" in store.disagreement
    assert store.counted == []


def test_a_database_with_too_high_a_retry_after_is_found_out_by_the_breach():
    store = simulate(
        "database", Run(0.2, 60.4), Run(60.4, 80, attempt=2), lease=60, retry_after=90
    ).run_until(100)

    assert "shorter than 90s" in store.disagreement
    assert store.counted == [("job", 1)]


def test_one_pop_in_the_deadlines_own_second_does_not_make_the_clock_suspect():
    store = simulate("database", Run(0.2, 150), Run(90.001, 150, "raced", row_id=2)).run_until(100)

    assert (store.disagreement, store.counted) == (None, [("job", 1)])
    assert store.breaches[0].at < START + 92


def test_classes_past_the_limit_are_folded_and_still_counted():
    runs = [Run(0.2, 91, f"job-{n}", job_class=f"App\\Job{n}", timeout=100 + n) for n in range(5)]

    queue = simulate("redis", *runs, limits=Limits(job_classes=2)).run_until(100).queue

    assert sorted(count.total for count in queue.breach_counts) == [1, 1, 3]
    assert queue.breach_counts[-1].job_class == queue.timeout_margins[-1].job_class == "__other__"


@on_both
@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    lease=st.integers(4, 12) | st.just(45),
    jobs=st.lists(
        st.tuples(st.floats(0, 20), st.floats(0.01, 15) | st.floats(43, 47)), min_size=1, max_size=12
    ),
)
def test_any_mix_counts_each_overrun_once_and_no_run_that_ended_in_time(driver, lease, jobs):
    # As in Laravel, the first worker to poll after a deadline takes that job back.
    starts = sorted(start for start, _ in jobs)
    runs = []
    for row_id, (start, seconds) in enumerate(sorted(jobs)):
        deadline = math.floor(START + start) - START + lease
        end = min([start + seconds, *(later for later in starts if later >= deadline - 1e-6)])
        runs.append((Run(start, end, f"job-{row_id}", row_id=row_id + 1), deadline))

    counted = [
        uuid for uuid, _ in simulate(driver, *(run for run, _ in runs), lease=lease).run_until(80).counted
    ]

    assert len(counted) == len(set(counted))
    assert {run.uuid for run, deadline in runs if run.end >= deadline - 0.1} <= set(counted)
    assert not {run.uuid for run, deadline in runs if run.end <= deadline - 0.2} & set(counted)


@on_both
def test_a_delete_that_waited_for_a_frozen_store_is_no_breach_but_an_overrun_still_is(driver):
    store = (
        simulate(driver, Run(0.2, 100.3), Run(0.3, 200, "overrun", row_id=2)).run_until(80).sleep_until(100)
    )

    store.state.note_interruption(START + 102)

    assert store.run_until(110).counted == [("overrun", 1)]


def test_a_store_clock_tells_a_step_from_a_slow_answer():
    clock = StoreClock()

    steps = [
        clock.observe(*reading)
        for reading in [(1000, 0, 0.01), (1009, 1, 9.5), (1010, 10, 10.01), (4611, 11, 11.01)]
    ]

    assert steps == pytest.approx([0, 0, 0, 3600], abs=0.1)
    assert clock.at(12) == pytest.approx(4612, abs=0.1)


@pytest.mark.parametrize("phase", [0.003, 0.3, 0.8])
def test_a_lease_that_has_run_out_as_it_begins_is_no_breach_with_no_retry_after_set(phase):
    store = simulate("redis", Run(phase, 3), lease=0, retry_after=None).run_until(10)

    assert store.counted == []
    assert "retry_after is 0 or null" in store.disagreement


def test_a_retry_after_that_may_be_a_second_too_high_calls_no_timeout_safe():
    store = simulate("redis", Run(0.003, 95, timeout=90), retry_after=None).run_until(100)

    assert [breach.timeout for breach in store.breaches] == ["unknown"]


def test_a_slow_scan_does_not_bring_back_a_lease_that_a_lease_check_saw_end():
    state, lease = (
        new_state("database", retry_after=90),
        Lease(key="1", stamp=START, job=None, attempt=1, row_id=1),
    )

    def read(started, ended, listing):
        reading = LeaseReading(started=START + started, ended=START + ended, listings=((QUEUE, listing),))
        state.observe_discovery(DiscoveryResult(at=START + started, leases=reading))

    read(1, 2, Listing((lease,)))
    read(46.5, 46.6, Listing(row_ids=frozenset({1})))
    read(46, 47, Listing((lease,)))

    assert state.queues[QUEUE].tracker.tracked == {}


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize(("hung_at", "near_expiry"), [(20, 0), (80, 1)])
def test_a_hang_of_the_store_neither_starts_nor_ends_the_warning_on_a_lease(driver, hung_at, near_expiry):
    store = SimulatedStore(driver, [Run(0.4, 200)], lease=90, retry_after=90).run_until(hung_at)
    store.sleep_until(100).state.note_interruption(START + 102)

    assert store.run_until(101).queue.near_expiry == near_expiry
    assert store.run_until(110).queue.near_expiry == 1
