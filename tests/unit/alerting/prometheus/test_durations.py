"""Prometheus and the daemon write an alert's duration in the same way."""

import math

import yaml

from laravel_queue_exporter.alerting.prometheus import texts
from laravel_queue_exporter.alerting.rules.leases import UNSAFE_TIMEOUT
from tests.support.alerts.promtool import run_cases

WRITTEN = {
    0: "0s",
    0.4: "0s",
    7.5: "7s",
    59.9999: "59s",
    60: "1m 00s",
    307: "5m 07s",
    2137: "35m 37s",
    3599.9: "59m 59s",
    3600: "1h 00m",
    3725: "1h 02m",
    86_399: "23h 59m",
    90_061: "1d 01h",
    10_000_000: "115d 17h",
    -30: "-30s",
    -1710: "-28m 30s",
    -math.inf: "-Inf",
}


def test_the_daemon_writes_the_two_largest_units():
    assert {value: UNSAFE_TIMEOUT.format_value(value) for value in WRITTEN} == WRITTEN


def test_prometheus_writes_the_same_text(tmp_path):
    annotations = {"description": texts.description(UNSAFE_TIMEOUT)}
    labels = dict.fromkeys(UNSAFE_TIMEOUT.identity, "")
    rules, checks = [], []
    for number, (value, text) in enumerate(WRITTEN.items()):
        rules.append({"alert": f"A{number}", "expr": f"vector({value})", "annotations": annotations})
        expected = {"exp_annotations": {"description": UNSAFE_TIMEOUT.summary.format(value=text, **labels)}}
        checks.append({"eval_time": "0s", "alertname": f"A{number}", "exp_alerts": [expected]})

    run_cases(
        tmp_path,
        yaml.safe_dump({"groups": [{"name": "durations", "rules": rules}]}),
        [{"interval": "1m", "alert_rule_test": checks}],
    )
