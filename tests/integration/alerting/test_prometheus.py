"""From real workers to the pager, through real Prometheus and Alertmanager."""

import yaml

from tests.support.alerts.receivers import PagerDuty, Slack
from tests.support.laravel.app import LAB_JOB_CLASS
from tests.support.product.cli import run_cli
from tests.support.product.web import get
from tests.support.servers.alertmanager import AlertmanagerServer
from tests.support.system.ports import ReservedPort
from tests.support.system.programs import CHECKOUT
from tests.support.system.waiting import wait_for

RETRY_AFTER = 3
QUEUE = "<!channel>"
FIRING = 'ALERTS{alertname="LaravelQueueLeaseBreached", alertstate="firing"}'


def shipped_example(folder, pagerduty, slack):
    """The example, with every receiver on loopback and a minute's wait cut to a second."""
    config = yaml.safe_load((CHECKOUT / "alerts/alertmanager.yml").read_text())
    (folder / "key").write_text(pagerduty.routing_key)
    (folder / "slack").write_text(slack.url)
    receivers = {receiver["name"]: receiver for receiver in config["receivers"]}
    receivers["pager"]["pagerduty_configs"][0] |= {
        "url": pagerduty.url,
        "routing_key_file": str(folder / "key"),
    }
    receivers["chat"]["slack_configs"][0]["api_url_file"] = str(folder / "slack")
    del receivers["dead-mans-switch"]["webhook_configs"]
    for route in config["route"]["routes"]:
        route |= {"group_wait": "0s", "group_interval": "1s"}
    return config


def test_an_overrun_pages_once_survives_an_exporter_outage_and_resolves(
    cleanup, tmp_path, sqlite_database, create_app, start_daemon, start_prometheus
):
    pagerduty, slack = cleanup.enter_context(PagerDuty()), cleanup.enter_context(Slack())
    alertmanager = cleanup.enter_context(AlertmanagerServer(shipped_example(tmp_path, pagerduty, slack)))
    port = ReservedPort()
    cleanup.callback(port.close)
    app = create_app(database=sqlite_database, retry_after=RETRY_AFTER)
    flags = (*app.source_flags, "--retry-after", RETRY_AFTER, "--interval", 1, "--name", "shop")
    flags += ("--listen", f"127.0.0.1:{port.number}", "--state-dir", tmp_path / "state")
    daemon = start_daemon(*flags)
    rules = tmp_path / "rules.yml"
    rules.write_text(run_cli("rules", "--runbook-url", f"{daemon.url}/runbooks").stdout)
    prometheus = start_prometheus(daemon.address, rule_files=[rules], alertmanager=alertmanager)
    daemon.wait_until_up()

    # An unsafe timeout on another queue is a warning, which the page must not inhibit.
    app.dispatch(timeout=60, queue=QUEUE)
    app.dispatch(timeout=60, tries=2, sleep=(RETRY_AFTER + 3, 0))
    app.start_workers(2)

    [page] = pagerduty.wait_for(lambda: pagerduty.incidents)
    assert page["payload"]["summary"] == f"Lease breached: shop/database/default/{LAB_JOB_CLASS}"
    assert page["payload"]["severity"] == "critical"
    assert "(1 in the last hour)" in page["payload"]["custom_details"]["description"]
    assert "Raise retry_after" in page["payload"]["custom_details"]["fix"]
    runbook = get(page["links"][0]["href"])
    assert runbook.headers["Content-Type"] == "text/plain; charset=utf-8"
    assert runbook.data.startswith(b"# LaravelQueueLeaseBreached\n")
    assert [daemon.get(f"/runbooks/{name}.md").status for name in ("Nothing", "A" * 300)] == [404, 404]
    slack.wait_for(lambda: "shop/database/&lt;!channel>" in str(slack.bodies))
    assert QUEUE not in str(slack.bodies)

    def alerts():
        return get(f"{prometheus.url}/api/v1/alerts").data.decode()

    app.wait_for_events("end", 2)
    app.kill_workers()
    # Prometheus does not record ALERTS in its first two evaluations.
    wait_for(lambda: prometheus.query(FIRING))
    daemon.terminate()
    wait_for(lambda: "cannot be read now" in alerts(), explain=alerts)
    assert prometheus.query(FIRING)
    assert pagerduty.open

    sqlite_database.execute("DELETE FROM jobs")  # Two hours on, the job that nobody takes would be a stall.
    start_daemon(*flags, clock_offset=2 * 3600)
    pagerduty.wait_for(lambda: not pagerduty.open)
    assert pagerduty.actions == ["trigger", "resolve"]
