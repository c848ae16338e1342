"""deploy/ agrees with the product. The checks that need helm, buildah or systemd are in tests/deployment."""

import re
from pathlib import PurePath

import pytest
import yaml

from laravel_queue_exporter import __version__
from laravel_queue_exporter.alerting.prometheus.rule_file import runbooks_at
from tests.deployment.files import CHART, COMPOSE, EXAMPLE_VALUES, SYSTEMD, read_yaml, with_secret_files
from tests.support.generated_files import DASHBOARDS, RULE_FILE
from tests.support.product.cli import run_cli


def check_config(folder, text, env=None):
    (folder / "config.yaml").write_text(text)
    result = run_cli("check-config", folder / "config.yaml", env=env)
    assert result.returncode == 0, result.stderr


def credentials_of_the_unit():
    [unit] = SYSTEMD.glob("*.service")
    names = re.findall(r"(?m)^LoadCredential=([^:]+):", (SYSTEMD / "credentials.conf").read_text())
    return [PurePath("/run/credentials", unit.name, name) for name in names]


def secrets_of_the_container():
    names = read_yaml(COMPOSE / "compose.yaml")["services"]["exporter"]["secrets"]
    return [PurePath("/run/secrets", name) for name in names]


@pytest.mark.parametrize(
    ("example", "secrets"), [(SYSTEMD, credentials_of_the_unit), (COMPOSE, secrets_of_the_container)]
)
def test_an_example_config_passes_with_only_the_secrets_that_it_is_given(tmp_path, example, secrets):
    text = (example / "config.yaml").read_text()
    check_config(tmp_path, with_secret_files(text, dict.fromkeys(secrets(), "a" * 32), tmp_path))


def test_the_charts_example_config_passes(tmp_path):
    check_config(tmp_path, read_yaml(EXAMPLE_VALUES)["config"], {"REDIS_PASSWORD": "a", "DB_PASSWORD": "b"})


def test_the_chart_links_the_rules_and_dashboards_and_has_the_products_version():
    assert (CHART / "files/laravel-queue.rules.yml").samefile(RULE_FILE)
    assert (CHART / "files/dashboards").samefile(DASHBOARDS)
    assert read_yaml(CHART / "Chart.yaml")["appVersion"] == __version__


def test_the_chart_replaces_the_runbook_address_that_the_rules_hold():
    [replaced] = re.findall(r'replace "([^"]+)"', (CHART / "templates/prometheusrule.yaml").read_text())
    assert runbooks_at(replaced) == runbooks_at(None)


def test_compose_mounts_files_that_exist_and_publishes_on_loopback_only():
    text = re.sub(r"\$\{\w+:-([^}]+)\}", r"\1", (COMPOSE / "compose.yaml").read_text())
    for service in yaml.safe_load(text)["services"].values():
        sources = [volume.split(":")[0] for volume in service["volumes"] if volume.startswith(".")]
        assert sources
        assert all((COMPOSE / source).exists() for source in sources)
        assert all(port.startswith("127.0.0.1:") for port in service["ports"])
