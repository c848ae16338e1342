"""One alert for a whole server, and otherwise one for each application. Both paths must agree."""

import pytest

from laravel_queue_exporter.alerting.prometheus.rule_file import RuleFile
from laravel_queue_exporter.model.alert_rules import AlertRules, Override
from tests.support.alerts.both_paths import incidents
from tests.support.alerts.samples import samples

END = 600
BOTH = ("queues", "failed_jobs")
HEALTHY = {(name, kind): () for name in "abcd" for kind in BOTH}
# The sources go down 5 s apart, and come back a minute apart.
SERVER_OUTAGE = {
    ("a", "queues"): [(205, 400)],
    ("a", "failed_jobs"): [(200, 430)],
    ("b", "queues"): [(200, 460)],
    ("b", "failed_jobs"): [(205, 460)],
    ("c", "queues"): [(205, 430)],
    ("c", "failed_jobs"): [(205, 400)],
}


@pytest.fixture
def run(tmp_path):
    def run(outages, hold=None):
        """`outages` has the spans of time for which each application's source is down."""

        def up(now):
            return {
                (name, "", "db", kind): int(not any(start <= now < end for start, end in spans))
                for (name, kind), spans in outages.items()
            }

        steps = [samples(up=None, source_up=up(now), build_info={("1",): 1}) for now in range(0, END, 5)]
        rules = AlertRules(overrides=(Override(alert="LaravelQueueSourceDown", hold=hold),))
        return incidents(tmp_path, RuleFile(rules=rules), "SourceDown", steps, 5)

    return run


def down(name, kinds, start, end):
    return {(name, kind): [(start, end)] for kind in kinds}


@pytest.mark.parametrize(("hold", "start"), [(None, 325), (5, 210)])
def test_a_server_that_goes_down_and_comes_back_is_one_incident(run, hold, start):
    assert run(SERVER_OUTAGE, hold) == [(start, 395, "critical db")]


def test_each_blocked_application_is_one_incident_that_names_it(run):
    outages = (
        HEALTHY | down("a", BOTH, 0, 400) | down("b", BOTH, 100, 300) | down("c", ["failed_jobs"], 0, 500)
    )

    assert run(outages) == [
        (120, 395, "critical a db"),
        (120, 495, "warning c db"),
        (220, 295, "critical b db"),
    ]


def test_open_incidents_last_through_an_outage_of_the_server(run):
    outages = SERVER_OUTAGE | down("c", BOTH, 0, 500) | down("b", ["failed_jobs"], 0, 550)

    assert run(outages) == [
        (120, 495, "critical c db"),
        (120, 545, "warning b db"),
        (325, 395, "critical db"),
    ]


def test_an_application_that_does_not_come_back_with_its_server_is_named(run):
    outages = SERVER_OUTAGE | down("c", BOTH, 205, 550)

    assert run(outages) == [(325, 395, "critical db"), (520, 545, "critical c db")]


def test_the_only_application_on_a_server_is_not_named(run):
    outages = {("a", "queues"): [(0, 200)], ("a", "failed_jobs"): [(0, 400)], ("a", "batches"): ()}

    assert run(outages) == [(120, 195, "critical db"), (320, 395, "warning db")]


def test_the_only_application_with_another_source_is_still_one_incident(run):
    assert run(down("a", BOTH, 0, 200) | {("b", "queues"): ()}) == [(120, 195, "critical a db")]
