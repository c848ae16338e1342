"""Builds each alert's PromQL expression. It does what `alerting.evaluator` does."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from laravel_queue_exporter.alerting.alert import Alert
from laravel_queue_exporter.alerting.catalogue import namesakes_of
from laravel_queue_exporter.alerting.prometheus import promql
from laravel_queue_exporter.alerting.prometheus.scopes import Scope, scopes_of, silences_of
from laravel_queue_exporter.alerting.prometheus.user_labels import UserLabels
from laravel_queue_exporter.metrics.monitor import BUILD_INFO
from laravel_queue_exporter.model.alert_rules import AlertRules, Silence


@dataclass(frozen=True, slots=True)
class Expressions:
    """Applies the user's `rules`. If `job` is given, the expressions cover only that scrape job."""

    rules: AlertRules
    job: str | None
    label_names: tuple[str, ...]  # The user's labels that alerts carry.

    def holding(self, alert: Alert, scope: Scope) -> list[str]:
        """Alternatives for the identities whose condition holds, and that may start or have fired."""
        silences = self.silences(alert)
        lines = [self._condition(alert, scope, silences), *self._unless_inhibited(alert, scope)]
        if silences or alert.inhibited_by:
            fired = f"{self.between('and', (), ())} {self.firing(alert, scope)}"
            lines += ("or", self._condition(alert, scope), fired)
        return self._user_labels.joined(alert, "\n".join(lines))

    def first_of(self, alternatives: Iterable[str]) -> str:
        return f"\n{self.between('or', (), ())}\n".join(alternatives)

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
            )
        )
        return _without_alert_labels(series)

    def figures(self, alert: Alert) -> str:
        """A series for each identity whose gauge has a value."""
        others = (label for label in alert.metric.labels if label not in alert.identity)
        return promql.over_replicas(promql.counted_series(alert, self._in_job(())), *others)

    def condition_of(self, other: Alert) -> str:
        """Another alert's condition. Its overrides count, and its silences do not."""
        holds = "\nor\n".join(self._condition(other, scope) for scope in self.scopes(other))
        return promql.grouped(holds or "vector(0) > 0")

    def between(self, operator: str, labels: Sequence[str], others: Sequence[str]) -> str:
        """Compares with ALERTS. Its user labels may be old ones, which must not keep an alert open."""
        return promql.ignoring(operator, (*_unshared(labels, others), *self.label_names))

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
        return "\n".join(lines)

    def _unless_inhibited(self, alert: Alert, scope: Scope) -> Iterator[str]:
        yield from (self._where_holds("unless", alert, other) for other in alert.inhibited_by)
        if (seconds := alert.recovery - scope.hold) > 0:
            for other in alert.wider:
                lately = f"max_over_time({self._alerts(other)}[{promql.duration(seconds)}])"
                operator = self.between("unless", alert.identity, other.identity)
                yield f"{operator} {_without_alert_labels(lately)}"

    def _where_holds(self, operator: str, alert: Alert, other: Alert) -> str:
        unshared = _unshared(alert.identity, other.identity)
        return f"{promql.ignoring(operator, unshared)} {self.condition_of(other)}"

    def _in_job(self, matchers: Iterable[str]) -> list[str]:
        return [*promql.equal_to({} if self.job is None else {"job": self.job}), *matchers]


def _unshared(labels: Sequence[str], others: Sequence[str]) -> list[str]:
    return sorted(set(labels) ^ set(others))


def _without_alert_labels(series: str) -> str:
    return promql.without("max", ("alertname", "alertstate", "severity"), series)
