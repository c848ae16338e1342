"""The lease tracker, on generated timelines with retries, outages of the store and steps of its clock."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.simulation.driver import Outage, Run, Step, offset_at
from tests.support.simulation.store import DRIVERS, SimulatedStore

AT_ONCE = 0.01


def hundredths(least, most):
    """Never on a whole second, where rounding would decide."""
    return st.integers(round(least * 100), round(most * 100)).map(lambda number: number / 100 + 1e-4)


@dataclass(frozen=True)
class Attempt:
    share: float  # Of the lease, for which it runs.
    backoff: float
    by_hand: bool  # If it ends in time it fails, and `queue:retry` starts it again as attempt 1.


@dataclass(frozen=True)
class Timeline:
    """What Laravel's workers would leave in the store. All times are true ones."""

    lease: int
    jobs: list[tuple[float, list[Attempt]]]
    taken_back_after: float
    outages: tuple[Outage, ...] = ()
    steps: tuple[Step, ...] = ()
    workers_step_too: bool = False
    lag: float = 0  # From an outage's end until what waited for it has landed.

    def runs(self):
        """Each run, with how long before its deadline the worker was done."""
        rows = itertools.count(1)
        for job, (first_pop, attempts) in enumerate(self.jobs):
            popped, number, row = first_pop, 1, next(rows)
            for attempt in attempts:
                start, stamp = self._landing(popped), math.floor(popped + self._workers_offset(popped))
                done, expiry = start + attempt.share * self.lease, self._expiry(popped, stamp)
                taken_back = max(expiry, start) + self.taken_back_after
                end = self._landing(min(done, taken_back))
                run = Run(start, end, f"job-{job}", attempt=number, row_id=row, skew=stamp + 0.5 - start)
                yield run, min(expiry, stamp - self._workers_offset(popped) + self.lease) - done
                if taken_back < done:
                    popped, number = taken_back, number + 1
                else:
                    popped, row = end + attempt.backoff + attempt.by_hand, next(rows)
                    number = 1 if attempt.by_hand else number + 1

    def _workers_offset(self, at):
        return offset_at(self.steps, at) if self.workers_step_too else 0

    def _expiry(self, popped, stamp):
        """When the workers' clock first shows the deadline."""
        moments = sorted({popped, *(step.at for step in self.steps if step.at > popped), math.inf})
        for since, until in itertools.pairwise(moments):
            if (at := max(stamp + self.lease - self._workers_offset(since), since)) < until:
                return at
        raise AssertionError

    def _landing(self, at):
        for outage in sorted(self.outages):
            if outage.start <= at < outage.end + self.lag:
                at = outage.end + self.lag
        return at


ATTEMPTS = st.builds(Attempt, hundredths(0, 1.1) | hundredths(0.7, 2), hundredths(0, 3), st.booleans())
OUTAGES = st.builds(lambda at, seconds: Outage(at, at + seconds), hundredths(0, 40), hundredths(1.5, 20))
# A smaller step may not show.
STEPS = st.builds(
    Step, hundredths(0, 40), hundredths(3, 15) | hundredths(-15, -3) | st.sampled_from([-3600, 3600])
)


def timelines(**faults):
    jobs = st.tuples(hundredths(0, 30), st.lists(ATTEMPTS, min_size=1, max_size=3))
    parts = {
        "lease": st.integers(4, 12) | st.just(45),
        "jobs": st.lists(jobs, min_size=1, max_size=6),
        "taken_back_after": st.sampled_from([AT_ONCE, 3, math.inf]),
    }
    return st.builds(Timeline, **parts | faults)


def some(faults, least=1):
    return st.lists(faults, min_size=least, max_size=2).map(tuple)


def check(driver, timeline, *, told=True):
    """Returns the runs that overran and were not counted."""
    runs = list(timeline.runs())
    store = SimulatedStore(
        driver,
        [run for run, _ in runs],
        lease=timeline.lease,
        outages=timeline.outages,
        steps=timeline.steps,
        retry_after=timeline.lease if told else None,
    )
    counted = Counter(store.run_until(max(run.end for run, _ in runs) + 8).counted)

    def with_less_to_spare(seconds):
        return Counter((run.uuid, run.attempt) for run, spare in runs if spare < seconds)

    assert not counted - with_less_to_spare(0.2), "counted twice, or though it ended in time"
    return with_less_to_spare(0.1) - counted


on_both = pytest.mark.parametrize("driver", DRIVERS)
seeded = settings(derandomize=True, deadline=None, max_examples=60)


@on_both
@pytest.mark.parametrize("outages", [(), (Outage(10.52, 12.1),)], ids=["up", "stalled"])
def test_a_lease_that_begins_as_the_stores_clock_steps_is_not_taken_at_its_word(driver, outages):
    runs = [
        Run(10.1, 17.5),
        Run(13.2, 20.5, "next", row_id=2),
        Run(100.2, 109.01, "overrun", row_id=3, skew=4),
    ]

    def counted(*runs):
        store = SimulatedStore(driver, runs, lease=9, retry_after=9, outages=outages, steps=[Step(10.05, 4)])
        return store.run_until(120).counted

    assert [counted(run) for run in runs] == [[], [], [("overrun", 1)]]


@on_both
@seeded
@given(timelines(taken_back_after=st.just(AT_ONCE)))
def test_among_retries_each_overrun_is_counted_once(driver, timeline):
    assert not check(driver, timeline)


@on_both
@seeded
@given(timelines(outages=some(OUTAGES), lag=hundredths(0, 1.5)), st.booleans())
def test_outages_invent_no_breach(driver, timeline, told):
    check(driver, timeline, told=told)


@on_both
@seeded
@given(
    timelines(
        steps=some(STEPS).filter(lambda steps: not 0 < abs(offset_at(steps, math.inf)) < 3),
        workers_step_too=st.booleans(),
        outages=some(OUTAGES, 0),
        lag=hundredths(0, 1.5),
    )
)
def test_clock_steps_invent_no_breach(driver, timeline):
    check(driver, timeline)


@on_both
def test_a_stall_that_follows_another_at_once_is_noticed_too(driver):
    outages = (Outage(0.0001, 2.6002), Outage(2.6101, 5.2102))
    jobs = [(0.0001, [Attempt(0.0101, 0, by_hand=False)])]

    assert not check(driver, Timeline(4, jobs, AT_ONCE, outages, lag=0.0001))


@on_both
@pytest.mark.parametrize("start", [8.53, 8.7, 9.0, 9.4])
def test_a_delete_that_waits_out_a_short_stall_is_no_breach(driver, start):
    jobs = [(0.0001, [Attempt(start / 10 + 0.01, 0, by_hand=False)])]

    assert not check(driver, Timeline(10, jobs, math.inf, (Outage(start, start + 1.5),), lag=1.0))
