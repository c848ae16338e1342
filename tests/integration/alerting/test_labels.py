"""Labels in the config file, from the real daemon to its receivers, and in the printed rules."""

import yaml

from tests.support.alerts.receivers import PagerDuty
from tests.support.laravel.stored_queues import DatabaseQueues
from tests.support.product.cli import run_cli


def test_a_team_is_paged_for_its_own_application_only(cleanup, create_database, start_daemon, tmp_path):
    pagerduty, applications = cleanup.enter_context(PagerDuty()), {}
    for name, labels in (("blog", {}), ("shop", {"labels": {"squad": "web"}})):
        database = create_database("sqlite")
        DatabaseQueues(database).ready()
        connection = {"driver": "database", "url": database.url, "retry_after": 90}
        applications[name] = {"connections": {"database": connection}, **labels}
    alerts = {
        "overrides": [
            {"alert": "LaravelQueueStalled", "match": {"squad": "web"}, "threshold": 0},
            {"alert": "LaravelQueueStalled", "threshold": 0},
        ],
        "receivers": [pagerduty.receiver | {"match": {"squad": "web"}, "group_by": ["squad"]}],
    }
    config = tmp_path / "config.yaml"
    config.write_text(yaml.safe_dump({"interval": 0.5, "applications": applications, "alerts": alerts}))

    daemon = start_daemon("--config", config)
    daemon.wait_for(lambda: daemon.log.count("Alert firing") == 2)
    pagerduty.wait_for(lambda: pagerduty.bodies)

    [details] = (body["payload"]["custom_details"] for body in pagerduty.bodies)
    assert (details["application"], details["squad"]) == ("shop", "web")
    daemon.wait_for_value("application_info", 1, application="shop", squad="web")
    assert "Labels: squad=web" in run_cli("status", "--url", daemon.url).stdout
    assert "group_left (squad)" in run_cli("rules", "--config", config).stdout
