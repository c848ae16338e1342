"""The shipped rule file and Alertmanager example, and the `rules` command."""

from collections import defaultdict

import pytest
import yaml

from laravel_queue_exporter.alerting.catalogue import ALERTS
from tests.support.alerts.both_paths import only
from tests.support.alerts.promtool import firing_at, run_cases, series
from tests.support.generated_files import RULE_FILE, RULE_TESTS
from tests.support.product.cli import run_cli
from tests.support.system.programs import CHECKOUT, run_program

QUEUE = {"application": "shop", "connection": "redis"}
DOWN = {"alertname": "LaravelQueueExporterDown", "severity": "critical"}


def printed(*args):
    result = run_cli("rules", *args)
    assert result.returncode == 0, result.stderr
    return result.stdout


def listed(text):
    return yaml.safe_load(text)["groups"][0]["rules"]


def config_file(folder, **document):
    path = folder / "config.yaml"
    path.write_text(yaml.safe_dump(document))
    return path


def case(inputs, *checks):
    return [{"interval": "1m", "input_series": inputs, "promql_expr_test": list(checks)}]


def alive(job, values="1x60"):
    return series("laravel_queue_build_info", {"job": job, "version": "1"}, values)


@pytest.mark.parametrize("path", sorted(RULE_TESTS.glob("*.yml")), ids=lambda path: path.name)
def test_the_shipped_cases_pass(path, tmp_path):
    """Each is run with the rules whose gauges it has, as no other can fire and promtool is slow."""
    document, by_rules = yaml.safe_load(path.read_text()), defaultdict(list)
    for each in document["tests"]:
        metrics = {given["series"].partition("{")[0] for given in each["input_series"]}
        names = {alert.name.removeprefix("LaravelQueue") for alert in ALERTS if alert.metric.name in metrics}
        by_rules[frozenset(names)].append(each)

    assert [(path.parent / name).resolve() for name in document["rule_files"]] == [RULE_FILE]
    for names, cases in by_rules.items():
        rules = only(RULE_FILE.read_text(), "ExporterDown", *names)
        run_cases(tmp_path, rules, cases, document["evaluation_interval"], lint=False)


def test_the_command_prints_the_committed_file():
    assert printed() == RULE_FILE.read_text()


def test_the_operators_resource_holds_the_same_rules():
    resource = yaml.safe_load(printed("--format", "prometheusrule"))

    assert (resource["apiVersion"], resource["kind"]) == ("monitoring.coreos.com/v1", "PrometheusRule")
    assert resource["spec"] == yaml.safe_load(RULE_FILE.read_text())


def test_the_heartbeat_always_fires_and_only_on_request(tmp_path):
    heartbeat = {"alertname": "LaravelQueueHeartbeat", "severity": "none"}

    run_cases(tmp_path, printed("--heartbeat"), case([alive("a")], firing_at(0, [heartbeat])))

    assert "Heartbeat" not in RULE_FILE.read_text()


@pytest.mark.parametrize(
    "queue", ['a"b\\c', "{{ $labels.job }}", "x|.*", "1e3", "0o17", "null", "a\n b ", "é😀"]
)
def test_a_name_in_an_override_stays_text(queue, tmp_path):
    override = {"alert": "LaravelQueueStalled", "match": {"queue": queue}, "threshold": 10, "for": "60s"}
    config = config_file(tmp_path, alerts={"overrides": [override]})
    inputs = [
        series("laravel_queue_stalled_seconds", QUEUE | {"queue": name}, "11x5") for name in (queue, "x")
    ]
    stalled = QUEUE | {"alertname": "LaravelQueueStalled", "severity": "critical", "queue": queue}

    rules = printed("--config", config)

    run_cases(tmp_path, rules, case([alive("a"), *inputs], firing_at(0, []), firing_at(60, [stalled])))


def firing_before(alert):
    return series("ALERTS", alert | {"alertstate": "firing"}, "1")


def silenced(folder, match, *names):
    """These rules, with a silence for the first twenty minutes."""
    silence = {"match": match, "until": "1970-01-01T00:20:00Z", "reason": "known"}
    return only(printed("--config", config_file(folder, alerts={"silences": [silence]})), *names)


def test_a_silence_keeps_a_firing_alert_open_with_its_value_and_starts_no_other(tmp_path):
    def stall(queue):
        return QUEUE | {"alertname": "LaravelQueueStalled", "severity": "critical", "queue": queue}

    inputs = [
        alive("a"),
        firing_before(stall("open") | {"job": "a"}),
        *(
            series("laravel_queue_stalled_seconds", QUEUE | {"job": "a", "queue": name}, values)
            for name, values in (("open", "400x9 0"), ("new", "400x9 0"))
        ),
    ]
    rules = silenced(tmp_path, QUEUE, "Stalled")
    value = {"expr": f"sum({listed(rules)[0]['expr']})", "eval_time": "5m"}
    value["exp_samples"] = [{"labels": "{}", "value": 400}]

    checks = firing_at(540, [stall("open") | {"job": "a"}]), value, firing_at(600, [])
    run_cases(tmp_path, rules, case(inputs, *checks))


