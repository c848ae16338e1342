"""Hold times, overrides, inhibition, silences and outages."""

from laravel_queue_exporter.alerting.evaluator import Evaluator
from laravel_queue_exporter.model.alert_rules import AlertRules, Override, Silence
from tests.support.alerts.samples import QUEUE, SERVER, samples

STALLED, WAIT_HIGH = "LaravelQueueStalled", "LaravelQueueWaitHigh"


def new_evaluator(*overrides, silences=()):
    return Evaluator(AlertRules(overrides=overrides, silences=tuple(silences)))


def states(evaluator, now, **gauges):
    active = evaluator.evaluate(
        samples(**gauges), now, now, lambda each, source: each.fired and source != "up"
    )
    return {each.alert.name: each.state for each in active if each.alert.name != "LaravelQueueSourceDown"}


def test_an_alert_is_pending_for_its_hold_time_and_a_gap_starts_that_again():
    evaluator = new_evaluator()
    assert states(evaluator, 0, wait_seconds=901) == {WAIT_HIGH: "pending"}
    assert states(evaluator, 100, wait_seconds=900) == {}
    assert states(evaluator, 200, wait_seconds=901) == {WAIT_HIGH: "pending"}
    assert states(evaluator, 499, wait_seconds=901) == {WAIT_HIGH: "pending"}
    assert states(evaluator, 500, wait_seconds=901) == {WAIT_HIGH: "firing"}
    assert states(evaluator, 501, wait_seconds=0) == {}


def test_the_first_override_that_matches_wins_whole():
    evaluator = new_evaluator(
        Override(alert=STALLED, match={"queue": "mail"}, threshold=10),
        Override(alert=STALLED, match={"queue": "reports"}, hold=60),
        Override(alert=STALLED, enabled=False),
    )
    stalled = {QUEUE: 11, ("shop", "redis", "reports"): 301, ("shop", "redis", "other"): 999}
    active = evaluator.evaluate(samples(stalled_seconds=stalled), 0)
    assert {each.labels["queue"]: each.state for each in active} == {"mail": "firing", "reports": "pending"}


def test_a_stall_inhibits_the_wait_by_its_condition_under_its_own_overrides():
    def after_hold(evaluator):
        states(evaluator, 0, stalled_seconds=1000, wait_seconds=1000)
        return states(evaluator, 300, stalled_seconds=1000, wait_seconds=1000)

    assert after_hold(new_evaluator()) == {STALLED: "firing"}
    assert after_hold(new_evaluator(Override(alert=STALLED, hold=600))) == {STALLED: "pending"}
    assert after_hold(new_evaluator(Override(alert=STALLED, threshold=1800))) == {WAIT_HIGH: "firing"}
    assert after_hold(new_evaluator(Override(alert=STALLED, enabled=False))) == {WAIT_HIGH: "firing"}
    silence = Silence(match={"alertname": STALLED}, until=999, reason="deploy")
    assert after_hold(new_evaluator(silences=[silence])) == {STALLED: "silenced"}


def test_evictions_alert_only_where_jobs_are_at_risk():
    evictions = {"redis_recent_evictions": {(SERVER,): 5}}
    assert states(new_evaluator(), 0, **evictions) == {}
    at_risk = states(new_evaluator(), 0, redis_eviction_unsafe={(SERVER, "jobs"): 1}, **evictions)
    assert at_risk["LaravelQueueRedisEvicting"] == "firing"


def test_the_hold_starts_when_a_silence_ends():
    evaluator = new_evaluator(silences=[Silence(match={"queue": "mail"}, until=1000, reason="import")])
    seen = [states(evaluator, now, wait_seconds=901)[WAIT_HIGH] for now in (0, 999, 1000, 1299, 1300)]
    assert seen == ["silenced", "silenced", "pending", "pending", "firing"]


def test_a_silence_needs_every_one_of_its_labels():
    evaluator = new_evaluator(
        silences=[Silence(match={"queue": "mail", "job_class": "A"}, until=9, reason="known")]
    )
    assert states(evaluator, 0, stalled_seconds=301) == {STALLED: "firing"}


def test_an_outage_holds_what_is_firing_and_drops_what_is_pending():
    evaluator = new_evaluator()
    before = states(evaluator, 0, stalled_seconds=301, redis_memory_used_ratio={(SERVER,): 0.95})
    assert before == {STALLED: "firing", "LaravelQueueRedisMemoryHigh": "pending"}
    assert states(evaluator, 10, up=0) == {STALLED: "firing"}
    assert states(evaluator, 9000, up=None) == {STALLED: "firing"}
    assert states(evaluator, 9001, stalled_seconds=0) == {}


def test_a_failure_alert_is_held_by_its_own_source_alone():
    evaluator, table = new_evaluator(), ("shop", "", "db:3306", "failed_jobs")
    firing = {"LaravelQueueFailuresHigh": "firing"}
    assert (
        states(evaluator, 0, source_up={table: 1}, recent_failures={(*QUEUE, "A", "exception"): 11}) == firing
    )
    assert states(evaluator, 1, source_up={table: 0}) == firing
    assert states(evaluator, 2, up=0, source_up={table: 1}) == {}
