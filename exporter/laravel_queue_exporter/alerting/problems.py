"""The problems that `status` lists."""

from collections.abc import Iterator
from typing import get_args

from laravel_queue_exporter.alerting import catalogue
from laravel_queue_exporter.alerting.breach_text import timeout_fix, timers_text
from laravel_queue_exporter.alerting.conditions import condition
from laravel_queue_exporter.alerting.details import Details
from laravel_queue_exporter.metrics.metric import Samples
from laravel_queue_exporter.model.snapshot import Problem, QueueView, Severity, Snapshot


def problems_of(snapshot: Snapshot, samples: Samples) -> tuple[Problem, ...]:
    problems = list(_alerts(snapshot, samples))
    if snapshot.watched_seconds is None:
        problems += (problem for queue in snapshot.queues for problem in _signs_without_history(queue))
    return tuple(sorted(problems, key=lambda problem: get_args(Severity).index(problem.severity)))


def _alerts(snapshot: Snapshot, samples: Samples) -> Iterator[Problem]:
    details = Details(snapshot)
    for alert in catalogue.ALERTS:
        for identity, value in condition(alert, samples).items():
            labels = dict(zip(alert.identity, identity, strict=True))
            detail = details.of(alert, labels)
            summary = alert.summary.format(value=alert.spell(value), **labels)
            yield Problem(
                name=alert.name,
                severity=alert.severity,
                labels=labels,
                summary=f"{summary} {detail.evidence}".rstrip(),
                fix=detail.fix or alert.fix,
            )


def _signs_without_history(queue: QueueView) -> Iterator[Problem]:
    """What one look shows of a breach or a stall."""
    labels = {"application": queue.application, "connection": queue.connection, "queue": queue.queue}
    name = "/".join(labels.values())
    expired = [
        lease
        for lease in queue.leases
        if lease.remaining_seconds is not None and lease.remaining_seconds <= 0
    ]
    if expired and not queue.breaches:
        lease = min(expired, key=lambda lease: lease.timeout == "safe")
        alert = catalogue.JOB_ABANDONED if lease.timeout == "safe" else catalogue.LEASE_BREACHED
        yield Problem(
            name="LaravelQueueLeaseExpired",
            severity=alert.severity,
            labels=labels | {"job_class": lease.job_class},
            summary=f"The lease of {lease.job_class} on {name} ran out {-(lease.remaining_seconds or 0):.0f} "
            f"s ago, "
            f"and the next worker to poll takes the job. Job {lease.uuid or 'unknown'}, "
            f"{timers_text(queue.retry_after_seconds, lease.timeout_seconds)}.",
            fix=timeout_fix(lease) or alert.fix,
        )
    if queue.unattended:
        yield Problem(
            name="LaravelQueuePossibleStall",
            severity="warning",
            labels=labels,
            summary=f"Possible stall: work is ready on {name} ({queue.ready}), "
            f"and no worker is on a job from it.",
            fix=f"Look again with --watch. {catalogue.STALLED.fix}",
        )
