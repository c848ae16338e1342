"""Keeps a firing alert whose condition no longer holds, where `alerting.tracker` keeps it.

Relabelling can give an alert labels that no other series has, and then no join on all labels matches it.
So a reason to hold must be found, and is matched by job and name alone. Joins on all labels only release.
"""

from collections.abc import Iterable, Iterator

from laravel_queue_exporter.alerting.alert import Alert
from laravel_queue_exporter.alerting.prometheus import exporter_down, promql
from laravel_queue_exporter.alerting.prometheus.expressions import Expressions
from laravel_queue_exporter.alerting.prometheus.scopes import Scope
from laravel_queue_exporter.alerting.subjects import MAX_MISSING_SECONDS, Subject, subject_of
from laravel_queue_exporter.metrics.monitor import SOURCE_UP

_LATELY = promql.duration(MAX_MISSING_SECONDS)


def held(expressions: Expressions, alert: Alert, scope: Scope) -> Iterator[str]:
    """Alternatives. Their value is NaN, which tells the texts that it is unknown."""
    firing = expressions.firing(alert, scope)
    for other in alert.escalations:
        operator = expressions.between("and", alert.identity, other.identity)
        yield f"{firing} * NaN\n{operator} {expressions.condition_of(other)}"
    reasons = "\nor\n".join(f"{firing}\n{each}" for each in _reasons_to_hold(expressions, alert))
    releases = (
        f"{expressions.between('unless', alert.identity, labels)} {series}"
        for labels, series in ((alert.identity, expressions.figures(alert)), _in_sight(expressions, alert))
    )
    yield "\n".join((f"{promql.grouped(reasons)} * NaN", *releases))


def _reasons_to_hold(expressions: Expressions, alert: Alert) -> Iterator[str]:
    yield exporter_down.where_one_is_gone(expressions)
    if alert.source is None:
        return
    source_up = _source_up(expressions, alert)
    down = f"{source_up} == 0"
    if subject := subject_of(alert):
        select = expressions.select(subject.metric.name)
        lately, now = (_merged(subject, each) for each in (f"last_over_time({select}[{_LATELY}])", select))
        yield _where(subject.labels, f"{lately}\nunless {now}")
        # An outage does not use up the time for which the subject may be missing.
        down += f"\nor min_over_time({source_up}[{_LATELY}:1m]) == 0"
    yield _where(alert.source_labels, down)


def _in_sight(expressions: Expressions, alert: Alert) -> tuple[tuple[str, ...], str]:
    """The labels of series which show that the alert's own deployment would see its cause, and those."""
    if subject := subject_of(alert):
        return subject.labels, _merged(subject, expressions.select(subject.metric.name))
    if alert.source:
        return alert.source_labels, f"{_source_up(expressions, alert)} == 1"
    return (), expressions.exporters()


def _source_up(expressions: Expressions, alert: Alert) -> str:
    others = [label for label in SOURCE_UP.labels if label not in alert.source_labels]
    kinds = [
        promql.over_replicas(expressions.select(SOURCE_UP.name, promql.equal_to({"source": kind})), *others)
        for kind in alert.source_kinds
    ]
    return promql.grouped(" or ".join(kinds)) if kinds[1:] else kinds[0]


def _merged(subject: Subject, series: str) -> str:
    return promql.over_replicas(
        series, *(name for name in subject.metric.labels if name not in subject.labels)
    )


def _where(labels: Iterable[str], series: str) -> str:
    return f"and on ({', '.join(('job', *labels))}) {promql.grouped(series)}"
