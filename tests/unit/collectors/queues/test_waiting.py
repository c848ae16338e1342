"""Wait and stall clocks, on a stepped clock."""

import math

import pytest

from laravel_queue_exporter.model.readings import (
    Job,
    QueueCount,
    QueueCounts,
    QueueKey,
    ReadyTotal,
)
from laravel_queue_exporter.model.workers import Pause, WorkerFacts, WorkerGroup
from tests.support.simulation.clock import START
from tests.support.simulation.counts import lease, listed, observe, rows
from tests.support.simulation.driver import QUEUE
from tests.support.simulation.store import new_state

HIGH = QueueKey("", "high")


@pytest.fixture
def redis():
    return new_state("redis", retry_after=90)


def watch(state, start, end, count, *leases):
    """The view at `end`, after the same count every five seconds."""
    return [observe(state, at, count, *leases) for at in range(start, end + 1, 5)][-1]


def test_a_job_dispatched_a_day_ago_has_waited_only_since_it_was_seen_ready(redis):
    count = listed(1, next_job=Job(uuid="job", job_class="App\\Job", created_at=START - 86400))

    observe(redis, 0, count)
    view = observe(redis, 30, count)

    assert (view.wait_seconds, view.next_job_age_seconds) == (30, 86430)


def test_the_wait_of_a_draining_backlog_is_that_of_the_job_now_at_its_head(redis):
    observe(redis, 0, listed(100, taken=None))
    observe(redis, 10, listed(150, "b", taken=50))

    still_first_hundred = observe(redis, 20, listed(101, "c", taken=49))
    second_hundred = observe(redis, 30, listed(100, "d", taken=1))

    assert (still_first_hundred.wait_seconds, second_hundred.wait_seconds) == (20, 20)
    assert second_hundred.stalled_seconds == 0


def test_the_wait_stays_a_close_lower_bound_over_a_very_long_backlog(redis):
    for poll in range(2000):
        view = observe(redis, 5 * poll, listed(poll + 1, str(poll), taken=1 if poll else None))

    assert 0.9 * 5000 <= view.wait_seconds <= 5000


def test_without_a_count_of_jobs_taken_only_an_unchanged_head_keeps_its_wait(redis):
    observe(redis, 0, listed(5, taken=None))

    assert observe(redis, 10, listed(6, taken=None)).wait_seconds == 10
    assert observe(redis, 20, listed(6, "b", taken=None)).wait_seconds == 0


def test_delayed_jobs_that_fall_due_wait_and_stall_only_while_nobody_moves_them(redis):
    observe(redis, 0, listed(0, due=3))
    left = watch(redis, 5, 400, listed(0, due=4))
    moved = observe(redis, 405, listed(0, due=4, due_moved=True))

    assert (left.wait_seconds, left.stalled_seconds) == (400, 400)
    assert (moved.wait_seconds, moved.stalled_seconds) == (0, 0)


def test_an_empty_queue_neither_waits_nor_stalls(redis):
    observe(redis, 0, listed(1))
    view = observe(redis, 400, QueueCount(delayed=500, expired=0))

    assert (view.wait_seconds, view.stalled_seconds, view.backlog) == (0, 0, 0)


def test_a_constant_depth_with_a_changing_head_is_not_a_stall(redis):
    for poll in range(100):
        view = observe(redis, 5 * poll, listed(10, str(poll), taken=3))

    assert view.stalled_seconds == 0


def test_the_only_worker_on_a_long_job_within_its_timeout_is_not_a_stall():
    state = new_state("redis", retry_after=1800)
    running = lease(0, retry_after=1800, timeout=1000)

    spans = ((0, 1000), (1005, 1010), (1015, 1400))
    stalls = [watch(state, *span, listed(3, reserved=1), running).stalled_seconds for span in spans]

    assert stalls == [0, 0, 1400]


def test_a_job_taken_again_after_each_breach_does_not_hide_a_stall(redis):
    for at in range(0, 500, 5):
        attempt = at // 95
        view = observe(
            redis, at, listed(3, reserved=1), lease(95 * attempt, retry_after=90, attempt=attempt + 1)
        )

    assert view.stalled_seconds == 495 - 185, "from the second time that it lost its worker"


def test_a_paused_queue_is_not_stalled_and_starts_afresh_when_resumed(redis):
    observe(redis, 0, listed(3))
    redis.note_workers(lambda _: [WorkerFacts(pauses=(Pause("queue:pause", "redis", "default"),))])
    paused = observe(redis, 400, listed(3))
    redis.note_workers(lambda _: [WorkerFacts(pauses=(Pause("queue:pause", "redis", "other"),))])
    resumed = observe(redis, 405, listed(3))

    assert (paused.paused, paused.stalled_seconds, paused.wait_seconds) == (True, 0, 400)
    assert (resumed.paused, resumed.stalled_seconds) == (False, 0)


@pytest.mark.parametrize(("queues", "stalled"), [(("high", "default"), 0), (("high",), 400)])
def test_a_queue_whose_workers_are_busy_on_another_is_waiting_not_stalled(queues, stalled):
    state = new_state("redis", retry_after=900, workers=(WorkerGroup(connection="redis", queues=queues),))
    busy = {HIGH: (QueueCount(reserved=1, expired=0), [lease(0, retry_after=900)])}

    for at in range(0, 401, 5):
        view = observe(state, at, listed(3), more=busy)

    assert (view.stalled_seconds, view.wait_seconds) == (stalled, 400)


