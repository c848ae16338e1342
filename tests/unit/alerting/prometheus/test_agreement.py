"""Metrics, rules, runbooks, dashboards and the metrics reference say the same."""

import re

import pytest
import yaml

from laravel_queue_exporter.alerting.catalogue import ALERTS
from laravel_queue_exporter.alerting.prometheus.rule_file import RuleFile
from laravel_queue_exporter.alerting.vocabulary import VOCABULARY
from laravel_queue_exporter.metrics.catalogue import METRICS
from laravel_queue_exporter.metrics.metric import PREFIX
from tests.support.generated_files import DASHBOARDS, RULE_FILE, RULE_TESTS, generated_files
from tests.support.system.programs import CHECKOUT

RUNBOOKS = sorted((CHECKOUT / "alerts/runbooks").iterdir())


def test_the_committed_files_are_what_the_generators_give():
    files = generated_files()

    stale = [path.name for path, text in files.items() if not path.exists() or path.read_text() != text]

    assert not stale, "Run `python -m tests.support.generated_files`"
    assert set(DASHBOARDS.glob("*.json")) <= set(files)


def test_metrics_rules_runbooks_dashboards_and_the_reference_agree():
    metrics = {metric.name for metric in METRICS}
    rules = yaml.safe_load(RuleFile(heartbeat=True).plain())["groups"][0]["rules"]
    alerts = {rule["alert"] for rule in rules}
    reference = re.findall(r"^\| `(\w+)`", (CHECKOUT / "docs/metrics.md").read_text(), re.MULTILINE)
    pages = [CHECKOUT / f"docs/{name}.md" for name in ("prometheus", "dashboards", "incidents", "switching")]
    example = CHECKOUT / "alerts/alertmanager.yml"

    assert {path.name for path in RUNBOOKS} == {f"{name}.md" for name in alerts}
    assert alerts - {"LaravelQueueHeartbeat"} == set(VOCABULARY)
    for rule in rules:
        assert set(rule["annotations"]) == {"summary", "description", "fix", "runbook_url"}
        assert rule["annotations"]["runbook_url"].endswith(f"/{rule['alert']}.md")
    for path in (RULE_FILE, example, *RULE_TESTS.iterdir(), *RUNBOOKS, *DASHBOARDS.glob("*.json"), *pages):
        text = path.read_text()
        assert set(re.findall(rf"\b{PREFIX}\w+", text)) <= metrics, path
        assert set(re.findall(r"\bLaravelQueue[A-Z]\w+", text)) <= alerts, path
    assert {PREFIX + name for name in reference} >= metrics


def test_the_figure_behind_every_alert_is_on_a_dashboard():
    shown = set(
        re.findall(rf"\b{PREFIX}\w+", "".join(path.read_text() for path in DASHBOARDS.glob("*.json")))
    )

    # That one repeats a queue's stall, which is shown.
    assert {alert.metric.name for alert in ALERTS} - shown == {f"{PREFIX}horizon_stranded_seconds"}


def test_every_alert_has_a_firing_and_a_quiet_case():
    checks = [
        check
        for path in RULE_TESTS.iterdir()
        for case in yaml.safe_load(path.read_text())["tests"]
        for check in case.get("alert_rule_test", ())
    ]

    for firing in (True, False):
        assert {check["alertname"] for check in checks if bool(check["exp_alerts"]) == firing} == set(
            VOCABULARY
        )


@pytest.mark.parametrize("path", RUNBOOKS, ids=lambda path: path.stem)
def test_a_runbook_has_its_parts_and_no_command_that_deletes_jobs(path):
    text = path.read_text()

    headings = re.findall(r"^##? (.+)", text, re.MULTILINE)

    assert headings == [path.stem, "Meaning", "Impact", "Diagnosis", "Mitigation"]
    assert re.search("```(sh|sql)", text)
    assert not re.search(r"(?i)flushdb|flushall|(cache|optimize|queue|horizon):(clear|flush)", text)
