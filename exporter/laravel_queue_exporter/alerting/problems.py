"""Alerts in words, as `status` lists them and receivers are told of them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import get_args

from laravel_queue_exporter.alerting.alert import Alert
from laravel_queue_exporter.alerting.conditions import Conditions
from laravel_queue_exporter.alerting.evaluator import ActiveAlert, Evaluator
from laravel_queue_exporter.alerting.evidence import Evidence
from laravel_queue_exporter.alerting.rules.backlog import STALLED
from laravel_queue_exporter.alerting.rules.breach_text import timeout_fix, timers_text
from laravel_queue_exporter.alerting.rules.leases import JOB_ABANDONED, LEASE_BREACHED
from laravel_queue_exporter.metrics.metric import Samples
from laravel_queue_exporter.model.alert_rules import Silence
from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.model.shipped_files import shipped
from laravel_queue_exporter.model.snapshot import Problem, QueueView, Severity, Snapshot


def problem_of(
    active: ActiveAlert, evidence: Evidence, base_url: str | None, last: Problem | None
) -> Problem:
    """An alert that is kept without its condition holding keeps the texts of `last`."""
    alert = active.alert
    if active.value is None and last:
        summary, fix = last.summary, last.fix
    else:
        detail = alert.describe(evidence, active.labels)
        summary = alert.summary.format(value=alert.spell(active.value or 0), **active.labels)
        summary, fix = f"{summary} {detail.evidence}".rstrip(), detail.fix or alert.fix
    problem = Problem(
        name=alert.name,
        severity=alert.severity,
        labels=active.labels,
        summary=summary,
        fix=fix,
        state=active.state,
        since=active.since,
        runbook_url=_runbook_url(alert, base_url),
    )
    return _under(active.silence, problem)


def worst_first(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    order = get_args(Severity)
    return tuple(sorted(problems, key=lambda each: (each.state == "silenced", order.index(each.severity))))


def problems_of_single_run(snapshot: Snapshot, samples: Samples, settings: Settings) -> tuple[Problem, ...]:
    """Every condition that holds. One with a hold time is pending, as nothing shows how long it has held."""
    now, evidence, conditions = snapshot.generated_at, Evidence(snapshot), Conditions(settings.alert_rules)
    problems = [
        replace(problem_of(active, evidence, settings.external_url, None), since=None)
        for active in Evaluator(settings.alert_rules).evaluate(samples, now)
    ]
    for queue in snapshot.queues:
        for alert, sign in _signs_without_history(queue):
            if conditions.tuning(alert, sign.labels).enabled:
                linked = replace(sign, runbook_url=_runbook_url(alert, settings.external_url))
                problems.append(_under(conditions.silence(alert, sign.labels, now), linked))
    return worst_first(problems)


def _runbook_url(alert: Alert, base_url: str | None) -> str:
    """With no daemon to serve it, the file itself."""
    if base_url is None:
        return (shipped("alerts/runbooks") / f"{alert.name}.md").as_uri()
    return f"{base_url}/runbooks/{alert.name}.md"


def _under(silence: Silence | None, problem: Problem) -> Problem:
    if silence is None:
        return problem
    return replace(problem, state="silenced", silenced_until=silence.until, silence_reason=silence.reason)


def _signs_without_history(queue: QueueView) -> Iterator[tuple[Alert, Problem]]:
    """What one look shows of a breach or a stall, with the alert that it stands in for."""
    labels = {"application": queue.application, "connection": queue.connection, "queue": queue.queue}
    name = "/".join(labels.values())
    expired = [
        lease
        for lease in queue.leases
        if lease.remaining_seconds is not None and lease.remaining_seconds <= 0
    ]
    if expired and not queue.breaches:
        lease = min(expired, key=lambda lease: lease.timeout == "safe")
        alert = JOB_ABANDONED if lease.timeout == "safe" else LEASE_BREACHED
        yield (
            alert,
            Problem(
                name="LaravelQueueLeaseExpired",
                severity=alert.severity,
                labels=labels | {"job_class": lease.job_class},
                summary=f"The lease of {lease.job_class} on {name} ran out "
                f"{-(lease.remaining_seconds or 0):.0f}s ago, and the next worker to poll takes the job. "
                f"Job {lease.uuid or 'unknown'}, "
                f"{timers_text(queue.retry_after_seconds, lease.timeout_seconds)}.",
                fix=timeout_fix(lease, queue.retry_after_seconds) or alert.fix,
            ),
        )
    if queue.unattended:
        yield (
            STALLED,
            Problem(
                name="LaravelQueuePossibleStall",
                severity="warning",
                labels=labels,
                summary=f"Possible stall: work is ready on {name} ({queue.ready}), "
                f"and no worker is on a job from it.",
                fix=f"Look again with --watch. {STALLED.fix}",
            ),
        )