@pytest.mark.parametrize(("head", "kept"), [("a", 400), ("b", 0)])
def test_the_clocks_survive_a_restart_only_if_the_same_job_is_next(redis, head, kept):
    observe(redis, 0, listed(3))

    restarted = new_state("redis", redis.save(), retry_after=90)

    at_once = observe(restarted, 400, listed(3, head, taken=None))
    later = watch(restarted, 405, 415, listed(3, head))

    assert (at_once.wait_seconds, at_once.stalled_seconds) == (kept, 0)
    assert (later.wait_seconds, later.stalled_seconds) == (kept + 15, kept + 15)


def test_a_delayed_row_falling_due_ahead_of_the_rest_is_not_a_sign_of_a_worker():
    state = new_state("database", retry_after=90)
    observe(state, 0, rows(1, head_id=9, since=-60))

    fell_due = watch(state, 5, 400, rows(2, head_id=3, since=-60))
    taken = observe(state, 405, rows(2, head_id=9, since=-60))

    assert (fell_due.wait_seconds, fell_due.stalled_seconds, taken.stalled_seconds) == (460, 400, 0)


def test_a_queue_is_forgotten_after_35_idle_days_but_default_never(redis):
    observe(redis, 0, QueueCount(), more={HIGH: (listed(1), [])})
    idle = {HIGH: QueueCount(), QUEUE: QueueCount()}

    redis.observe_counts(QueueCounts(at=START + 34 * 86400, queues=idle))
    assert set(redis.queues) == {HIGH, QUEUE}
    redis.observe_counts(QueueCounts(at=START + 36 * 86400, queues=idle))
    assert set(redis.queues) == {QUEUE}


def stalls(state, *times):
    return [observe(state, at, listed(3)).stalled_seconds for at in times]


def test_the_stall_clock_stands_through_an_outage_and_while_workers_come_back(redis):
    stalls(redis, 0, 5)
    redis.note_outage(START + 5, START + 1000)

    assert stalls(redis, 1000, 1010, 1015, 1020) == [5, 5, 20, 25]


def test_a_count_that_began_before_the_store_hung_does_not_use_up_the_excuse(redis):
    stalls(redis, 0)
    redis.note_outage(START + 5, START + 1000)

    assert stalls(redis, 5, 1005) == [5, 5]


def test_a_store_that_keeps_failing_does_not_hide_a_stall(redis):
    stalls(redis, 0)
    for at in range(0, 2800, 70):
        redis.note_outage(START + at, START + at + 60)
        *_, stalled = stalls(redis, at + 60, at + 65, at + 70)

    assert stalled == 40 * 10 - 15


def test_counts_that_are_always_far_apart_are_no_gaps(redis):
    assert stalls(redis, 0, 120, 240, 360) == [0, 0, 240, 360]


def test_a_gap_does_not_count_where_the_store_does_not_say_which_job_waits():
    state, count = new_state("redis"), QueueCount(ready=3, expired=0, waiting=ReadyTotal())
    watch(state, 0, 100, count)

    assert watch(state, 1000, 1050, count).stalled_seconds == 150


def test_jobs_that_a_step_of_the_clock_makes_not_due_are_no_sign_of_a_worker(redis):
    watch(redis, 0, 100, listed(3, due=20))

    assert observe(redis, 105, listed(3, due=10)).stalled_seconds == 105


@pytest.mark.parametrize("down_at", ["the stop", "the start", "a start in between"])
def test_a_restart_during_an_outage_neither_lengthens_a_stall_nor_ends_it(redis, down_at):
    watch(redis, 0, 400, listed(3))
    saved = redis.save(down=down_at == "the stop")
    if down_at == "a start in between":
        saved = new_state("redis", saved, retry_after=90).save(down=True)
    restarted = new_state("redis", saved, retry_after=90)
    if down_at == "the start":
        restarted.note_outage(-math.inf, START + 2000)

    assert stalls(restarted, 2000, 2010, 2020) == [400, 400, 420]
    assert restarted.save().down_since is None


@pytest.mark.parametrize("grown_for", [100, 1000])
def test_an_outage_neither_lengthens_nor_ends_the_growth_of_a_backlog(redis, grown_for):
    last = 300 + grown_for
    for at in range(0, last + 1, 5):
        before = observe(redis, at, listed(at + 1, str(at), taken=1))
    redis.note_outage(START + last, START + 5000)

    after = observe(redis, 5000, listed(last + 1, str(last)))

    assert before.flow.growing_seconds == after.flow.growing_seconds == grown_for


def test_a_restart_does_not_confirm_the_time_under_a_timeout_that_it_has_yet_to_learn():
    pool = WorkerFacts(groups=(WorkerGroup(connection="redis", queues=("default",), timeout=1800),))
    count, running = listed(3, reserved=1), lease(0, retry_after=90)
    before = new_state("redis", retry_after=90)
    before.note_workers(lambda _: [pool])
    watch(before, 0, 600, count, running)

    restarted = new_state("redis", before.save(), retry_after=90)
    first = observe(restarted, 602, count, running)
    restarted.note_workers(lambda _: [pool])

    assert first.stalled_seconds == watch(restarted, 605, 700, count, running).stalled_seconds == 0


def test_after_a_job_times_out_the_next_scheduled_worker_is_waited_for():
    state = new_state(
        "redis", retry_after=900, workers=(WorkerGroup(connection="redis", queues=("default",), period=60),)
    )
    count, running = listed(3, reserved=1), lease(0, retry_after=900, timeout=600)

    waiting, late = (watch(state, *span, count, running) for span in ((0, 670), (675, 700)))

    assert (waiting.stalled_seconds, late.stalled_seconds) == (0, 700 - 60)
