"""The alert for an exporter that is down. Only Prometheus can raise it."""

from dataclasses import replace

from laravel_queue_exporter.alerting.alert import Alert
from laravel_queue_exporter.alerting.prometheus import promql
from laravel_queue_exporter.alerting.prometheus.expressions import Expressions
from laravel_queue_exporter.alerting.prometheus.scopes import Scope
from laravel_queue_exporter.metrics.monitor import BUILD_INFO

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


def gone(expressions: Expressions, scope: Scope) -> str:
    """Deployments that should answer and do not. They are found by their metrics, not by a job name."""
    known, answering = _known(expressions, scope), expressions.exporters()
    before = promql.over_replicas(
        f"{expressions.select(BUILD_INFO.name)} offset {_LOOKBACK}", *BUILD_INFO.labels
    )
    # A rollout can change target labels, as when a pod moves to another node. That is no outage.
    successors = f"{answering}\nunless {before}\nand on (job) {before}"
    failing = f"{known}\nand {promql.over_replicas(expressions.select('up'))} == 0"
    vanished = f"{known}\nunless {answering}\nunless on (job) {promql.grouped(successors)}"
    return _unless_silenced(expressions, f"{promql.grouped(failing)}\nor\n{promql.grouped(vanished)}")


def never_scraped(expressions: Expressions, scope: Scope) -> str:
    absent = f"absent({expressions.select(BUILD_INFO.name)})"
    return _unless_silenced(expressions, f"{absent}\nunless on () {_known(expressions, scope)}")


def _known(expressions: Expressions, scope: Scope) -> str:
    seen = f"last_over_time({expressions.select(BUILD_INFO.name)}[{_LOOKBACK}])"
    parts = [
        promql.over_replicas(seen, *BUILD_INFO.labels),
        expressions.firing(EXPORTER_DOWN, scope, *promql.equal_to(dict.fromkeys(NO_TARGET, ""))),
    ]
    if expressions.job is not None:
        parts.append(promql.over_replicas(expressions.select("up")))
    return promql.grouped("\nor ".join(parts))


def _unless_silenced(expressions: Expressions, expression: str) -> str:
    ends = [silence.until for silence in expressions.silences(EXPORTER_DOWN)]
    if not ends:
        return expression
    return f"{promql.grouped(expression)}\nunless on () vector(time()) < {promql.number(max(ends))}"
