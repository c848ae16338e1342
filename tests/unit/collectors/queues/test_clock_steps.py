"""A step of the store's clock, which the workers' clock may or may not share."""

import pytest

from laravel_queue_exporter.model.readings import QueueCount
from tests.support.simulation.clock import START
from tests.support.simulation.counts import observe, rows
from tests.support.simulation.driver import Run
from tests.support.simulation.store import DRIVERS, SimulatedStore, new_state

STEPS = [-3600, 3600]


def stepped(step):
    state = new_state("database", retry_after=90)
    observe(state, 0, rows(2, head_id=1, since=-60))
    state.note_clock_step(step, START + step)
    return state


@pytest.mark.parametrize("step", STEPS)
def test_a_step_moves_the_wait_of_neither_the_next_row_nor_those_behind_it(step):
    state = stepped(step)

    first = observe(state, step + 5, rows(2, head_id=1, since=-60))
    second = observe(state, step + 10, rows(1, head_id=2, since=-20))

    assert (first.wait_seconds, first.stalled_seconds, second.wait_seconds) == (65, 5, 30)


def test_a_row_from_a_clock_that_is_ahead_has_waited_since_it_was_seen():
    state = new_state("database", retry_after=90)
    observe(state, 0, rows(1, head_id=1, since=3600))

    assert observe(state, 40, rows(1, head_id=1, since=3600)).wait_seconds == 40


@pytest.mark.parametrize(("step", "due_by"), [(3600, 100), (-3600, 0)])
def test_a_job_is_due_only_by_both_clocks_or_if_it_was_before_the_step(step, due_by):
    state = stepped(step)
    observe(state, step + 100, QueueCount())

    assert state.store_time - state.seconds_ahead == START + due_by


@pytest.mark.parametrize("step", STEPS)
def test_the_skew_outlasts_a_restart_and_ends_when_the_clock_is_put_right(step):
    state = new_state("database", stepped(step).save(), retry_after=90)
    assert state.skew.seconds_ahead == step

    state.note_clock_step(0.01 - step, START)

    assert state.seconds_ahead == 0


def test_a_step_onto_the_monitors_time_is_a_correction():
    state = stepped(3600)

    state.skew.note_monitors_time(START + 3600, START + 3600.5)

    assert state.seconds_ahead == 0


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("workers_stepped", [True, False])
def test_the_next_lease_shows_whether_the_workers_stepped_too(driver, step, workers_stepped):
    skew = 0 if workers_stepped else step
    store = SimulatedStore(driver, [Run(10.4, 30, skew=-skew)], lease=90, retry_after=90).run_until(0)
    store.time.wall_clock_error = -step  # The monitor did not step, so its clock settles nothing.
    store.state.skew.note_step(step, START - step)

    assert store.run_until(20).state.seconds_ahead == skew
