"""Joins the user's labels to an alert.

PromQL can copy only labels that it names. Taking them all from the info series, as the join's many side,
would give at most one alert for each application.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from laravel_queue_exporter.alerting.alert import Alert
from laravel_queue_exporter.alerting.evidence import Labels
from laravel_queue_exporter.alerting.prometheus import promql

# The names that the rules carry if they are made without a config file that has labels.
DEFAULT_NAMES = ("team",)


@dataclass(frozen=True, slots=True)
class UserLabels:
    """`select` writes a selector. `exporters` has a series for each deployment, with its target labels."""

    names: tuple[str, ...]
    select: Callable[[str, Iterable[str]], str]
    exporters: str

    def joined(self, alert: Alert, condition: str) -> list[str]:
        """Alternatives, the best first. The last has no user labels, so that no alert is lost in a join."""
        (owner,), names = alert.info.labels, ", ".join(self.names)
        info, condition = self.select(alert.info.name, ()), promql.grouped(condition)
        # A target label can have one of the names. It must not be taken for the user's.
        labelled = f"{promql.over_replicas(info)}\nunless ignoring ({owner}) {self.exporters}"
        # Replicas disagree while a change is rolled out.
        one = f"topk without ({names}) (1, {promql.grouped(labelled)})"
        times = promql.ignoring("*", (*(name for name in alert.identity if name != owner), *self.names))
        # The first join fails if there is also a label that is not named. This one cannot tell the
        # deployments of a job apart, so it needs them to agree.
        each = f"max by (job, {owner}, {names}) ({info})"
        agreed = f"{each}\nand on (job, {owner}) count by (job, {owner}) ({each}) == 1"
        return [
            f"{condition}\n{times} group_left ({names}) {one}",
            f"{condition}\n* on (job, {owner}) group_left ({names}) {promql.grouped(agreed)}",
            condition,
        ]

    def matching(self, alert: Alert, labels: Labels, series: Callable[[list[str]], str]) -> str:
        """`series(matchers)` of the alert's gauge, for labels of which some may be the user's."""
        own = series(promql.matching({name: labels[name] for name in labels if name not in self.names}))
        wanted = promql.equal_to({name: labels[name] for name in labels if name in self.names})
        if not wanted:
            return own
        others = (name for name in alert.metric.labels if name not in alert.info.labels)
        operator = promql.ignoring("and", (*promql.REPLICA_LABELS, *others, *self.names))
        return f"({own} {operator} {self.select(alert.info.name, wanted)})"
