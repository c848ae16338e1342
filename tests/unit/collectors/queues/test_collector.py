"""What the queues' collector does besides counting."""

import logging
import math

import pytest

from tests.support.simulation.driver import Run, Step
from tests.support.simulation.store import DRIVERS, SimulatedStore


class LockWitness(logging.Handler):
    """Notes, for each log line, whether the collector's lock was held."""

    def __init__(self, lock):
        super().__init__()
        self.lines, self._analysis_lock = [], lock

    def emit(self, record):
        self.lines.append((record.getMessage().split(":")[0], self._analysis_lock.locked()))


@pytest.mark.parametrize("driver", DRIVERS)
def test_no_log_line_is_written_under_the_collectors_lock(driver, cleanup):
    store = SimulatedStore(driver, [Run(0.2, math.inf)], lease=9, retry_after=9, steps=[Step(20, 3600)])
    witness, logger = LockWitness(store.runner._lock), logging.getLogger("laravel_queue_exporter")  # noqa: SLF001
    logger.addHandler(witness)
    cleanup.callback(logger.removeHandler, witness)

    store.run_until(30)

    assert [line.split()[:2] for line, _ in witness.lines] == [["Lease", "breached"], ["The", "clock"]]
    assert [held for _, held in witness.lines] == [False, False]


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("step", [-3600, 3600])
def test_a_breach_keeps_its_age_through_a_step_of_the_clock_and_a_restart(driver, step):
    options = {"lease": 9, "retry_after": 9, "steps": [Step(20, step)]}
    before = SimulatedStore(driver, [Run(0.2, 15)], **options).run_until(30)
    after = SimulatedStore(driver, [], at=40, saved=before.state.save(), **options)

    queue = after.run_until(50).queue
    assert queue.counted_at - queue.breaches[0].at == pytest.approx(40, abs=5)
    assert [after.sleep_until(at - 6).run_until(at).queue.breach_counts[0].recent for at in (3600, 3620)] == [
        1,
        0,
    ]


@pytest.mark.parametrize("driver", DRIVERS)
def test_only_a_breach_that_may_open_an_incident_is_urgent(driver):
    classes = ["Import", "Import", "Export", "Import"]
    runs = [
        Run(10.2 * n, 10.2 * n + 9.5, f"job-{n}", row_id=n + 1, job_class=name)
        for n, name in enumerate(classes)
    ]

    store = SimulatedStore(driver, runs, lease=9, retry_after=9).run_until(50)

    assert (len(store.breaches), store.urgent_signals) == (4, 2)
