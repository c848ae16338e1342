"""An incident resolves when its cause has gone, and not before. Both paths must agree."""

import pytest

from laravel_queue_exporter.alerting.prometheus.rule_file import RuleFile
from tests.support.alerts.both_paths import incidents
from tests.support.alerts.samples import QUEUE, SERVER, samples

MAIL = "shop redis mail"
INFO = ("noeviction", "yes", "everysec")


@pytest.fixture
def run(tmp_path):
    def run(names, *phases, **options):
        """Each phase is its minutes and its gauges. The result is in minutes too."""
        steps = [samples(build_info={("1",): 1}, **gauges) for count, gauges in phases for _ in range(count)]
        found = incidents(tmp_path, RuleFile(), names, steps, 60, **options)
        return [(first // 60, last // 60, labels) for first, last, labels in found]

    return run


def queue(**gauges):
    return {"backlog_jobs": 1} | gauges


def test_a_warning_that_turns_critical_ends_with_the_critical_alert(run):
    def horizon(down, stranded):
        return {
            "source_up": {("shop", "", SERVER, "horizon"): 1},
            "horizon_down_seconds": {("shop",): down},
            "horizon_stranded_seconds": stranded,
        }

    assert run("HorizonDown", (12, horizon(60, 0)), (3, horizon(900, 400)), (2, horizon(0, 0))) == [
        (10, 14, "warning shop"),
        (12, 14, "critical shop"),
    ]


def test_a_backlog_that_stops_growing_in_a_stall_has_not_recovered(run):
    phases = (2, queue(backlog_growing_seconds=999)), (3, queue(stalled_seconds=400)), (2, queue())

    assert run("BacklogGrowing Stalled", *phases) == [(0, 4, f"warning {MAIL}"), (2, 4, f"critical {MAIL}")]


def test_a_wait_that_outlasts_a_stall_and_a_pause_is_one_incident(run):
    waiting = queue(wait_seconds=999)
    phases = (6, waiting), (2, waiting | {"stalled_seconds": 400}), (2, waiting | {"paused": 1}), (2, waiting)

    assert run("WaitHigh", *phases, (1, queue(paused=1))) == [(5, 11, f"warning {MAIL}")]


def test_a_lease_that_runs_out_is_no_recovery_from_being_near_expiry(run):
    near = queue(duplicate_risk_jobs={(*QUEUE, "near_expiry"): 1})
    breached = queue(recent_lease_breaches={(*QUEUE, "A", "unsafe"): 1})

    assert run("LeaseNearExpiry", (1, near), (3, breached), (1, queue())) == [(0, 3, f"warning {MAIL}")]


def test_a_risk_to_locks_that_becomes_a_risk_to_jobs_stays_open(run):
    def at_risk(what):
        return {"redis_info": {(SERVER, *INFO): 1}, "redis_eviction_unsafe": {(SERVER, what): 1}}

    assert run("RedisEvictionUnsafe", (1, at_risk("latent")), (2, at_risk("jobs")), (1, at_risk("none"))) == [
        (0, 2, f"info {SERVER}"),
        (1, 2, f"warning {SERVER}"),
    ]


def test_a_relabelled_alert_is_held_through_an_outage_and_ends_with_its_cause(run):
    def relabel(labels):
        return {"lane": "slow"} if "queue" in labels else {}

    stalled = queue(stalled_seconds=400)
    phases = (1, stalled), (3, {"up": 0}), (1, stalled), (2, queue(stalled_seconds=0))

    assert run("Stalled", *phases, relabel=relabel) == [(0, 4, f"critical {MAIL}")]
    assert run("Stalled", (1, stalled), (2, queue()), relabel=relabel) == [(0, 0, f"critical {MAIL}")]


def test_a_cluster_primary_that_no_source_names_is_held_while_it_cannot_be_read(run):
    def primary(refusing):
        return {"redis_info": {("other", *INFO): 1}, "redis_refusing_writes": {("other",): refusing}}

    phases = (1, primary(1)), (3, {}), (1, primary(1)), (2, primary(0))

    assert run("RedisRefusingWrites", *phases) == [(0, 4, "critical other")]


@pytest.mark.parametrize("outage", [0, 15])
def test_a_missing_queue_keeps_its_alert_for_ten_minutes_in_which_its_source_is_up(run, outage):
    phases = (1, queue(stalled_seconds=400)), (outage, {"up": 0}), (12, {})

    assert run("Stalled", *phases) == [(0, outage + 10, f"critical {MAIL}")]
