"""The Compose project, resolved by docker-compose. Its configs run on this machine's own programs."""

import json
import os
from pathlib import Path, PurePath

import pytest
import yaml

from tests.deployment.files import COMPOSE, read_yaml, with_secret_files
from tests.support.alerts.receivers import PagerDuty, Slack
from tests.support.servers.alertmanager import AlertmanagerServer
from tests.support.servers.prometheus import PrometheusServer
from tests.support.system.programs import run_program


def resolve(**variables):
    command = ("--file", COMPOSE / "compose.yaml", "--env-file", os.devnull, "config", "--format", "json")
    return json.loads(run_program("docker-compose", *command, env=variables))["services"]


def mounted(service, target):
    [source] = [volume["source"] for volume in service["volumes"] if volume["target"] == str(target)]
    return Path(source)


def config_path(service):
    [flag] = [word for word in service["command"] if word.startswith("--config.file=")]
    return PurePath(flag.partition("=")[2])


class ConfiguredPrometheus(PrometheusServer):
    def __init__(self, config):
        super().__init__()
        self._config = config


@pytest.mark.parametrize("variables", [{}, {"GRAFANA_PASSWORD": ""}])
def test_it_refuses_to_start_without_a_password_for_grafana(variables):
    with pytest.raises(RuntimeError, match="put a password for Grafana"):
        resolve(**variables)


def test_grafana_is_given_the_dashboards_where_its_provider_looks():
    grafana = resolve(GRAFANA_PASSWORD="chosen")["grafana"]
    [providers] = mounted(grafana, "/etc/grafana/provisioning/dashboards").iterdir()
    assert list(mounted(grafana, read_yaml(providers)["providers"][0]["options"]["path"]).glob("*.json"))


def test_an_overrun_pages_through_the_mounted_configs(
    cleanup, tmp_path, start_redis, create_app, start_daemon
):
    """Only addresses, the secrets' folder and retry_after are changed."""
    services = resolve(GRAFANA_PASSWORD="chosen")
    pagerduty, slack = cleanup.enter_context(PagerDuty()), cleanup.enter_context(Slack())
    redis = start_redis(password="p@ss/word")
    app = create_app(redis=redis, retry_after=3)

    text = mounted(services["exporter"], services["exporter"]["command"][-1]).read_text()
    text = with_secret_files(text, {PurePath("/run/secrets/redis-password"): "p@ss/word"}, tmp_path)
    text = text.replace("host.docker.internal:6379", redis.address).replace("after: 90", "after: 3")
    (tmp_path / "config.yaml").write_text(text)
    daemon = start_daemon("--config", tmp_path / "config.yaml")
    daemon.wait_until_up()

    service = services["alertmanager"]
    values = {"pagerduty-key": pagerduty.routing_key, "slack-url": slack.url}
    secrets = {PurePath(each["target"]): values[each["source"]] for each in service["secrets"]}
    config = yaml.safe_load(
        with_secret_files(mounted(service, config_path(service)).read_text(), secrets, tmp_path)
    )
    config["global"] = {"pagerduty_url": pagerduty.url}
    for receiver in config["receivers"]:
        receiver.pop("webhook_configs", None)
    alertmanager = cleanup.enter_context(AlertmanagerServer(config))

    service = services["prometheus"]
    text = mounted(service, config_path(service)).read_text()
    text = text.replace("exporter:19727", daemon.address).replace("alertmanager:9093", alertmanager.address)
    config = yaml.safe_load(text)
    config["rule_files"] = [
        str(mounted(service, config_path(service).parent / name)) for name in config["rule_files"]
    ]
    cleanup.enter_context(ConfiguredPrometheus(config))

    app.dispatch(timeout=60, tries=2, sleep=(8, 0))
    app.start_workers(2)
    [page] = pagerduty.wait_for(lambda: pagerduty.incidents, timeout=60)
    assert page["payload"]["summary"].startswith("Lease breached: shop/redis/default/")
    app.dispatch(timeout=60, queue="unsafe")
    slack.wait_for(lambda: "shop/redis/unsafe" in str(slack.bodies), timeout=90)
