"""An exception while one alert is put into words costs that alert its details, and nothing else."""

from dataclasses import replace

import msgspec
import pytest

from laravel_queue_exporter.alerting import problems
from laravel_queue_exporter.alerting.alert import Alert
from laravel_queue_exporter.alerting.evidence import Evidence
from laravel_queue_exporter.alerting.faults import mark_sources_down
from laravel_queue_exporter.alerting.rules.backlog import STALLED
from laravel_queue_exporter.alerting.rules.leases import LEASE_BREACHED
from laravel_queue_exporter.alerting.tracker import AlertTracker
from laravel_queue_exporter.metrics.catalogue import samples_of
from laravel_queue_exporter.model.notifications import SavedAlerts
from laravel_queue_exporter.model.settings import Settings
from tests.unit.terminal import snapshots as make

SETTINGS = Settings(applications=())
SECRET = "card 4111"
SUMMARY = "Work is waiting on shop/redis/mail, and nothing has been taken for 6m 40s."
FAULT = (
    "the exporter failed to describe LaravelQueueStalled (KeyError). "
    "Report this bug, with the traceback from the exporter's log."
)
SHOP = ("shop", "redis", "127.0.0.1:6379", "queues")
SOURCES = (make.source(), make.source(application="blog"), make.source(connection="", source="failed_jobs"))


def fail(*_):
    raise KeyError(SECRET)


@pytest.fixture
def broken(monkeypatch):
    """While this set holds a queue's name, every `describe` for that queue raises."""
    names, working = {"mail"}, Evidence.queues
    monkeypatch.setattr(
        Evidence, "queues", lambda self, labels: (fail if labels["queue"] in names else working)(self, labels)
    )
    return names


def snapshot_of(now=0, **stalls):
    """The stalled seconds of each of the shop's queues, by name."""
    queues = (make.queue(queue=name, ready=3, stalled_seconds=seconds) for name, seconds in stalls.items())
    return make.snapshot(generated_at=now, sources=SOURCES, queues=tuple(queues))


class Daemon:
    """Publishes as the monitor does: it evaluates the snapshot first, and then marks sources down."""

    def __init__(self):
        self.tracker = AlertTracker(SETTINGS, SavedAlerts(), "web-1", 0)

    def publish(self, snapshot):
        self.tracker.observe(snapshot, samples_of(snapshot), "http://monitor")
        found = tuple(alert.problem for alert in self.tracker.alerts)
        return mark_sources_down(replace(snapshot, problems=found), self.tracker.faults)


def by_queue(found):
    return {problem.labels["queue"]: problem for problem in found}


def states(snapshot):
    """Whether the shop's queues are shown as up, and each alert's state and start."""
    alerts = {name: (each.state, each.since) for name, each in by_queue(snapshot.problems).items()}
    return snapshot.sources[0].up, alerts


def single_run(snapshot):
    return problems.problems_of_single_run(snapshot, samples_of(snapshot), SETTINGS)


@pytest.mark.usefixtures("broken")
@pytest.mark.parametrize("evaluate", [lambda each: Daemon().publish(each).problems, single_run])
def test_the_alert_fires_with_its_rules_texts_and_others_keep_their_details(evaluate):
    found = by_queue(evaluate(snapshot_of(mail=400, reports=400)))

    assert (found["mail"].state, found["mail"].summary, found["mail"].fix) == ("firing", SUMMARY, STALLED.fix)
    assert found["reports"].summary == f"{SUMMARY.replace('mail', 'reports')} Ready: 3, reserved: 0."


@pytest.mark.usefixtures("broken")
def test_only_the_alerts_source_is_down_and_only_the_exceptions_type_is_shown():
    daemon = Daemon()

    published = daemon.publish(snapshot_of(mail=400))

    assert daemon.tracker.faults == {SHOP: FAULT}
    assert published.sources == (replace(SOURCES[0], up=False, error=FAULT), *SOURCES[1:])
    assert SECRET.encode() not in msgspec.json.encode([published, daemon.tracker.alerts])


@pytest.mark.usefixtures("broken")
def test_the_source_stays_down_and_the_alert_stays_firing_until_the_condition_ends():
    daemon = Daemon()

    seen = [states(daemon.publish(snapshot_of(now, mail=400 + now))) for now in range(0, 3600, 5)]

    assert seen == [(False, {"mail": ("firing", 0)})] * 720
    assert states(daemon.publish(snapshot_of(3600, mail=0))) == (True, {})


def test_the_source_and_the_details_come_back_when_the_fault_ends(broken):
    daemon = Daemon()
    daemon.publish(snapshot_of(0, mail=395))
    broken.clear()

    published = daemon.publish(snapshot_of(5, mail=400))

    assert states(published) == (True, {"mail": ("firing", 0)})
    assert published.problems[0].summary == f"{SUMMARY} Ready: 3, reserved: 0."


@pytest.mark.usefixtures("broken")
def test_another_alert_of_the_source_resolves_during_the_fault():
    daemon = Daemon()
    daemon.publish(snapshot_of(0, mail=400, reports=400))

    assert states(daemon.publish(snapshot_of(5, mail=405, reports=0))) == (False, {"mail": ("firing", 0)})


@pytest.mark.usefixtures("broken")
def test_a_real_outage_keeps_its_own_error_and_holds_the_alert():
    daemon, down = Daemon(), make.source(up=False, error="Connection refused.")
    daemon.publish(snapshot_of(0, mail=400))

    outage = replace(snapshot_of(5), sources=(down,))
    published = daemon.publish(outage)

    assert published.sources == mark_sources_down(outage, {SHOP: FAULT}).sources == (down,)
    assert [each.summary for each in published.problems if each.state == "firing"] == [SUMMARY]


def test_the_traceback_is_logged_once_for_all_queues_and_evaluations(broken, caplog):
    daemon = Daemon()
    broken.add("reports")

    for now in (0, 5, 10):
        daemon.publish(snapshot_of(now, mail=400, reports=400))

    assert [record.exc_info[0] for record in caplog.records] == [KeyError]


def test_an_alert_whose_summary_cannot_be_written_fires_with_its_title(monkeypatch):
    monkeypatch.setattr(Alert, "format_value", fail)

    (problem,) = Daemon().publish(snapshot_of(mail=400)).problems

    assert (problem.state, problem.summary, problem.fix) == (
        "firing",
        "Stalled: shop/redis/mail",
        STALLED.fix,
    )


def test_a_single_run_reports_an_expired_lease_whose_details_cannot_be_written(monkeypatch):
    monkeypatch.setattr(problems, "timers_text", fail)
    queue = make.queue(leases=(make.lease(job_class="Job", remaining_seconds=-2137, timeout="unsafe"),))

    (problem,) = single_run(make.snapshot(queues=(queue,)))

    assert (problem.name, problem.severity) == ("LaravelQueueLeaseExpired", "critical")
    assert problem.summary == (
        "The lease of Job on shop/redis/default ran out 35m 37s ago. The next worker to poll takes the job."
    )
    assert problem.fix == LEASE_BREACHED.fix
