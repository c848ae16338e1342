"""The alert for an exporter that is down. Only Prometheus can raise it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from laravel_queue_exporter.alerting.alert import Alert
from laravel_queue_exporter.alerting.prometheus import promql
from laravel_queue_exporter.alerting.prometheus.expressions import Expressions
from laravel_queue_exporter.alerting.prometheus.scopes import Scope
from laravel_queue_exporter.metrics.monitor import BUILD_INFO
from laravel_queue_exporter.model.alert_rules import Silence

EXPORTER_DOWN = Alert(
    name="LaravelQueueExporterDown",
    severity="critical",
    metric=BUILD_INFO,
    identity=(),
    hold=120,
    source=None,
    summary="No replica of the exporter answers Prometheus, or its target is gone. "
    "The queues that it watches cannot raise alerts.",
    fix="Start the exporter, or fix Prometheus's scrape of it. "
    "Alerts that were firing stay firing until then.",
)
NEVER_SCRAPED = replace(
    EXPORTER_DOWN,
    summary="Prometheus has these rules but scrapes no exporter, so no queue can raise an alert.",
    fix="Add a scrape job for the exporter, and check it on Prometheus's Targets page.",
)
# Marks the alerts of NEVER_SCRAPED, which have no target labels. They must not count as a known target.
NO_TARGET = {"exporter": "none"}

# How far back the rule searches for targets. Once the alert fires, its own series keeps the target known.
_LOOKBACK = "15m"
_EVERYWHERE = Scope(match={}, excepted=(), threshold=0, hold=0)


def gone(expressions: Expressions) -> str:
    """Deployments that should answer and do not. They are found by their metrics, not by a job name."""
    known, answering = _known(expressions), expressions.exporters()
    before = promql.over_replicas(
        f"{expressions.select(BUILD_INFO.name)} offset {_LOOKBACK}", *BUILD_INFO.labels
    )
    # A rollout can change target labels, as when a pod moves to another node. That is no outage.
    successors = f"{answering}\nunless {before}\nand on (job) {before}"
    targets = promql.over_replicas(expressions.select("up"))
    failing = f"{known}\nand {targets} == 0"
    vanished = f"{known}\nunless {answering}\nunless on (job) {promql.grouped(successors)}"
    fired = _firing(expressions, dict.fromkeys(NO_TARGET, ""))
    if retiring := _retiring(expressions):
        fired += f"\nunless ({fired} unless {targets} and on () {retiring})"
    either = f"{promql.grouped(failing)}\nor\n{promql.grouped(vanished)}"
    return _unless_silenced(expressions, either, f"and {promql.grouped(fired)}")


def never_scraped(expressions: Expressions) -> str:
    absent = f"absent({expressions.select(BUILD_INFO.name)})\nunless on () {_known(expressions)}"
    return _unless_silenced(expressions, absent, f"and on () {_firing(expressions, NO_TARGET)}")


def where_one_is_gone(expressions: Expressions) -> str:
    """A clause that keeps the series of the jobs in which a deployment does not answer."""
    whole = f"count by (job) ({expressions.exporters()})\n== count by (job) {_known(expressions)}"
    clause = f"unless on (job) {promql.grouped(whole)}"
    if retiring := _retiring(expressions):
        removed = f"{expressions.select('ALERTS')} unless on (job) {expressions.select('up')}"
        clause += f"\nunless on (job) ({removed} and on () {retiring})"
    return clause


def _known(expressions: Expressions) -> str:
    build_info = expressions.select(BUILD_INFO.name)
    parts = [
        promql.over_replicas(f"last_over_time({build_info}[{_LOOKBACK}])", *BUILD_INFO.labels),
        _firing(expressions, dict.fromkeys(NO_TARGET, "")),
    ]
    if expressions.job is not None:
        # Relabelling does not apply to `up`, so its other labels may differ from the exporter's series.
        up = expressions.select("up")
        answering = promql.over_replicas(f"{up} and on (instance) {build_info}")
        parts.append(f"{promql.over_replicas(up)} unless {answering}")
    return promql.grouped("\nor ".join(parts))


def _firing(expressions: Expressions, labels: Mapping[str, str]) -> str:
    return expressions.firing(EXPORTER_DOWN, _EVERYWHERE, *promql.equal_to(labels))


def _retiring(expressions: Expressions) -> str | None:
    """A removed target looks like one that has vanished. A silence that names this alert tells them apart."""
    named = {"alertname": EXPORTER_DOWN.name}
    return _while(silence for silence in expressions.rules.silences if silence.match == named)


def _unless_silenced(expressions: Expressions, expression: str, if_fired: str) -> str:
    if (silenced := _while(expressions.silences(EXPORTER_DOWN))) is None:
        return expression
    expression = promql.grouped(expression)
    return f"{expression}\nunless on () {silenced}\nor\n{expression}\n{if_fired}"


def _while(silences: Iterable[Silence]) -> str | None:
    ends = [silence.until for silence in silences]
    return f"vector(time()) < {promql.number(max(ends))}" if ends else None
