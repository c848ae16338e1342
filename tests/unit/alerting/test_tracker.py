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

STALLED = "LaravelQueueStalled"
HEALTHY = {"backlog_jobs": 0, "stalled_seconds": 0}


class Run:
    """One run of the daemon, which polls every 5 s."""

    def __init__(self, after=None, now=0, host="web-1", store="cache", **rules):
        address = RedisAddress(host=store, port=6379)
        application = Application(name="shop", connections=(Connection(name="redis", address=address),))
        settings = Settings(applications=(application,), alert_rules=AlertRules(**rules))
        saved = SavedAlerts(evaluated_at=after.now, alerts=after.tracker.alerts) if after else SavedAlerts()
        stored = msgspec.json.decode(msgspec.json.encode(saved), type=SavedAlerts)
        self.tracker, self.server = AlertTracker(settings, stored, host, now), address.server

    def at(self, now, **gauges):
        self.now = now
        snapshot = Snapshot(version="0", generated_at=now, watched_seconds=1)
        self.tracker.observe(snapshot, samples(server=self.server, **gauges), "http://monitor")
        problems = [alert.problem for alert in self.tracker.alerts]
        return {each.name: each for each in problems if each.name != "LaravelQueueSourceDown"}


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
    assert [STALLED in run.at(now) for now in (10, 609, 610)] == [True, True, False]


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


@pytest.mark.parametrize(("restart", "state"), [(301, "firing"), (4000, "pending")])
def test_a_hold_clock_outlasts_a_short_stop(restart, state):
    first = Run()
    first.at(1, wait_seconds=901)
    run = Run(first, now=restart)
    run.at(restart, up=0)
    assert run.at(restart + 1, wait_seconds=1200)["LaravelQueueWaitHigh"].state == state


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
