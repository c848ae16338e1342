"""Puts alerts into words, for `status`, the status page and the receivers."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import get_args

from laravel_queue_exporter.alerting.alert import Alert, Detail, alert_title
from laravel_queue_exporter.alerting.conditions import Conditions
from laravel_queue_exporter.alerting.evaluator import ActiveAlert, Evaluator
from laravel_queue_exporter.alerting.evidence import Evidence
from laravel_queue_exporter.alerting.faults import FaultLog
from laravel_queue_exporter.alerting.rules.backlog import STALLED
from laravel_queue_exporter.alerting.rules.breach_text import timeout_fix, timers_text
from laravel_queue_exporter.alerting.rules.leases import JOB_ABANDONED, LEASE_BREACHED
from laravel_queue_exporter.alerting.sample_index import SampleIndex
from laravel_queue_exporter.metrics.metric import Samples
from laravel_queue_exporter.model.notifications import TrackedAlert
from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.model.shipped_files import shipped
from laravel_queue_exporter.model.snapshot import LeaseView, Problem, QueueView, Severity, Snapshot

# A single run has no history, so it cannot see a stall or a breach. It reports these in their place.
_POSSIBLE_STALL = replace(
    STALLED,
    name="LaravelQueuePossibleStall",
    severity="warning",
    unit="count",
    summary="Possible stall: work is ready on {application}/{connection}/{queue} ({value}), "
    "and no worker is running a job from it.",
    fix=f"Run status again with --watch. {STALLED.fix}",
    describe=lambda _evidence, _labels: Detail(),
)
_LEASE_EXPIRED = (
    "The lease of {job_class} on {application}/{connection}/{queue} ran out {value} ago. "
    "The next worker to poll takes the job."
)


def problem_of(
    active: ActiveAlert,
    evidence: Evidence,
    base_url: str | None,
    last: TrackedAlert | None,
    fault_log: FaultLog,
) -> tuple[Problem, tuple[str, ...], str | None]:
    """The alert in words, the uuids of its jobs, and an error text if writing them raised an exception.

    After an exception the alert has the texts that were ready by then, because it must still page.
    An alert that is kept without its condition holding keeps the texts and jobs of `last`.
    """
    alert, identity, silence, fault = active.alert, active.identity, active.silence, None
    summary, fix = f"{alert_title(alert.name)}: {'/'.join(identity.values())}", alert.fix
    jobs = last.jobs if last else ()
    if active.value is None and last:
        summary, fix = last.problem.summary, last.problem.fix
    else:
        try:
            summary = alert.summary.format(value=alert.format_value(active.value or 0), **identity)
            detail = alert.describe(evidence, identity)
            summary, fix, jobs = f"{summary} {detail.evidence}".rstrip(), detail.fix or fix, detail.jobs
        except Exception as error:  # noqa: BLE001 - a bug in one alert's texts must not stop any alert
            fault = fault_log.record(alert.name, error)
    problem = Problem(
        name=alert.name,
        severity=alert.severity,
        labels=active.labels,
        summary=summary,
        fix=fix,
        state="silenced" if silence else active.state,
        since=active.since,
        runbook_url=_runbook_url(alert, base_url),
        silenced_until=silence.until if silence else None,
        silence_reason=silence.reason if silence else None,
    )
    return problem, jobs, fault


def worst_first(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    order = get_args(Severity)
    return tuple(sorted(problems, key=lambda each: (each.state == "silenced", order.index(each.severity))))


def problems_of_single_run(snapshot: Snapshot, samples: Samples, settings: Settings) -> tuple[Problem, ...]:
    """Every condition that holds. One with a hold time is pending, as nothing shows how long it has held."""
    now, evidence, conditions = snapshot.generated_at, Evidence(snapshot), Conditions(settings.alert_rules)
    base_url, fault_log, index = settings.external_url, FaultLog(), SampleIndex(samples)

    def write(active: ActiveAlert, rule: Alert) -> Problem:
        problem, _, _ = problem_of(active, evidence, base_url, None, fault_log)
        return replace(problem, since=None, runbook_url=_runbook_url(rule, base_url))

    problems = [write(each, each.alert) for each in Evaluator(settings.alert_rules).evaluate(samples, now)]
    for queue in snapshot.queues:
        for rule, sign in _signs_without_history(queue, now):
            labels = index.labels(*sign.key)
            if conditions.tuning(rule, labels).enabled:
                silence = conditions.silence(rule, labels, now)
                problems.append(write(replace(sign, labels=labels, silence=silence), rule))
    return worst_first(problems)


def _runbook_url(alert: Alert, base_url: str | None) -> str:
    """Links to the file itself when no daemon serves it."""
    if base_url is None:
        return (shipped("alerts/runbooks") / f"{alert.name}.md").as_uri()
    return f"{base_url}/runbooks/{alert.name}.md"


def _signs_without_history(queue: QueueView, now: float) -> Iterator[tuple[Alert, ActiveAlert]]:
    """Each sign of a breach or a stall, after the rule whose overrides, silences and runbook it uses."""
    labels = {"application": queue.application, "connection": queue.connection, "queue": queue.queue}
    sign = partial(ActiveAlert, state="firing", since=now)
    expired = [
        lease
        for lease in queue.leases
        if lease.remaining_seconds is not None and lease.remaining_seconds <= 0
    ]
    if expired and not queue.breaches:
        lease = min(expired, key=lambda lease: lease.timeout == "safe")
        rule = JOB_ABANDONED if lease.timeout == "safe" else LEASE_BREACHED
        alert = replace(
            rule,
            name="LaravelQueueLeaseExpired",
            unit="seconds",
            summary=_LEASE_EXPIRED,
            describe=lambda _evidence, _labels: _expired_lease(queue, lease),
        )
        overdue = abs(lease.remaining_seconds or 0)
        yield rule, sign(alert=alert, labels=labels | {"job_class": lease.job_class}, value=overdue)
    if queue.unattended:
        yield STALLED, sign(alert=_POSSIBLE_STALL, labels=labels, value=queue.ready)


def _expired_lease(queue: QueueView, lease: LeaseView) -> Detail:
    return Detail(
        f"Job {lease.uuid or 'unknown'}, {timers_text(queue.retry_after_seconds, lease.timeout_seconds)}.",
        timeout_fix(lease, queue.retry_after_seconds),
    )
