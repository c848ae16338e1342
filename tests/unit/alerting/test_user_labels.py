"""The user's labels on the daemon's alerts, from the settings to the receivers."""

from dataclasses import replace

import msgspec

from laravel_queue_exporter.alerting.delivery import wording
from laravel_queue_exporter.alerting.delivery.dispatcher import Dispatcher
from laravel_queue_exporter.alerting.problems import problems_of_single_run
from laravel_queue_exporter.alerting.tracker import AlertTracker
from laravel_queue_exporter.metrics.applications import applications_report
from laravel_queue_exporter.metrics.catalogue import samples_of
from laravel_queue_exporter.metrics.exposition import Renderer
from laravel_queue_exporter.model.alert_rules import AlertRules, Silence
from laravel_queue_exporter.model.notifications import Notification, SavedAlerts, SavedReceiver
from laravel_queue_exporter.model.receivers import Receiver
from laravel_queue_exporter.model.settings import Application, Settings
from tests.support.product.metrics import Metrics
from tests.unit.terminal import snapshots as make

SETTINGS = Settings(applications=())
STALL = (make.queue(stalled_seconds=400),)


def snapshot_of(labels, **parts):
    applications = [
        Application(name=name, connections=(), labels=tuple(each.items())) for name, each in labels.items()
    ]
    placeholder = Application(name="unnamed", connections=(), named=False)
    report = applications_report(Settings(applications=(*applications, placeholder)))
    return make.snapshot(applications=report.applications, **parts)


def observed(tracker, snapshot):
    tracker.observe(snapshot, samples_of(snapshot), "http://monitor")
    return {alert.fingerprint: alert for alert in tracker.alerts if alert.fired}


def new_tracker(alerts=()):
    saved = msgspec.json.decode(msgspec.json.encode(SavedAlerts(alerts=list(alerts))), type=SavedAlerts)
    return AlertTracker(SETTINGS, saved, "web-1", make.NOW)


def test_every_application_has_a_series_and_a_server_has_what_its_applications_share():
    web = {"team": 'w"e\\b', "tier": "1"}
    places = (("shop", "a"), ("blog", "a"), ("shop", "b"), ("discovered", "b"), ("shop", "c"))
    snapshot = snapshot_of(
        {"shop": web, "blog": web | {"tier": "2"}},
        sources=tuple(make.source(application=name, server=server) for name, server in places),
        redis_servers=(make.redis_server(server="a cluster's primary"),),
    )

    metrics = Metrics(Renderer().render(samples_of(snapshot)).decode())

    assert [each.labels for each in metrics.find("application_info")] == [
        {"application": "shop", **web},
        {"application": "blog", **web, "tier": "2"},
        {"application": "discovered"},
    ]
    assert [each.labels for each in metrics.find("server_info")] == [
        {"server": "a", "team": web["team"]},
        {"server": "b"},
        {"server": "c", **web},
        {"server": "a cluster's primary"},
    ]


def test_a_changed_label_moves_an_open_incident_to_its_new_receiver_at_once():
    tracker, told = new_tracker(), []
    dispatchers = {
        team: Dispatcher(Receiver(name=team, type="webhook", url="", match={"team": team}), SavedReceiver())
        for team in ("web", "ops")
    }
    down = {"sources": (make.source(up=False),)}

    for team, parts in (("web", {"queues": STALL}), ("ops", down), ("ops", {"queues": (make.queue(),)})):
        alerts = observed(tracker, snapshot_of({"shop": {"team": team}}, **parts))
        for dispatcher in dispatchers.values():
            dispatcher.dispatch(alerts, make.NOW)
        told.append([[bool(n.firing) for n in each.outbox.notifications] for each in dispatchers.values()])

    assert told == [[[True], []], [[True, False], [True]], [[True, False], [True, False]]]


def test_a_restart_keeps_the_incident_even_before_its_application_is_found_again():
    before = observed(new_tracker(), snapshot_of({"shop": {"team": "web"}}, queues=STALL))

    assert observed(new_tracker(before.values()), snapshot_of({}, sources=())) == before


def test_a_message_lists_the_labels_apart_from_its_subject():
    snapshot = snapshot_of({"shop": {"team": "{web}", "value": "high"}}, queues=STALL)
    [alert] = observed(new_tracker(), snapshot).values()
    notification = Notification(at=0, labels={}, alerts=(alert,))

    assert wording.title(notification) == "[CRITICAL] LaravelQueueStalled shop/redis/default"
    assert "nothing has been taken for 6m 40s" in alert.problem.summary
    assert "\nLabels: team={web}, value=high\n" in wording.body(notification, "")
    assert "Labels: team={web}, value=high" in make.report(replace(snapshot, problems=(alert.problem,)))


def test_a_single_run_labels_and_silences_its_own_signs():
    snapshot = snapshot_of({"shop": {"team": "web"}}, queues=(make.queue(ready=3, unattended=True),))
    rules = AlertRules(silences=(Silence(match={"team": "web"}, until=make.NOW + 1, reason="move"),))

    [problem] = problems_of_single_run(snapshot, samples_of(snapshot), replace(SETTINGS, alert_rules=rules))

    assert (problem.labels["team"], problem.state) == ("web", "silenced")
