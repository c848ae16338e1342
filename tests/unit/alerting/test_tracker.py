"""What the daemon keeps across restarts and gaps, and whose alert it is."""

import msgspec
import pytest

from laravel_queue_exporter.alerting.tracker import AlertTracker
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.alert_rules import AlertRules, Override, Silence
from laravel_queue_exporter.model.notifications import SavedAlerts
from laravel_queue_exporter.model.settings import Application, Connection, Settings
from laravel_queue_exporter.model.snapshot import Snapshot
from tests.support.alerts.samples import SERVER, samples

STALLED, WAIT_HIGH = "LaravelQueueStalled", "LaravelQueueWaitHigh"
HEALTHY = {"backlog_jobs": 0, "stalled_seconds": 0}


class Run:
    """One run of the daemon, which polls every 5 s."""

    def __init__(self, after=None, now=0, host="web-1", store="cache", **rules):
        address = RedisAddress(host=store, port=6379)
        application = Application(name="shop", connections=(Connection(name="redis", address=address),))
        settings = Settings(applications=(application,), alert_rules=AlertRules(**rules))
        saved = SavedAlerts(evaluated_at=after.now, alerts=after.tracker.alerts) if after else SavedAlerts()
        stored = msgspec.json.decode(msgspec.json.encode(saved), type=SavedAlerts)
        self.started, self.clock_step = now, 0
        self.tracker, self.server = AlertTracker(settings, stored, host, now), address.server

    def at(self, now, **gauges):
        self.now = now + self.clock_step
        snapshot = Snapshot(version="0", generated_at=self.now, watched_seconds=now - self.started)
        self.tracker.observe(snapshot, samples(server=self.server, **gauges), "http://monitor")
        problems = [alert.problem for alert in self.tracker.alerts]
        return {each.name: each for each in problems if each.name != "LaravelQueueSourceDown"}

    def first(self, start, condition, **gauges):
        """The time of the first poll whose problems meet the condition."""
        return next(now for now in range(start, start + 9000, 5) if condition(self.at(now, **gauges)))

    def wait_fires_at(self, start):
        return self.first(start, lambda found: found[WAIT_HIGH].state == "firing", wait_seconds=901)

    def wait_is_high(self, start, end):
        for now in range(start, end + 1, 5):
            self.at(now, wait_seconds=901)


@pytest.fixture
def stalled():
    run = Run()
    run.at(1, stalled_seconds=400)
    return run


def test_an_outage_keeps_the_last_texts_through_a_restart(stalled):
    run = Run(stalled, now=10)
    run.at(10, up=0)
    problem = run.at(90_000, up=0)[STALLED]
    assert (problem.state, problem.since) == ("firing", 1)
    assert "for 6m 40s." in problem.summary
    assert problem.runbook_url == "http://monitor/runbooks/LaravelQueueStalled.md"


def test_after_a_restart_a_gauge_has_two_polls_to_come_back(stalled):
    run = Run(stalled, now=10)
    assert [STALLED in run.at(now, **HEALTHY) for now in (10, 22, 23)] == [True, True, False]


def test_once_it_was_seen_again_it_resolves_at_once(stalled):
    run = Run(stalled, now=10)
    run.at(10, stalled_seconds=410)
    assert run.at(11, **HEALTHY) == {}


def test_a_queue_that_a_scan_has_not_found_yet_keeps_its_alert_for_ten_minutes(stalled):
    run = Run(stalled, now=10)
    assert run.first(10, lambda found: STALLED not in found) == 610


def test_a_failing_info_resolves_nothing():
    run, info = Run(), {(SERVER, "noeviction", "yes", "everysec"): 1}
    firing = run.at(1, redis_refusing_writes={(SERVER,): 1}, redis_info=info)
    assert run.at(6) == run.at(300) == firing != {}
    assert run.at(305, redis_refusing_writes={(SERVER,): 0}, redis_info=info) == {}


def test_a_removed_connection_resolves(stalled):
    run = Run(stalled, now=10)
    run.at(10, up=None)
    assert run.at(23, up=None) == {}


def test_an_alert_that_was_turned_off_resolves_even_in_an_outage(stalled):
    assert Run(stalled, now=10, overrides=(Override(alert=STALLED, enabled=False),)).at(10, up=0) == {}


def test_an_incident_that_was_silenced_outlasts_the_silence_in_an_outage(stalled):
    run = Run(stalled, now=10, silences=(Silence(match={"queue": "mail"}, until=100, reason="import"),))
    assert run.at(10, up=0)[STALLED].silence_reason == "import"
    assert run.at(200, up=0)[STALLED].silence_reason is None
    assert run.at(205, stalled_seconds=600)[STALLED].state == "firing"


@pytest.mark.parametrize(("stop", "hold_left"), [(0, 200), (1000, 200), (4000, 300)])
def test_a_hold_goes_on_after_a_short_stop_which_does_not_count(stop, hold_left):
    first = Run()
    first.wait_is_high(0, 100)
    run = Run(first, now=100 + stop)
    run.at(100 + stop, up=0)
    assert run.wait_fires_at(110 + stop) == 110 + stop + hold_left


def test_neither_a_pause_of_the_daemon_nor_the_moments_after_it_count():
    run = Run()
    run.wait_is_high(0, 100)
    assert run.wait_fires_at(1100) == 1320


def test_a_pause_does_not_use_up_the_wait_for_a_missing_queue(stalled):
    stalled.at(5)
    assert stalled.first(2000, lambda found: STALLED not in found) == 2620


@pytest.mark.parametrize("step", [3600, -3600])
def test_a_step_of_the_clock_changes_no_hold_and_no_alert_starts_in_the_future(step):
    run = Run(now=9000)
    run.wait_is_high(9000, 9100)
    run.clock_step = step
    assert run.wait_fires_at(9105) == 9300
    assert run.tracker.alerts[0].problem.since == min(9000, 9105 + step)


@pytest.mark.parametrize(
    ("store", "incidents"), [("cache", 1), ("127.0.0.1", 2), ("localhost", 2), ("::1", 2)]
)
def test_two_machines_share_an_alert_unless_the_store_is_local(store, incidents):
    runs = [Run(host=host, store=store) for host in ("web-1", "web-2")]
    for run in runs:
        run.at(1, stalled_seconds=400)
    assert len({alert.fingerprint for run in runs for alert in run.tracker.alerts}) == incidents


def test_an_open_alert_keeps_its_host_when_the_container_is_renamed():
    first = Run(store="localhost")
    first.at(1, stalled_seconds=400)
    second = Run(first, now=5, host="web-2", store="localhost")
    second.at(5, stalled_seconds=404)
    assert [alert.host for alert in second.tracker.alerts] == ["web-1"]
