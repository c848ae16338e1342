"""The chart, rendered by helm. No cluster is involved."""

import json
import shutil

import pytest
import yaml

from tests.deployment.files import CHART, EXAMPLE_VALUES, read_yaml
from tests.support.generated_files import DASHBOARDS, RULE_FILE
from tests.support.product.cli import run_cli
from tests.support.system.ports import ReservedPort
from tests.support.system.programs import run_program
from tests.support.system.waiting import wait_for

CONFIG = read_yaml(EXAMPLE_VALUES)["config"]
SECRET = {"REDIS_PASSWORD": "a", "DB_PASSWORD": "b", "PAGERDUTY_KEY": "c" * 32}
RECEIVERS = CONFIG + 'alerts: {receivers: [{type: pagerduty, routing_key: "${PAGERDUTY_KEY}"}]}\n'
OVERRIDES = CONFIG + "alerts: {overrides: [{alert: LaravelQueueStalled, threshold: 30m}]}\n"
OFF = {"enabled": False}
VALUE_SETS = {
    "example": {},
    "no operator": {"config": RECEIVERS, "serviceMonitor": OFF, "prometheusRule": OFF, "dashboards": OFF},
    "smallest": {"replicas": 1, "persistence": OFF, "existingSecret": "", "runAs": None},
    "saved on Windows": {"config": "\ufeff" + CONFIG.replace("\n", "\r\n")},
    "everything": {
        "config": CONFIG + "external_url: https://queues.example.com/ # {{ not a template }}\n",
        "image": {"tag": "1.10", "pullSecrets": [{"name": "registry"}]},
        "existingFilesSecret": "certificates",
        "env": [{"name": "AWS_REGION", "value": "eu-west-1"}],
        "persistence": {"storageClass": "fast", "size": "2Gi"},
        "serviceMonitor": {"endpoint": {"authorization": {"credentials": {"name": "a", "key": "b"}}}},
        "dashboards": {"annotations": {"grafana_folder": "Queues"}},
        "serviceAccountName": "sqs-reader",
        "runAs": 1000660000,
        "priorityClassName": "monitoring",
        "podLabels": {"team": "shop"},
        "podAnnotations": {"note": "a: b"},
        "nodeSelector": {"pool": "tools"},
        "tolerations": [{"operator": "Exists"}],
        "affinity": {"nodeAffinity": {}},
    },
}


@pytest.fixture
def helm(tmp_path):
    def run(*args, values=None):
        (tmp_path / "values.yaml").write_text(yaml.safe_dump(values or {}))
        return run_program("helm", *args, "--values", EXAMPLE_VALUES, "--values", tmp_path / "values.yaml")

    return run


@pytest.fixture
def render(helm):
    """`render(replicas=1)` gives the resources, as a list for each kind."""

    def by_kind(chart=CHART, **values):
        kinds = {}
        for resource in yaml.safe_load_all(helm("template", "queues", chart, values=values)):
            kinds.setdefault(resource["kind"], []).append(resource)
        return kinds

    return by_kind


def files_in(kinds):
    return {name: text for each in kinds["ConfigMap"] for name, text in each["data"].items()}


def pod_of(kinds):
    return kinds["StatefulSet"][0]["spec"]["template"]


@pytest.mark.parametrize("values", VALUE_SETS.values(), ids=VALUE_SETS)
def test_it_lints_and_renders_a_valid_config_and_valid_rules(tmp_path, helm, render, values):
    helm("lint", "--strict", CHART, values=values)
    kinds = render(**values)
    config = files_in(kinds)["config.yaml"]
    assert config == values.get("config", CONFIG)
    (tmp_path / "config.yaml").write_text(config)
    result = run_cli("check-config", tmp_path / "config.yaml", env=SECRET)
    assert result.returncode == 0, result.stderr
    assert ("PrometheusRule" in kinds) == ("prometheusRule" not in values)
    for resource in kinds.get("PrometheusRule", ()):
        (tmp_path / "rules.yml").write_text(yaml.safe_dump(resource["spec"]))
        run_program("promtool", "check", "rules", "--lint-fatal", tmp_path / "rules.yml")

    spec = pod_of(kinds)["spec"]
    claims = kinds["StatefulSet"][0]["spec"].get("volumeClaimTemplates", [])
    volumes = [each["name"] for each in (*spec["volumes"], *(claim["metadata"] for claim in claims))]
    assert sorted(volumes) == sorted(mount["name"] for mount in spec["containers"][0]["volumeMounts"])
    assert spec["securityContext"].get("runAsUser") == values.get("runAs", 65534)


