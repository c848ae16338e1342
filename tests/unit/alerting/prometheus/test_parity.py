"""The daemon's tracker and promtool, given the same samples, fire the same alerts at every step."""

import itertools
import random

import pytest

from laravel_queue_exporter.alerting.catalogue import ALERTS
from laravel_queue_exporter.alerting.prometheus.rule_file import RuleFile
from laravel_queue_exporter.alerting.subjects import subject_of
from laravel_queue_exporter.metrics.applications import APPLICATION_INFO, SERVER_INFO
from laravel_queue_exporter.metrics.catalogue import METRICS
from laravel_queue_exporter.metrics.horizon import STRANDED
from laravel_queue_exporter.metrics.monitor import BUILD_INFO, SOURCE_UP
from laravel_queue_exporter.model.alert_rules import AlertRules, Override, Silence
from tests.support.alerts.both_paths import as_series, open_in_the_daemon
from tests.support.alerts.promtool import firing_at, run_cases
from tests.support.alerts.rule_cases import either_side

MINUTES = 80
ODD = 'a "b" \\c {{ .Value }} {d}\n.* é'
PLACES = [
    {"application": "shop", "connection": "redis", "server": "r:6379", "queue": "default"},
    {"application": "shop", "connection": "redis", "server": "r:6379", "queue": ODD},
    {"application": "shop", "connection": "database", "server": "db:3306", "queue": "default"},
    {"application": "blog", "connection": "redis", "server": "r:6379", "queue": "default"},
    {"application": "shop/a.b", "connection": "database", "server": "db:3306", "queue": "default"},
]
# No source names the other primaries of a cluster.
PRIMARY = PLACES[0] | {"server": "r:6380"}
# In staging `shop` has another team. `blog` has no labels, so neither has the server that it shares.
LABELS = {"prod": ("team", ODD, "tier", "1"), "staging": ("team", "test")}


def with_dependencies(alert):
    yield alert
    for other in (*alert.inhibited_by, *alert.requires):
        yield from with_dependencies(other)


CONDITIONS = list(dict.fromkeys(each for alert in ALERTS for each in with_dependencies(alert)))


def changed_rules():
    """For every alert: overrides that overlap, one that is shadowed, and one that turns it off."""
    overrides = []
    for alert in {alert.name: alert for alert in ALERTS}.values():
        odd, database, blog = (
            {name: place[name] for name in alert.identity if name in place} for place in PLACES[1:4]
        )
        first_label = dict(list(odd.items())[:1])
        overrides += [
            Override(alert=alert.name, match=odd, hold=60),
            Override(alert=alert.name, match=database, threshold=either_side(alert)[0], hold=0),
            Override(alert=alert.name, match=blog, enabled=False),
            Override(alert=alert.name, match=first_label, hold=180),
            Override(alert=alert.name, match=odd, enabled=False),
        ]
    overrides[:0] = (
        Override(alert=f"LaravelQueue{name}", match={"team": ODD}, hold=hold)
        for name, hold in (("Stalled", 120), ("SourceDown", 0), ("RedisMemoryHigh", 60))
    )
    silences = (
        Silence(match={"team": "test", "severity": "critical"}, until=8 * 60, reason="load test"),
        Silence(match={"queue": ODD, "application": "shop"}, until=20 * 60, reason="migration"),
        Silence(match={"alertname": "LaravelQueueStalled"}, until=30 * 60, reason="it still inhibits"),
        Silence(match={"severity": "warning", "server": "r:6379"}, until=10.5 * 60, reason="move"),
    )
    return AlertRules(overrides=tuple(overrides), silences=silences)


def random_timeline(rng, values, lengths):
    """A value for each minute, in runs."""
    timeline = []
    while len(timeline) < MINUTES:
        timeline += [rng.choice(values)] * rng.choice(lengths)
    return timeline[:MINUTES]


def keys_of(metric):
    """Each series of the metric, with the place that it belongs to."""
    alerts = [alert for alert in CONDITIONS if alert.metric is metric]
    own = [name for name in metric.labels if name not in PLACES[0]]
    choices = [
        sorted({value for alert in alerts for value in alert.where.get(name, ("App\\Jobs\\A", "B"))})
        for name in own
    ]
    return {
        tuple((place | dict(zip(own, values, strict=True)))[name] for name in metric.labels): place
        for place in (PRIMARY, *reversed(PLACES))
        for values in itertools.product(*choices)
    }


class Outages:
    """When each source can be read, and when each queue and server can be seen."""

    def __init__(self, rng, missing_minutes):
        self.rng, self.missing_minutes = rng, missing_minutes
        self.up, self.found = {}, {}

    def source(self, place, kind):
        if kind is None or (place is PRIMARY and kind == "queues"):
            return [1] * MINUTES
        key = (place["application"], place["connection"] if kind == "queues" else "", place["server"], kind)
        if key not in self.up:
            self.up[key] = random_timeline(self.rng, (1, 1, 0), (1, 4, 40))
        return self.up[key]

    def in_sight(self, place, alert):
        readable = self.source(place, alert.source)
        if (subject := subject_of(alert)) is None:
            return readable
        key = subject.metric.name, tuple(place.get(name, "") for name in subject.metric.labels)
        if key not in self.found:
            start = self.rng.randrange(MINUTES)
            missing = range(start, start + self.missing_minutes)
            self.found[key] = [each and minute not in missing for minute, each in enumerate(readable)]
        return self.found[key]


