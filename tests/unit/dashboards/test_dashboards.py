"""Grafana's dashboard-linter rules, the layout, and the `dashboards` command."""

import itertools
import re

import promql_parser
import pytest
import yaml
from grafana_foundation_sdk.models import units

from laravel_queue_exporter.alerting.rules import backlog as backlog_alerts
from laravel_queue_exporter.alerting.rules import failures as failure_alerts
from laravel_queue_exporter.alerting.rules import redis as redis_alerts
from tests.support.dashboards.grafana import dashboards, interpolate, panel_queries, panels, query_variables
from tests.support.generated_files import DASHBOARDS
from tests.support.product.cli import run_cli

UNITS = {value for name, value in vars(units).items() if name[0].isupper()}
DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}


@pytest.fixture(params=dashboards(), ids=lambda dashboard: dashboard["uid"])
def dashboard(request):
    return request.param


def test_it_imports_with_no_edits(dashboard):
    source, *others = dashboard["templating"]["list"]
    targets = [target for panel in panels(dashboard) for target in panel["targets"]]

    assert (source["name"], source["type"], source["query"]) == ("datasource", "datasource", "prometheus")
    assert [each["name"] for each in others] == ["job", "instance", "application", "connection", "queue"]
    for user in (*others, *panels(dashboard), *targets, *dashboard["annotations"]["list"]):
        assert user["datasource"] == DATASOURCE
    assert not {"__inputs", "id"} & set(dashboard)


def test_variables_are_escaped_for_regular_expressions_and_used_only_in_them(dashboard):
    for variable in query_variables(dashboard):
        assert (variable["multi"], variable["includeAll"], variable["refresh"]) == (True, True, 2)
    for expression in panel_queries(dashboard).values():
        assert not re.search(r'(?<!=~")\$[a-z]', expression)


def test_every_query_parses_and_follows_the_job_and_instance(dashboard):
    for expression in panel_queries(dashboard).values():
        promql_parser.parse(interpolate(expression, dashboard))
        for matchers in re.findall(r"laravel_queue_\w+(\{.*?\})?", expression):
            assert 'job=~"$job", instance=~"$instance"' in matchers
        assert set(re.findall(r"\[(.*?)\]", expression)) <= {"$__rate_interval", "$__range"}


def test_every_panel_has_a_title_a_description_and_known_units(dashboard):
    for panel in panels(dashboard):
        config = panel["fieldConfig"]
        overridden = [
            each["value"]
            for override in config["overrides"]
            for each in override["properties"]
            if each["id"] == "unit"
        ]
        assert panel["title"]
        assert panel["description"]
        assert {config["defaults"]["unit"], *overridden} <= UNITS


def test_panels_have_their_own_ids_and_tile_the_page(dashboard):
    ids = [panel["id"] for panel in dashboard["panels"]]
    cells = [
        cell
        for box in (panel["gridPos"] for panel in dashboard["panels"])
        for cell in itertools.product(
            range(box["y"], box["y"] + box["h"]), range(box["x"], box["x"] + box["w"])
        )
    ]

    assert len(set(ids)) == len(ids)
    assert sorted(cells) == list(itertools.product(range(max(cells)[0] + 1), range(24)))


def test_links_lead_to_dashboards_that_exist(dashboard):
    [link] = dashboard["links"]

    assert all(link["tags"] == other["tags"] for other in dashboards())
    assert link["includeVars"]
    assert set(re.findall(r"/d/([\w-]+)", str(dashboard))) <= {other["uid"] for other in dashboards()}


@pytest.mark.parametrize(
    ("title", "steps"),
    [
        ("Longest stall", [(None, "green"), (backlog_alerts.STALLED.threshold, "red")]),
        ("Most failures, 10 min", [(None, "green"), (failure_alerts.FAILURES_HIGH.threshold + 1, "orange")]),
        ("Memory used", [(None, "green"), (redis_alerts.MEMORY_HIGH.threshold, "orange")]),
        ("Smallest timeout margin", [(None, "orange"), (1, "green")]),
    ],
)
def test_colours_change_where_the_alert_fires(title, steps):
    panel = next(panel for each in dashboards() for panel in panels(each) if panel["title"] == title)

    found = panel["fieldConfig"]["defaults"]["thresholds"]["steps"]

    assert [(step["value"], step["color"]) for step in found] == steps


def test_the_command_writes_the_dashboards_and_provisioning_files_again_and_again(tmp_path):
    output = tmp_path / "new" / "folder"

    results = [run_cli("dashboards", "--output", output) for _ in range(2)]

    assert [result.returncode for result in results] == [0, 0]
    written = {path.relative_to(output): path.read_text() for path in output.rglob("*.*")}
    assert written == {path.relative_to(DASHBOARDS): path.read_text() for path in DASHBOARDS.rglob("*.*")}
    assert len(results[0].stdout.splitlines()) == len(written)
    for kind in ("dashboards", "datasources"):
        assert (
            yaml.safe_load((output / f"provisioning/{kind}/laravel-queue.yml").read_text())["apiVersion"] == 1
        )


def test_an_output_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()

    result = run_cli("dashboards", "--output", tmp_path / "file" / "folder")

    assert result.returncode == 2
    assert result.stderr == f"--output: cannot write {tmp_path}/file/folder: Not a directory\n"
