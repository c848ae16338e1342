"""PromQL that uses the dashboards' variables. Every figure takes the maximum over replicas first."""

from laravel_queue_exporter.alerting.alert import Alert
from laravel_queue_exporter.alerting.prometheus import promql
from laravel_queue_exporter.metrics.catalogue import METRICS
from laravel_queue_exporter.metrics.metric import PREFIX, Metric
from laravel_queue_exporter.metrics.monitor import SOURCE_UP
from laravel_queue_exporter.metrics.queues import BACKLOG, BREACHES, QUEUE_LABELS

TARGET_LABELS = ("job", "instance")


def named(name: str) -> Metric:
    """Finds a metric by its name without the prefix."""
    return {metric.name: metric for metric in METRICS}[PREFIX + name]


def filters(labels: tuple[str, ...]) -> list[str]:
    """Always `=~`: Grafana escapes a multi-value variable for a regular expression."""
    return [f'{label}=~"${label}"' for label in labels]


def shared_filters(labels: tuple[str, ...]) -> list[str]:
    """These also keep series without the label, such as a server's alert or the failed_jobs source."""
    return [f'{label}=~"${label}|"' for label in labels]


def series(metric: Metric, *matchers: str) -> str:
    return promql.selector(metric.name, (*_filters_of(metric), *matchers))


def value(metric: Metric, *matchers: str) -> str:
    return _of_chosen_servers(metric, promql.over_replicas(series(metric, *matchers)))


def alert_value(alert: Alert) -> str:
    """What the alert compares with its threshold."""
    counted = promql.counted_series(alert, _filters_of(alert.metric))
    return _of_chosen_servers(alert.metric, promql.combined(alert, counted))


def growth(metric: Metric) -> str:
    """How much a counter grew over the dashboard's time range."""
    return promql.over_replicas(f"round(increase({series(metric)}[$__range]))")


def rate(metric: Metric) -> str:
    return promql.over_replicas(_rate(metric))


def mean(amount: Metric, count: Metric) -> str:
    """The rate of one counter divided by that of another, within one replica. It is absent while idle."""
    return promql.over_replicas(f"{_rate(amount)} / ({_rate(count)} > 0)")


def total(expression: str, *, zero_while: Metric) -> str:
    """The sum of series that exist only after an event. It is 0 only while their source is read."""
    return f"sum({expression}) or 0 * count({series(zero_while)})"


def firing_alerts() -> str:
    alerts = ['alertname=~"LaravelQueue.+"', 'alertstate="firing"', 'severity!="none"']
    chosen = promql.selector("ALERTS", (*alerts, *shared_filters(("job", *QUEUE_LABELS))))
    return promql.without("max", ("alertstate",), chosen)


def new_breaches() -> str:
    """A series at each step with a new breach. Unlike `increase`, it needs no zero before the first."""
    now, before = series(BREACHES), f"{series(BREACHES)} offset $__interval"
    watched = f"and ignoring (job_class, timeout) {series(BACKLOG)} offset $__interval"
    return promql.over_replicas(f"{now} > {before} or ({now} > 0 unless {before} {watched})")


def _rate(metric: Metric) -> str:
    return f"rate({series(metric)}[$__rate_interval])"


def _filters_of(metric: Metric) -> list[str]:
    own = tuple(label for label in QUEUE_LABELS if label in metric.labels)
    return filters(TARGET_LABELS) + (shared_filters if "source" in metric.labels else filters)(own)


def _of_chosen_servers(metric: Metric, expression: str) -> str:
    """A Redis server's metrics have no application label, so `source_up` shows who uses the server."""
    if "server" not in metric.labels or "application" in metric.labels:
        return expression
    return f"{expression} and on (job, server) {series(SOURCE_UP)}"
