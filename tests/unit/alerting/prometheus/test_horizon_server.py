"""An alert on a Redis server that holds a Horizon, and no queue."""

from laravel_queue_exporter.alerting.prometheus.rule_file import RuleFile
from laravel_queue_exporter.metrics.monitor import BUILD_INFO, SOURCE_UP
from laravel_queue_exporter.metrics.redis import REFUSING_WRITES
from tests.support.alerts.promtool import firing_at, run_cases, series


def test_it_is_held_through_an_outage_and_ends_with_its_cause(tmp_path):
    server = {"server": "r:6379"}
    inputs = [
        series(BUILD_INFO.name, {"version": "1.0"}, "1 1 1"),
        series(SOURCE_UP.name, server | {"application": "shop", "source": "horizon"}, "1 0 1"),
        series(REFUSING_WRITES.name, server, "1 stale 0"),
    ]
    alert = server | {"alertname": "LaravelQueueRedisRefusingWrites", "severity": "critical"}
    checks = [firing_at(0, [alert]), firing_at(60, [alert]), firing_at(120, [])]

    run_cases(
        tmp_path, RuleFile().plain(), [{"interval": "1m", "input_series": inputs, "promql_expr_test": checks}]
    )
