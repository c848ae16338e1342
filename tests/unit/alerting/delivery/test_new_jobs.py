"""New jobs on an open alert are sent, so that an incident that was closed by hand opens again."""

import time
from dataclasses import replace

import msgspec
import pytest
import yaml

from laravel_queue_exporter.alerting.catalogue import ALERTS
from laravel_queue_exporter.alerting.delivery.dispatcher import Dispatcher
from laravel_queue_exporter.alerting.delivery.senders import send
from laravel_queue_exporter.alerting.evidence import Evidence
from laravel_queue_exporter.alerting.tracker import AlertTracker
from laravel_queue_exporter.metrics.catalogue import samples_of
from laravel_queue_exporter.model.horizon import HorizonView, Proof
from laravel_queue_exporter.model.notifications import SavedAlerts, SavedReceiver, TrackedAlert
from laravel_queue_exporter.model.receivers import Receiver
from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.model.snapshot import BreachCount, CrashLoop, Problem
from tests.support.alerts.receivers import Mailbox, PagerDuty, Webhook
from tests.support.servers.alertmanager import AlertmanagerServer
from tests.support.system.programs import CHECKOUT
from tests.unit.terminal import snapshots as make

LABELS = {"application": "shop", "connection": "redis", "queue": "default", "job_class": "A"}


def alert(*jobs, state="firing"):
    problem = Problem(name="A", severity="critical", labels=LABELS, summary="Late.", fix="", state=state)
    return TrackedAlert(problem=problem, fired=True, jobs=jobs)


class Pager:
    """One receiver of a daemon that restarts before every evaluation."""

    def __init__(self, kind="webhook", url="", **options):
        self.receiver, self.saved = Receiver(name="r", type=kind, url=url, **options), SavedReceiver()
        self.start = time.time() - 3600

    def notifications(self, seconds, *alerts):
        stored = msgspec.json.decode(msgspec.json.encode(self.saved), type=SavedReceiver)
        dispatcher = Dispatcher(self.receiver, stored)
        dispatcher.dispatch({each.fingerprint: each for each in alerts}, round(self.start) + seconds)
        self.saved = replace(dispatcher.saved_state(), outbox=[])
        return dispatcher.outbox.notifications

    def news(self, seconds, *alerts):
        return [each.alerts[0].new_jobs for each in self.notifications(seconds, *alerts)]

    def send(self, seconds, *alerts):
        for notification in self.notifications(seconds, *alerts):
            send(self.receiver, notification, "http://monitor")


def test_new_jobs_are_sent_once_and_at_most_every_five_minutes():
    pager = Pager()

    assert pager.news(0, alert("a")) == [()]
    assert pager.news(10, alert("b", "a")) == pager.news(299, alert("c", "b", "a")) == []
    assert pager.news(300, alert("c", "b", "a")) == [("c", "b")]
    assert pager.news(900, alert("c")) == pager.news(905, alert("a", "c")) == []
    assert pager.news(910, alert("d", "a", "c")) == [("d",)]
    assert pager.news(5 * 3600, alert("d")) == [()]


def test_new_jobs_wait_for_the_end_of_a_silence():
    pager = Pager()
    pager.news(0, alert("a"))

    assert pager.news(600, alert("b", "a", state="silenced")) == []
    assert pager.news(900, alert("b", "a")) == [("b",)]


def test_the_job_that_an_earlier_release_named_is_not_new():
    pager = Pager()
    pager.news(0, replace(alert(), problem=replace(alert().problem, summary="Latest: job 1234.")))

    assert pager.news(600, alert("1234")) == []


def test_pagerduty_a_webhook_and_a_mail_are_given_the_uuids():
    with PagerDuty() as pagerduty, Webhook() as webhook, Mailbox() as mailbox:
        for pager in (
            Pager("pagerduty", pagerduty.url, token=pagerduty.routing_key),
            Pager("webhook", webhook.url),
            Pager("apprise", mailbox.receiver["urls"][0]),
        ):
            pager.send(0, alert("job-1"))
            pagerduty.open = {} if pager.receiver.type == "pagerduty" else pagerduty.open
            pager.send(300, alert("job-3", "job-2", "job-1"))

    first, second = pagerduty.incidents
    assert first["dedup_key"] == second["dedup_key"]
    for text in (
        second["payload"]["summary"],
        webhook.bodies[1]["alerts"][0]["annotations"]["description"],
        mailbox.messages[1].get_body(("plain",)).get_content(),
    ):
        assert "Late. New jobs: job-3, job-2." in text


