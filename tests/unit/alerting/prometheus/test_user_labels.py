"""The join that puts the user's labels on alerts."""

from laravel_queue_exporter.alerting.prometheus.rule_file import RuleFile
from tests.support.alerts.both_paths import only
from tests.support.alerts.promtool import firing_at, run_cases, series

SHOP = {"application": "shop"}
QUEUE = SHOP | {"connection": "redis", "queue": "mail"}
STALLED = QUEUE | {"alertname": "LaravelQueueStalled", "severity": "critical"}


def replica(target, *infos, stalled="400x9", up="1x9", alive="1x9"):
    """Each of `infos` is the shop's labels, and the values of their series."""
    source = SHOP | {"connection": "redis", "server": "r", "source": "queues"}
    return [
        series("laravel_queue_stalled_seconds", QUEUE | target, stalled),
        series("laravel_queue_source_up", source | target, up),
        series("laravel_queue_build_info", {"version": "1"} | target, alive),
        *(
            series("laravel_queue_application_info", SHOP | target | labels, values)
            for labels, values in infos
        ),
    ]


def check(folder, inputs, minutes, rule_file=None):
    """`minutes` has the further labels of each stall that is firing, for each minute."""
    checks = [firing_at(60 * at, [STALLED | each for each in alerts]) for at, alerts in enumerate(minutes)]
    case = {"interval": "1m", "input_series": inputs, "promql_expr_test": checks}
    run_cases(folder, only((rule_file or RuleFile()).plain(), "Stalled"), [case])


def test_the_shipped_rules_carry_team_whatever_other_labels_there_are(tmp_path):
    inputs = [
        *replica({"job": "a"}, ({"team": "web"}, "1")),
        *replica({"job": "b"}, ({"team": "web", "tier": "1"}, "1")),
        *replica({"job": "c"}, ({"tier": "1"}, "1")),
        *replica({"job": "an earlier release"}),
    ]
    expected = [{"job": "a", "team": "web"}, {"job": "b", "team": "web"}, {"job": "c"}]

    check(tmp_path, inputs, [[*expected, {"job": "an earlier release"}]])


def test_a_deployment_never_gets_the_team_of_another(tmp_path):
    inputs = [
        *replica({"env": "prod"}, ({"team": "web"}, "1")),
        *replica({"env": "test"}, ({}, "1")),
        *replica({"env": "demo"}, ({"team": "sales", "tier": "1"}, "1")),
    ]

    check(tmp_path, inputs, [[{"env": "prod", "team": "web"}, {"env": "test"}, {"env": "demo"}]])


def test_a_target_label_of_the_same_name_still_tells_deployments_apart(tmp_path):
    inputs = [each for team in "ab" for each in replica({"team": team}, ({}, "1"))]

    check(tmp_path, inputs, [[{"team": "a"}, {"team": "b"}]])


def test_a_label_that_is_added_changed_and_removed_leaves_one_alert_at_all_times(tmp_path):
    web, ops = {"team": "web"}, {"team": "ops"}
    inputs = [
        *replica({"instance": "a"}, ({}, "1 stale _ _ 1"), (web, "_ 1 stale"), (ops, "_ _ 1 1 stale")),
        *replica({"instance": "b"}, ({}, "1 stale _ _ 1"), (web, "_ 1 stale"), (ops, "_ _ 1 1 stale")),
    ]

    check(tmp_path, inputs, [[{}], [web], [ops], [ops], [{}]])


def test_replicas_that_disagree_give_one_alert(tmp_path):
    inputs = [each for team in "ab" for each in replica({"instance": team}, ({"team": team}, "1"))]
    count = {"expr": "count(ALERTS{team!=''}) * count(ALERTS)", "exp_samples": [{"labels": "{}", "value": 1}]}
    case = {"interval": "1m", "input_series": inputs, "promql_expr_test": [count]}

    run_cases(tmp_path, only(RuleFile().plain(), "Stalled"), [case])


def test_a_held_alert_keeps_its_labels_and_ends_although_they_changed_in_the_outage(tmp_path):
    old, new = {"squad": "web", "tier": "1"}, {"squad": "ops"}
    inputs = replica(
        {},
        (old, "1 1 stale"),
        (new, "_ _ _ 1 1"),
        stalled="400 stale _ _ 0",
        up="1 0 stale 0 1",
        alive="1 1 stale 1 1",
    )

    check(tmp_path, inputs, [[old], [old], [old], [old], []], RuleFile(label_names=("squad", "tier")))
