"""Builds each alert's PromQL expression. It does what `alerting.evaluator` does."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from laravel_queue_exporter.alerting.alert import Alert
from laravel_queue_exporter.alerting.prometheus import promql
from laravel_queue_exporter.alerting.prometheus.scopes import Scope, scopes_of, silences_of
from laravel_queue_exporter.metrics.monitor import BUILD_INFO, SOURCE_UP
from laravel_queue_exporter.model.alert_rules import AlertRules, Silence


@dataclass(frozen=True, slots=True)
class Expressions:
    """Applies the user's `rules`. If `job` is given, the expressions cover only that scrape job."""

    rules: AlertRules
    job: str | None

    def of(self, alert: Alert, scope: Scope) -> str:
        condition = self._condition(alert, scope, silences_of(alert, self.rules.silences))
        # NaN tells the texts that the value is unknown.
        held = f"{self.firing(alert, scope)} * NaN\n{self._unless_readable(alert)}"
        return f"{promql.grouped(condition)}\nor\n{promql.grouped(held)}"

    def select(self, name: str, matchers: Iterable[str] = ()) -> str:
        return promql.selector(name, self._in_job(matchers))

    def exporters(self) -> str:
        """A series for each deployment with a replica that answers."""
        return promql.over_replicas(self.select(BUILD_INFO.name), *BUILD_INFO.labels)

    def firing(self, alert: Alert, scope: Scope, *more_matchers: str) -> str:
        """The rule's own firing alerts, with the labels that its condition gave them."""
        own = {"alertname": alert.name, "alertstate": "firing", "severity": alert.severity}
        series = scope.select(
            lambda matchers: self.select("ALERTS", (*promql.equal_to(own), *more_matchers, *matchers)),
            silences_of(alert, self.rules.silences),
        )
        return promql.without("max", own, series)

    def _condition(self, alert: Alert, scope: Scope, silences: Sequence[Silence] = ()) -> str:
        series = scope.select(lambda matchers: promql.counted_series(alert, self._in_job(matchers)), silences)
        lines = [f"{promql.combined(alert, series)} {alert.comparison} {promql.number(scope.threshold)}"]
        for operator, others in (("and", alert.requires), ("unless", alert.inhibited_by)):
            for other in others:
                unshared = sorted(set(alert.identity) ^ set(other.identity))
                lines.append(f"{promql.ignoring(operator, unshared)} {promql.grouped(self._holds(other))}")
        return "\n".join(lines)

    def _holds(self, alert: Alert) -> str:
        """Where another alert's condition holds. Its overrides count, and its silences do not."""
        conditions = [self._condition(alert, scope) for scope in scopes_of(alert, self.rules.overrides)]
        return "\nor\n".join(conditions) or "vector(0) > 0"

    def _unless_readable(self, alert: Alert) -> str:
        if alert.source is None:
            readable, shared = self.exporters(), set()
        else:
            shared = set(alert.source_labels)
            others = [label for label in SOURCE_UP.labels if label not in shared]
            kinds = [
                promql.over_replicas(self.select(SOURCE_UP.name, promql.equal_to({"source": kind})), *others)
                for kind in alert.source_kinds
            ]
            readable = f"{promql.grouped(' or '.join(kinds)) if kinds[1:] else kinds[0]} == 1"
        unshared = [label for label in alert.identity if label not in shared]
        return f"{promql.ignoring('unless', unshared)}\n{readable}"

    def _in_job(self, matchers: Iterable[str]) -> list[str]:
        return [*promql.equal_to({} if self.job is None else {"job": self.job}), *matchers]
