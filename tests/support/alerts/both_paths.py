"""Runs some rules over the same samples in the daemon's evaluator and in promtool."""

import yaml

from laravel_queue_exporter.alerting.evaluator import Evaluator
from laravel_queue_exporter.metrics.catalogue import METRICS
from tests.support.alerts.promtool import firing_at, run_cases, series


def only(text, *names):
    """The rule file with only these alerts, since promtool is slow."""
    document = yaml.safe_load(text)
    [group] = document["groups"]
    rules = [rule for rule in group["rules"] if rule["alert"].removeprefix("LaravelQueue") in names]
    return yaml.safe_dump({"groups": [{"name": group["name"], "rules": rules}]})


def as_series(steps, target):
    """`steps` has the samples of each step."""
    for metric in METRICS:
        for key in dict.fromkeys(key for samples in steps for key in samples.get(metric.name, ())):
            values = " ".join(str(samples.get(metric.name, {}).get(key, "stale")) for samples in steps)
            labels = {name: text for name, text in metric.labels_of(key).items() if text}
            yield series(metric.name, labels | target, values)


def incidents(folder, rule_file, name, steps, seconds):
    """Each `(first second, last second, labels)` of a firing alert. It fails unless promtool agrees."""
    evaluator, found, checks, spans = Evaluator(rule_file.rules), [], [], {}
    for number, samples in enumerate(steps):
        now = number * seconds
        firing = [
            {"severity": each.alert.severity} | each.labels
            for each in evaluator.evaluate(samples, now)
            if each.state == "firing"
        ]
        checks.append(firing_at(now, [each | {"alertname": f"LaravelQueue{name}"} for each in firing]))
        texts = [" ".join(labels.values()) for labels in firing]
        found += [[now, now, text] for text in texts if text not in spans]
        spans = {span[2]: span for span in found if span[2] in texts}
        for span in spans.values():
            span[1] = now
    inputs = [each for replica in "ab" for each in as_series(steps, {"instance": replica})]
    case = {"interval": f"{seconds}s", "input_series": inputs, "promql_expr_test": checks}
    run_cases(folder, only(rule_file.plain(), name), [case], f"{seconds}s")
    return [tuple(span) for span in found]