def test_by_default_two_replicas_keep_their_state_and_every_selector_finds_them(render):
    kinds = render()
    [stateful], [service], [monitor], [budget] = (
        kinds[kind] for kind in ("StatefulSet", "Service", "ServiceMonitor", "PodDisruptionBudget")
    )
    assert stateful["spec"]["replicas"] == 2
    assert stateful["spec"]["volumeClaimTemplates"]
    labels = pod_of(kinds)["metadata"]["labels"]
    assert service["spec"]["selector"] == budget["spec"]["selector"]["matchLabels"] == labels
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["spec"]["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]


def test_a_packaged_chart_holds_the_committed_rules_and_dashboards(tmp_path, render):
    run_program("helm", "package", CHART, "--destination", tmp_path)
    kinds = render(*tmp_path.glob("*.tgz"))
    assert kinds["PrometheusRule"][0]["spec"] == read_yaml(RULE_FILE)
    dashboards = {name: json.loads(text) for name, text in files_in(kinds).items() if name != "config.yaml"}
    assert dashboards == {path.name: json.loads(path.read_text()) for path in DASHBOARDS.glob("*.json")}


def test_runbook_links_lead_to_the_external_url(render):
    [resource] = render(config=CONFIG + "external_url: https://queues.example.com/\n")["PrometheusRule"]
    for rule in resource["spec"]["groups"][0]["rules"]:
        assert rule["annotations"]["runbook_url"] == f"https://queues.example.com/runbooks/{rule['alert']}.md"


def test_rules_generated_from_the_config_replace_the_default(tmp_path, render):
    (tmp_path / "config.yaml").write_text(OVERRIDES)
    rules = run_cli("rules", "--config", tmp_path / "config.yaml").stdout
    kinds = render(config=OVERRIDES, prometheusRule={"rules": rules})
    assert kinds["PrometheusRule"][0]["spec"] == yaml.safe_load(rules) != read_yaml(RULE_FILE)
    assert pod_of(kinds)["metadata"]["annotations"] != pod_of(render())["metadata"]["annotations"]


def test_probes_and_scrapes_follow_the_configs_tls(render):
    kinds = render(config=CONFIG + "web: {tls_server_config: {cert_file: a, key_file: b}}\n")
    assert kinds["ServiceMonitor"][0]["spec"]["endpoints"][0]["scheme"] == "https"
    for name in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert pod_of(kinds)["spec"]["containers"][0][name]["httpGet"]["scheme"] == "HTTPS"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"image": {"repository": ""}}, "image.repository is required"),
        ({"config": ""}, "config is required"),
        ({"config": "a: ["}, "config is not valid YAML"),
        ({"config": {"applications": {}}}, "want string"),
        ({"replicaCount": 3}, "'replicaCount' not allowed"),
        ({"config": RECEIVERS}, "would page twice"),
        ({"config": RECEIVERS, "prometheusRule": OFF, "persistence": OFF}, "never resolves it"),
        ({"config": OVERRIDES}, "default rules ignore"),
        ({"config": CONFIG + "external_url: ${URL}\n"}, "external_url written out"),
        ({"prometheusRule": {"rules": "rules.yml"}}, "no groups"),
    ],
)
def test_values_that_would_page_wrongly_are_refused(render, values, message):
    with pytest.raises(RuntimeError, match=message):
        render(**values)


def test_a_copy_without_the_linked_dashboards_is_refused(tmp_path, render):
    copy = shutil.copytree(CHART, tmp_path / "chart", ignore=shutil.ignore_patterns("dashboards"))
    with pytest.raises(RuntimeError, match="needs the whole repository"):
        render(copy)


def test_a_breach_outlasts_a_rollout_only_if_the_replicas_keep_their_state(
    cleanup, tmp_path, render, redis_server, create_app, start_daemon, start_prometheus
):
    app = create_app(redis=redis_server, retry_after=3)
    ports = [ReservedPort(), ReservedPort()]
    for port in ports:
        cleanup.callback(port.close)

    def start(number, volume):
        flags = (
            "--listen",
            f"127.0.0.1:{ports[number].number}",
            "--state-dir",
            tmp_path / f"{volume}{number}",
        )
        daemon = start_daemon(*app.source_flags, "--name=shop", "--retry-after=3", "--interval=1", *flags)
        daemon.wait_until_up()
        return daemon

    def roll_out(volume):
        for number in (1, 0):
            replicas[number].terminate()
            replicas[number] = start(number, volume)

    def last_evaluation():
        return max((time for _, time in prometheus.query(f"timestamp({firing})")), default=0)

    replicas = [start(0, "claim"), start(1, "claim")]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump(render()["PrometheusRule"][0]["spec"]))
    prometheus = start_prometheus(*(each.address for each in replicas), rule_files=[tmp_path / "rules.yml"])
    firing = 'ALERTS{alertname="LaravelQueueLeaseBreached", alertstate="firing"}'
    app.dispatch(timeout=60, tries=2, sleep=(6, 0))
    app.start_workers(2)
    app.wait_for_events("end", 2)
    wait_for(lambda: prometheus.query(firing))
    since = 'ALERTS_FOR_STATE{alertname="LaravelQueueLeaseBreached"}'
    [fired] = prometheus.query(since)

    roll_out("claim")
    [(_, rolled_out)] = prometheus.query("vector(time())")
    wait_for(lambda: last_evaluation() > rolled_out + 2)
    assert prometheus.query(since) == [fired]

    roll_out("empty")
    wait_for(lambda: not prometheus.query(firing))