def test_alertmanager_gets_a_second_alert_that_lasts_until_the_next_jobs_or_the_end():
    """It notifies only when a group gains or loses an alert, and never for a changed text."""
    pager = Pager("alertmanager", group_by=(), repeat_interval=60)

    def sent(seconds, *alerts):
        (notification,) = pager.notifications(seconds, *alerts)
        return [(each.labels.get("new_job"), not each.ended_at) for each in notification.alerts]

    assert sent(0, alert("a")) == sent(240, alert("b", "a")) == [(None, True)]
    assert sent(300, alert("b", "a")) == sent(360, alert("c", "b")) == [(None, True), ("b", True)]
    assert sent(600, alert("c", "b")) == [(None, True), ("c", True), ("b", False)]
    assert sent(610) == [(None, False), ("c", False)]


def test_through_the_example_of_alertmanager_new_jobs_reopen_the_same_incident():
    def breach(*jobs):
        named = replace(alert().problem, name="LaravelQueueLeaseBreached")
        return replace(alert(*jobs), problem=named)

    route = yaml.safe_load((CHECKOUT / "alerts/alertmanager.yml").read_text())["route"]
    (paging,) = (each for each in route["routes"] if each["receiver"] == "pager")
    paging = {name: paging[name] for name in paging.keys() - {"matchers"}} | {"group_interval": "100ms"}
    with PagerDuty() as pagerduty:
        configs = [{"url": pagerduty.url, "routing_key": pagerduty.routing_key}]
        config = {"route": paging, "receivers": [{"name": "pager", "pagerduty_configs": configs}]}
        with AlertmanagerServer(config) as alertmanager:
            pager = Pager("alertmanager", alertmanager.url, group_by=(), repeat_interval=60)
            pager.send(0, breach("job-1"))
            pagerduty.wait_for(lambda: pagerduty.open)
            pagerduty.open.clear()
            pager.send(300, breach("job-2", "job-1"))
            pagerduty.wait_for(lambda: pagerduty.open)

    first, second = pagerduty.incidents
    assert first["dedup_key"] == second["dedup_key"]
    assert "New jobs: job-2." in second["payload"]["custom_details"]["firing"]


def breaches(timeout):
    other = "safe" if timeout == "unsafe" else "unsafe"
    found = [(4, "c", timeout), (3, "x", other), (2, None, timeout), (1, "b", timeout), (0, "c", timeout)]
    queue = make.queue(
        breaches=tuple(
            make.breach(at=at, uuid=uuid, job_class="A", timeout=kind) for at, uuid, kind in found
        ),
        breach_counts=(BreachCount(job_class="A", timeout=timeout, total=4, recent=4),),
    )
    return make.snapshot(queues=(queue,))


def proofs(kind):
    place = {"at": 0, "connection": "redis", "queue": "default", "job_class": "A"}
    found = tuple(Proof(kind=kind, uuid=uuid, **place) for uuid in "cb")
    view = HorizonView(application="shop", prefix="", state="running", down_seconds=0, proofs=found)
    return make.snapshot(horizon=(view,))


LOOPS = tuple(CrashLoop(uuid=uuid, job_class="A", breaches=3) for uuid in "cb")


@pytest.mark.parametrize(
    ("name", "snapshot"),
    [
        ("LeaseBreached", breaches("unsafe")),
        ("JobAbandoned", breaches("safe")),
        ("JobRanTwice", proofs("double_run")),
        ("FailedJobFinished", proofs("failed_but_finished")),
        ("CrashLoop", make.snapshot(queues=(make.queue(crash_loops=LOOPS),))),
    ],
)
def test_an_alert_on_jobs_gives_each_once_and_the_newest_first(name, snapshot):
    (rule,) = (each for each in ALERTS if each.name == f"LaravelQueue{name}")

    assert rule.describe(Evidence(snapshot), LABELS).jobs == ("c", "b")


def test_an_alert_keeps_its_jobs_through_an_outage():
    tracker = AlertTracker(Settings(applications=()), SavedAlerts(), "web-1", make.NOW)

    for snapshot in (breaches("unsafe"), make.snapshot(sources=(make.source(up=False),))):
        tracker.observe(snapshot, samples_of(snapshot), "http://monitor")
        assert [each.jobs for each in tracker.alerts if each.fired] == [("c", "b")]
