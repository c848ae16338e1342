"""An idle store, or one of hundreds on a server, is read less often, and still has every lease watched."""

import math

import pytest

from tests.support.simulation.clock import START
from tests.support.simulation.driver import Run
from tests.support.simulation.store import DRIVERS, SimulatedStore

on_both = pytest.mark.parametrize("driver", DRIVERS)


def reads_a_minute(store, start, end):
    return sum(start <= at < end for at in store.run_until(end).driver.read_times) * 60 / (end - start)


@pytest.mark.parametrize(
    ("driver", "options", "reads"),
    [
        ("database", {"retry_after": 90}, 6),
        ("database", {"retry_after": None}, 6),
        ("database", {"retry_after": 90, "slowdown": 25}, 1),
        ("database", {"retry_after": 30, "slowdown": 25}, 4),
        ("redis", {"retry_after": 90}, 12),
        ("redis", {"retry_after": None}, 24),
        ("redis", {"retry_after": 90, "interval": 60}, 2),
    ],
)
def test_an_idle_store_is_read_a_few_times_a_minute(driver, options, reads):
    store = SimulatedStore(driver, [], lease=90, **options)

    assert reads_a_minute(store, 180, 480) == reads


@on_both
@pytest.mark.parametrize("lease", [4, 30, 90])
@pytest.mark.parametrize("options", [{}, {"interval": 60}, {"slowdown": 25}], ids=str)
def test_the_first_job_after_a_quiet_spell_is_caught_whenever_it_starts(driver, lease, options):
    for start in (200 + number * (lease / 7 + 0.13) for number in range(7)):
        deadline = math.floor(start) + lease
        overrun, healthy = Run(start, deadline + 0.01), Run(start, deadline - 1, "healthy", row_id=2)
        store = SimulatedStore(driver, [overrun, healthy], lease=lease, retry_after=lease, **options)

        assert store.run_until(deadline + 2).counted == [("job", 1)]
        assert store.state.schedule.late_checks == 0


@on_both
def test_work_brings_back_the_full_pace_for_as_long_as_it_lasts(driver):
    store = SimulatedStore(driver, [Run(200, 400)], lease=900, retry_after=900)

    assert reads_a_minute(store, 220, 400) >= 60 > reads_a_minute(store, 480, 600)


def test_long_leases_whose_stamps_fit_are_not_checked_until_a_deadline_is_near():
    store = SimulatedStore("redis", [Run(10.2, 100.01)], lease=90, retry_after=90, slowdown=8).run_until(105)

    assert reads_a_minute(store, 12, 92) < 40
    assert START + 99.5 <= store.breaches[0].at < START + 100


@on_both
def test_no_lease_is_missed_just_as_the_store_turns_idle(driver):
    for start in range(60, 190, 6):
        runs = [Run(1, 4, "first"), Run(start + 0.2, start + 30.01, row_id=2)]
        store = SimulatedStore(driver, runs, lease=30, retry_after=30, interval=60)

        assert store.run_until(start + 32).counted == [("job", 1)]
