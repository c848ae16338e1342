"""A few seeds of `make simulate`, and proof that its checks can fail."""

from unittest.mock import patch

import pytest

from laravel_queue_exporter.alerting.rules.backlog import STALLED
from laravel_queue_exporter.collectors.queues.leases import tracker
from laravel_queue_exporter.model.alert_rules import Override
from tests.simulation.seeds import run_seed
from tests.simulation.simulation import simulation


# The last two have double runs while the store's clock is off.
@pytest.mark.parametrize("seed", [*range(4), 752635732, 936435279])
def test_a_seed_has_no_violation(seed):
    result = run_seed(seed)

    assert not result.violations, result.report


def test_a_seed_gives_the_same_timeline_each_time():
    first, second = (run_seed(1, whole_timeline=True).report for _ in range(2))

    assert "FIRING" in first
    assert first == second


@pytest.mark.parametrize(("threshold", "kind"), [(60, "false Stalled"), (900, "missed stall")])
def test_a_stall_that_pages_too_soon_or_too_late_is_a_violation(threshold, kind):
    with simulation("redis") as sim:
        sim.exporter.overrides = (Override(alert=STALLED.name, threshold=threshold),)
        sim.exporter.start()
        sim.app.dispatch()
        sim.run(400)

        assert [each.kind for each in sim.checks.finish()] == [kind]


@pytest.mark.parametrize(
    ("lead", "past_deadline", "kind"), [(0.5, -0.3, "false breach"), (-30, 5, "missed double run")]
)
def test_a_wrong_verdict_on_a_lease_is_a_violation(lead, past_deadline, kind):
    with (
        patch.object(tracker, "FINAL_LEAD", lead),
        patch.object(tracker.LeaseTracker, "_may_have_run_out", lambda *_: False),
        patch.object(tracker, "_LATE_SECONDS", -30),
        simulation("redis", lease=10, retry_after=10) as sim,
    ):
        sim.exporter.start()
        sim.supervise(2, sleep=0.1, tries=3)
        sim.app.dispatch(past_deadline=past_deadline)
        sim.run(100)

        assert [each.kind for each in sim.checks.finish()] == [kind]
