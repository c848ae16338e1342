"""A firing and a quiet promtool case for every alert of the catalogue, either side of its threshold."""

import yaml

from laravel_queue_exporter.alerting.alert import alert_title
from laravel_queue_exporter.alerting.catalogue import ALERTS
from laravel_queue_exporter.alerting.prometheus.rule_file import RuleFile
from tests.support.alerts.promtool import series

_EXAMPLES = {
    "application": "shop",
    "connection": "redis",
    "queue": "default",
    "job_class": "App\\Jobs\\TranscodeVideo",
    "server": "redis:6379",
}
_TARGET = {"job": "queues"}


def catalogue_cases():
    cases = [case for alert in ALERTS for case in _cases_of(alert)]
    document = {"rule_files": ["../laravel-queue.rules.yml"], "evaluation_interval": "1m", "tests": cases}
    header = "# Generated from the alert catalogue. Run with `promtool test rules FILE`.\n"
    return header + yaml.safe_dump(document, sort_keys=False, width=110)


def example_labels(alert, names):
    return {name: alert.where[name][0] if name in alert.where else _EXAMPLES.get(name, "x") for name in names}


def either_side(alert):
    """A value that crosses the alert's threshold, and the nearest that does not."""
    past = alert.threshold + (0.05 if alert.unit == "ratio" else 1)
    return (round(past, 2), alert.threshold) if alert.comparison == ">" else (alert.threshold, past)


def _cases_of(alert):
    crossing, quiet = either_side(alert)
    # A requirement on the same gauge is met by the alert's own series.
    others = [other for other in alert.requires if other.metric is not alert.metric]
    required = [_gauge(other, either_side(other)[0], alert.hold) for other in others]
    beside = _neighbour(alert)
    gauge = _gauge(alert, crossing, alert.hold)
    early = [_check(alert, alert.hold - 60)] if alert.hold >= 60 else []
    yield _case(
        alert, "fires", [gauge, *required, *beside], [*early, _check(alert, alert.hold, (alert, crossing))]
    )
    nothing = _check(alert, alert.hold)
    yield _case(alert, f"is quiet at {quiet}", [_gauge(alert, quiet, alert.hold), *required], [nothing])
    if required:
        yield _case(alert, "is quiet without what it requires", [gauge], [_check(alert, alert.hold)])
    for other in alert.inhibited_by:
        value = either_side(other)[0]
        instead = [(other, value)] if other.name == alert.name else []
        inputs = [_gauge(alert, crossing, alert.hold), _gauge(other, value, alert.hold)]
        inputs = list({each["series"]: each for each in inputs}.values())
        inputs += _neighbour(other)
        yield _case(alert, f"gives way to {_title(other)}", inputs, [_check(alert, alert.hold, *instead)])


def _neighbour(alert):
    """A healthy application keeps a wider alert from taking this one's place."""
    return [_gauge(alert, either_side(alert)[1], alert.hold, application="blog")] if alert.wider else []


def _title(alert):
    return f"{alert.name} ({alert.severity}{', for an application' if alert.wider else ''})"


def _case(alert, behaviour, inputs, checks):
    return {
        "name": f"{_title(alert)} {behaviour}",
        "interval": "1m",
        "input_series": list(map(dict, inputs)),
        "alert_rule_test": checks,
    }


def _gauge(alert, value, seconds, **changes):
    labels = example_labels(alert, alert.metric.labels) | _TARGET | {"instance": "a"} | changes
    return series(alert.metric.name, labels, f"{value}+0x{int(seconds // 60) + 1}")


def _check(alert, seconds, *firing):
    expected = [_expected(*pair) for pair in firing]
    return {"eval_time": f"{seconds:.0f}s", "alertname": alert.name, "exp_alerts": expected}


def _expected(alert, value):
    """The texts are the daemon's, so this also checks their translation to templates."""
    labels = example_labels(alert, alert.identity)
    return {
        "exp_labels": labels | _TARGET | {"severity": alert.severity},
        "exp_annotations": {
            "summary": f"{alert_title(alert.name)}: {'/'.join(labels.values())}",
            "description": alert.summary.format(value=alert.format_value(value), **labels),
            "fix": alert.fix.format(**labels),
            "runbook_url": f"{RuleFile().runbook_url}/{alert.name}.md",
        },
    }
