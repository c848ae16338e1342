"""Builds each alert's PromQL expression. It does what `alerting.evaluator` does."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from laravel_queue_exporter.alerting.alert import Alert
from laravel_queue_exporter.alerting.catalogue import namesakes_of
from laravel_queue_exporter.alerting.prometheus import promql
from laravel_queue_exporter.alerting.prometheus.scopes import Scope, scopes_of, silences_of
from laravel_queue_exporter.alerting.prometheus.user_labels import UserLabels
from laravel_queue_exporter.metrics.monitor import BUILD_INFO, SOURCE_UP
from laravel_queue_exporter.model.alert_rules import AlertRules, Silence


@dataclass(frozen=True, slots=True)
class Expressions:
    """Applies the user's `rules`. If `job` is given, the expressions cover only that scrape job."""

    rules: AlertRules
    job: str | None
    label_names: tuple[str, ...]  # The user's labels that alerts carry.

    def of(self, alert: Alert, scope: Scope) -> str:
        condition, firing = self._condition(alert, scope, self.silences(alert)), self.firing(alert, scope)
        parts = self._user_labels.joined(alert, "\n".join((condition, *self._giving_way(alert, scope))))
        if alert.gives_way_to:
            parts.append(f"{firing}\n{self._between('and', (), ())} {promql.grouped(condition)}")
        # NaN tells the texts that the value is unknown.
        parts.append(f"{firing} * NaN\n{self._unless_readable(alert)}")
        return f"\n{promql.ignoring('or', self.label_names)}\n".join(parts)

    def scopes(self, alert: Alert) -> Iterator[Scope]:
        return scopes_of(alert, self.rules.overrides, self.label_names)

    def silences(self, alert: Alert) -> Sequence[Silence]:
        return silences_of(alert, self.rules.silences, self.label_names)

    def select(self, name: str, matchers: Iterable[str] = ()) -> str:
        return promql.selector(name, self._in_job(matchers))

    def exporters(self) -> str:
        """A series for each deployment with a replica that answers."""
        return promql.over_replicas(self.select(BUILD_INFO.name), *BUILD_INFO.labels)

    def firing(self, alert: Alert, scope: Scope, *more_matchers: str) -> str:
        """The rule's own firing alerts, with the labels that it gave them."""
        series = scope.select(
            lambda labels: self._alerts(
                alert, 'alertstate="firing"', *more_matchers, *promql.matching(labels)
            ),
            self.silences(alert),
        )
        return _without_alert_labels(series)

    @property
    def _user_labels(self) -> UserLabels:
        return UserLabels(self.label_names, self.select, self.exporters())

    def _alerts(self, alert: Alert, *matchers: str) -> str:
        own = promql.equal_to({"alertname": alert.name, "severity": alert.severity})
        differing = {name for other in namesakes_of(alert) for name in {*alert.identity} ^ {*other.identity}}
        own += (f'{name}{"!=" if name in alert.identity else "="}""' for name in sorted(differing))
        return self.select("ALERTS", (*own, *matchers))

    def _condition(self, alert: Alert, scope: Scope, silences: Sequence[Silence] = ()) -> str:
        def gauge(matchers: list[str]) -> str:
            return promql.counted_series(alert, self._in_job(matchers))

        series = scope.select(lambda labels: self._user_labels.matching(alert, labels, gauge), silences)
        lines = [f"{promql.combined(alert, series)} {alert.comparison} {promql.number(scope.threshold)}"]
        lines += (self._where_holds("and", alert, other) for other in alert.requires)
        lines += (self._where_holds("unless", alert, other) for other in alert.inhibited_by)
        return "\n".join(lines)

    def _giving_way(self, alert: Alert, scope: Scope) -> Iterator[str]:
        yield from (self._where_holds("unless", alert, other) for other in alert.gives_way_to)
        if (seconds := alert.recovery - scope.hold) > 0:
            for other in alert.wider:
                lately = f"max_over_time({self._alerts(other)}[{promql.duration(seconds)}])"
                operator = self._between("unless", alert.identity, other.identity)
                yield f"{operator} {_without_alert_labels(lately)}"

    def _where_holds(self, operator: str, alert: Alert, other: Alert) -> str:
        """Compares with another alert's condition. Its overrides count, and its silences do not."""
        holds = "\nor\n".join(self._condition(other, scope) for scope in self.scopes(other))
        unshared = sorted(set(alert.identity) ^ set(other.identity))
        return f"{promql.ignoring(operator, unshared)} {promql.grouped(holds or 'vector(0) > 0')}"

    def _unless_readable(self, alert: Alert) -> str:
        if alert.source is None:
            return f"{self._between('unless', alert.identity, ())}\n{self.exporters()}"
        others = [label for label in SOURCE_UP.labels if label not in alert.source_labels]
        operator = self._between("unless", alert.identity, alert.source_labels)
        kinds = [
            promql.over_replicas(self.select(SOURCE_UP.name, promql.equal_to({"source": kind})), *others)
            for kind in alert.source_kinds
        ]
        return f"{operator}\n{promql.grouped(' or '.join(kinds)) if kinds[1:] else kinds[0]} == 1"

    def _between(self, operator: str, labels: Sequence[str], shared: Sequence[str]) -> str:
        """Compares with ALERTS. Its user labels may be old ones, which must not keep an alert open."""
        unshared = [label for label in labels if label not in shared]
        return promql.ignoring(operator, (*unshared, *self.label_names))

    def _in_job(self, matchers: Iterable[str]) -> list[str]:
        return [*promql.equal_to({} if self.job is None else {"job": self.job}), *matchers]


def _without_alert_labels(series: str) -> str:
    return promql.without("max", ("alertname", "alertstate", "severity"), series)