def test_the_alert_of_a_removed_connection_ends_by_itself(tmp_path):
    stalled = QUEUE | {"alertname": "LaravelQueueStalled", "severity": "critical", "queue": "q", "job": "a"}

    run_cases(
        tmp_path,
        only(RULE_FILE.read_text(), "Stalled"),
        case([alive("a"), firing_before(stalled)], firing_at(360, [])),
    )


def test_silencing_the_exporters_alert_ends_a_removed_targets_alerts_for_good_and_no_others(tmp_path):
    def alerts(job):
        stalled = QUEUE | {"alertname": "LaravelQueueStalled", "severity": "critical", "queue": "q"}
        return [stalled | {"job": job}, DOWN | {"job": job}]

    inputs = [
        alive("a"),
        alive("removed", "1 stale"),
        series("up", {"job": "down"}, "0x60"),
        *map(firing_before, alerts("removed") + alerts("down")),
    ]
    names = ("Stalled", "ExporterDown")

    rules = silenced(tmp_path, {"severity": "critical"}, *names)
    run_cases(tmp_path, rules, case(inputs, firing_at(1800, alerts("down") + alerts("removed"))))
    rules = silenced(tmp_path, {"alertname": DOWN["alertname"]}, *names)
    run_cases(tmp_path, rules, case(inputs, firing_at(600, alerts("down")), firing_at(1800, alerts("down"))))


def test_with_a_job_other_jobs_are_ignored_and_a_target_that_never_answered_is_down(tmp_path):
    job = 'my "queues"'
    inputs = [
        alive("other"),
        series("laravel_queue_stalled_seconds", QUEUE | {"queue": "q", "job": "other"}, "999x5"),
        series("up", {"job": job, "instance": "a"}, "0x5"),
    ]

    run_cases(tmp_path, printed("--job", job), case(inputs, firing_at(120, [DOWN | {"job": job}])))


def test_with_a_job_an_exporter_whose_series_are_relabelled_is_not_down(tmp_path):
    target = {"job": "a", "instance": "1"}
    inputs = [
        series("up", target, "1x5"),
        series("laravel_queue_build_info", target | {"version": "1", "lane": "slow"}, "1x5"),
    ]

    run_cases(tmp_path, only(printed("--job", "a"), "ExporterDown"), case(inputs, firing_at(180, [])))


def test_runbook_links_follow_the_flag_then_the_external_url(tmp_path):
    config = config_file(tmp_path, external_url="https://queues.example.com/")

    def link(*args):
        return listed(printed("--config", config, *args))[0]["annotations"]["runbook_url"]

    assert link() == "https://queues.example.com/runbooks/LaravelQueueLeaseBreached.md"
    assert link("--runbook-url", "https://wiki.example.com/q/") == (
        "https://wiki.example.com/q/LaravelQueueLeaseBreached.md"
    )


def test_an_alert_that_is_turned_off_has_no_rule_and_receivers_need_no_secrets(tmp_path):
    off = ["LaravelQueueStalled", "LaravelQueueExporterDown", "LaravelQueueRedisEvictionUnsafe"]
    alerts = {
        "overrides": [{"alert": name, "enabled": False} for name in off],
        "receivers": [{"type": "pagerduty", "routing_key": "${NOT_SET_ANYWHERE}"}],
    }
    waiting = series("laravel_queue_wait_seconds", QUEUE | {"queue": "q"}, "999x9")
    stalled = series("laravel_queue_stalled_seconds", QUEUE | {"queue": "q"}, "999x9")
    wait_high = QUEUE | {"alertname": "LaravelQueueWaitHigh", "severity": "warning", "queue": "q"}

    rules = printed("--config", config_file(tmp_path, alerts=alerts))

    assert not {rule["alert"] for rule in listed(rules)} & set(off)
    run_cases(tmp_path, rules, case([waiting, stalled], firing_at(300, [wait_high])))


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--job", " "], "--job: must be"),
        (["--runbook-url", "wiki/queues"], "--runbook-url: must start with http"),
        (["--config", "missing.yaml"], "missing.yaml"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_printed(args, message, tmp_path):
    result = run_cli("rules", *args, cwd=tmp_path)

    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("name", "severity", "receiver"),
    [
        ("LeaseBreached", "critical", "pager"),
        ("WaitHigh", "warning", "chat"),
        ("RedisPersistenceUnsafe", "info", "nobody"),
        ("Heartbeat", "none", "dead-mans-switch"),
    ],
)
def test_the_alertmanager_example_routes_by_severity(name, severity, receiver):
    example = CHECKOUT / "alerts/alertmanager.yml"
    labels = (f"alertname=LaravelQueue{name}", f"severity={severity}")

    run_program("amtool", "check-config", example)
    routed = run_program("amtool", "config", "routes", "test", f"--config.file={example}", *labels)

    assert routed.strip() == receiver
