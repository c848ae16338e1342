"""Runs some rules over the same samples in the daemon's tracker and in promtool."""

from functools import cache

import yaml

from laravel_queue_exporter.alerting.tracker import AlertTracker
from laravel_queue_exporter.metrics.catalogue import METRICS
from laravel_queue_exporter.model.notifications import SavedAlerts
from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.model.snapshot import Snapshot
from tests.support.alerts.promtool import firing_at, run_cases, series

_parsed = cache(yaml.safe_load)


def only(text, *names):
    """The rule file with only these alerts, since promtool is slow."""
    [group] = _parsed(text)["groups"]
    rules = [rule for rule in group["rules"] if rule["alert"].removeprefix("LaravelQueue") in names]
    return yaml.safe_dump({"groups": [{"name": group["name"], "rules": rules}]})


def as_series(steps, target, relabel=lambda _: {}):
    """`steps` has the samples of each step. `relabel` gives the labels that Prometheus adds to a series."""
    for metric in METRICS:
        for key in dict.fromkeys(key for samples in steps for key in samples.get(metric.name, ())):
            values = " ".join(str(samples.get(metric.name, {}).get(key, "stale")) for samples in steps)
            labels = {name: text for name, text in metric.labels_of(key).items() if text}
            yield series(metric.name, labels | target | relabel(labels), values)


def open_in_the_daemon(rules, steps, seconds):
    """For each step, the labels of the alerts whose incidents are open."""
    settings = Settings(applications=(), interval=seconds, alert_rules=rules)
    tracker = AlertTracker(settings, SavedAlerts(), "monitor", 0)
    for number, samples in enumerate(steps):
        now = number * seconds
        tracker.observe(Snapshot(version="0", generated_at=now, watched_seconds=now), samples, "")
        yield [alert.labels for alert in tracker.alerts if alert.fired]


def incidents(folder, rule_file, names, steps, seconds, relabel=lambda _: {}):
    """Each `(first second, last second, labels)` of an open incident. It fails unless promtool agrees."""
    found, checks, spans, names = [], [], {}, names.split()
    for number, alerts in enumerate(open_in_the_daemon(rule_file.rules, steps, seconds)):
        now = number * seconds
        firing = [each for each in alerts if each["alertname"].removeprefix("LaravelQueue") in names]
        checks.append(firing_at(now, [each | relabel(each) for each in firing]))
        texts = [" ".join(list(labels.values())[1:]) for labels in firing]
        found += [[now, now, text] for text in texts if text not in spans]
        spans = {span[2]: span for span in found if span[2] in texts}
        for span in spans.values():
            span[1] = now
    inputs = [each for replica in "ab" for each in as_series(steps, {"instance": replica}, relabel)]
    case = {"interval": f"{seconds}s", "input_series": inputs, "promql_expr_test": checks}
    run_cases(folder, only(rule_file.plain(), *names), [case], f"{seconds}s")
    return [tuple(span) for span in found]
