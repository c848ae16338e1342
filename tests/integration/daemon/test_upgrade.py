"""A state folder that the first release wrote opens whole. It has an open incident and an unsent page."""

import json
import re
import time

import msgspec
import yaml

from laravel_queue_exporter.alerting.vocabulary import VOCABULARY
from laravel_queue_exporter.daemon.alerts.alerter import Alerts
from laravel_queue_exporter.daemon.state.saver import StateSaver
from laravel_queue_exporter.model.notifications import fingerprint
from laravel_queue_exporter.settings.flags import Given
from laravel_queue_exporter.settings.resolve import resolve
from tests.support.alerts.receivers import PagerDuty
from tests.support.laravel.stored_queues import DatabaseQueues
from tests.support.product.collectors import open_collectors
from tests.support.system.programs import CHECKOUT

FOLDER = CHECKOUT / "tests/captures/state-format-1"
# The incident keys that the first release sent to PagerDuty for these two alerts.
STALL, BREACH = "laravel-queue-a769c4b07fdad765", "laravel-queue-1fbdcd61c3b67a93"


def stored(name):
    return json.loads((FOLDER / name).read_text())


def without_new_fields(document, like):
    """Leaves out the fields that have been added to format 1, which the file `like` does not have."""

    def prune(new, old):
        if isinstance(new, dict) and isinstance(old, dict):
            return {key: prune(value, old[key]) for key, value in new.items() if key in old}
        if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
            return list(map(prune, new, old))
        return new

    return prune(json.loads(msgspec.json.encode(document)), stored(like))


def test_every_part_is_taken_up_under_the_same_settings_and_saved_again_unchanged():
    """No task runs, so nothing connects to the addresses in the config file."""
    settings = resolve({"config": Given(str(FOLDER / "config.yaml"), "--config")}, {}, VOCABULARY)
    files = StateSaver(FOLDER, current_state=None)

    collectors = open_collectors(settings, files.collectors_file.load())
    alerts = Alerts(settings, files.alerts_file.load(), "http://monitor", request_save=None)

    assert without_new_fields(collectors.save(), "state.json") == stored("state.json")
    assert without_new_fields(alerts.save(), "alerts.json") == stored("alerts.json")


def as_if_just_written(name, replacements):
    """The file with its times moved to now, and with the addresses of this test's servers."""
    text, seconds = (FOLDER / name).read_text(), int(time.time() - stored("alerts.json")["evaluated_at"])
    text = re.sub(r"\b17989\d{5}\b", lambda found: str(int(found[0]) + seconds), text)
    for old, new in replacements.items():
        text = text.replace(old, new)
    return text


def test_the_unsent_page_is_delivered_and_the_open_incident_resolves_when_its_cause_has_gone(
    cleanup, tmp_path, redis_server, create_database, start_daemon
):
    database, pagerduty = create_database("mysql"), cleanup.enter_context(PagerDuty())
    config = yaml.safe_load((FOLDER / "config.yaml").read_text())
    shop = config["applications"]["shop"]
    shop["connections"]["redis"]["url"] = shop["locks"]["url"] = shop["horizon"]["url"] = redis_server.url
    shop["connections"]["database"]["url"] = shop["failed_jobs"]["url"] = shop["batches"]["url"] = (
        database.url
    )
    config["alerts"]["receivers"] = [pagerduty.receiver]
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    replacements = {
        "127.0.0.1:25448": redis_server.address,
        "127.0.0.1:26687 shop1": f"{database.server.address} {database.name}",
        "9f4c56793a2cd95e": fingerprint(
            {"type": "pagerduty", "url": pagerduty.url, "key": pagerduty.routing_key}
        ),
    }
    for name in ("state.json", "alerts.json"):
        (tmp_path / name).write_text(as_if_just_written(name, replacements))
    jobs = DatabaseQueues(database)
    waiting = jobs.ready(queue="mail")

    daemon = start_daemon("--config", tmp_path / "config.yaml", "--state-dir", tmp_path)
    daemon.wait_for_metrics(lambda metrics: metrics.value("stalled_seconds", queue="mail"))
    daemon.wait_for_metrics(lambda metrics: metrics.total("notices_waiting") == 0)

    [sent] = pagerduty.bodies
    assert (sent["event_action"], sent["dedup_key"]) == ("trigger", BREACH)
    assert "565744f2-c737-4ce6-b857-a54fe8684012" in sent["payload"]["summary"]
    daemon.wait_for_value("recent_lease_breaches", 1, queue="default", job_class="App\\Jobs\\LabJob")
    daemon.wait_for_value("recent_failures", 1, queue="default", job_class="App\\Jobs\\LabJob")

    jobs.delete(waiting, queue="mail", attempts=0)
    pagerduty.wait_for(lambda: len(pagerduty.bodies) > 1)
    assert [(body["event_action"], body["dedup_key"]) for body in pagerduty.bodies[1:]] == [
        ("resolve", STALL)
    ]