def true_samples(rng, labels, *, alone):
    """For each minute, what a daemon sees. A source that is down has no values, nor has what is missing.

    Deployments of one job can prolong each other's wait for what is missing. Only one that is `alone`
    misses a queue or a server for longer than that wait.
    """
    minutes = [{metric.name: {} for metric in METRICS} for _ in range(MINUTES)]
    outages = Outages(rng, 14 if alone else 3)
    for metric in dict.fromkeys(alert.metric for alert in CONDITIONS if alert.metric is not SOURCE_UP):
        alert = next(alert for alert in CONDITIONS if alert.metric is metric)
        crossing, quiet = either_side(alert)
        values = (quiet, quiet, quiet // 2, crossing, crossing, 2 * crossing - quiet, None)
        for key, place in keys_of(metric).items():
            timeline = zip(
                minutes,
                random_timeline(rng, values, (1, 2, 7, 35)),
                outages.in_sight(place, alert),
                strict=True,
            )
            for samples, value, readable in timeline:
                if readable and value is not None:
                    samples[metric.name][key] = value
    for (name, key), timeline in outages.found.items():
        for samples in itertools.compress(minutes, timeline):
            samples[name].setdefault(key, 0)
    for minute, samples in enumerate(minutes):
        samples[SOURCE_UP.name] = {key: timeline[minute] for key, timeline in outages.up.items()}
        samples[BUILD_INFO.name] = {("1.0",): 1}
        samples[APPLICATION_INFO.name] = {("shop", *labels): 1, ("shop/a.b", *labels): 1, ("blog",): 1}
        samples[SERVER_INFO.name] = {("db:3306", *labels): 1, ("r:6379",): 1, ("r:6380",): 1}
    return minutes


def replicas_of(minutes, rng):
    """Two replicas. At any time one sees it all, and the other may be cut off, behind or dead."""
    states = random_timeline(
        rng, list(itertools.product("ab", ("healthy", "cut off", "behind", "dead"))), (1, 3, 6)
    )

    def seen(samples, state):
        infos = {metric.name: samples[metric.name] for metric in (APPLICATION_INFO, SERVER_INFO)}
        if state == "cut off":
            return infos | {SOURCE_UP.name: dict.fromkeys(samples[SOURCE_UP.name], 0)}
        if state == "behind":
            return {
                name: {key: value // 2 for key, value in each.items()} for name, each in samples.items()
            } | infos
        return samples if state == "healthy" else {}

    return {
        name: [
            seen(samples, state if which == name else "healthy")
            for samples, (which, state) in zip(minutes, states, strict=True)
        ]
        for name in "ab"
    }


def relabelled(labels):
    """As `metric_relabel_configs` does: the series of one queue get a label that their source's have not."""
    return {"lane": "slow"} if labels.get("queue") == ODD else {}


@pytest.mark.parametrize(
    ("rules", "jobs", "steps"),
    [(AlertRules(), ("prod", "staging"), MINUTES), (changed_rules(), ("queues", "queues"), 36)],
    ids=["defaults, relabelled", "overrides and silences, in one job"],
)
def test_two_deployments_of_two_replicas_through_outages(rules, jobs, steps, tmp_path):
    inputs, expected, fired, held = [], [[] for _ in range(MINUTES)], [], []
    alone = len(set(jobs)) > 1
    relabel = relabelled if alone else lambda _: {}
    for env, job in zip(("prod", "staging"), jobs, strict=True):
        rng = random.Random(f"{env} 4")
        minutes, target = true_samples(rng, LABELS[env], alone=alone), {"job": job, "env": env}
        for samples in minutes if alone else ():
            # An application's alert would have one series with the label, and one without.
            samples[STRANDED.name] = {key: at for key, at in samples[STRANDED.name].items() if ODD not in key}
        for name, seen in replicas_of(minutes, rng).items():
            inputs += as_series(seen[:steps], target | {"instance": name, "pod": f"pod-{name}"}, relabel)
        for minute, alerts in enumerate(open_in_the_daemon(rules, minutes[:steps], 60)):
            expected[minute] += (each | target | relabel(each) for each in alerts)
            fired += alerts
            held += (each for each in alerts if is_out_of_sight(each, minutes[minute]))
    checks = [firing_at(minute * 60, alerts) for minute, alerts in enumerate(expected[:steps])]

    run_cases(
        tmp_path,
        RuleFile(rules=rules, label_names=("team", "tier")).plain(),
        [{"interval": "1m", "input_series": inputs, "promql_expr_test": checks}],
    )

    names = {alert.name for alert in ALERTS}
    assert len({each["alertname"] for each in fired}) > 0.8 * len(names), "too few fired to prove much"
    assert {each.get("team") for each in held} == {ODD, "test", None}
    assert any(each.get("queue") == ODD for each in fired)
    if alone:
        assert any(map(relabel, held))
        assert any(each.get("server") == PRIMARY["server"] for each in held)


def is_out_of_sight(labels, samples):
    alert = next(alert for alert in ALERTS if alert.name == labels["alertname"])
    if (subject := subject_of(alert)) is None:
        return False
    return tuple(labels.get(name, "") for name in subject.metric.labels) not in samples[subject.metric.name]
