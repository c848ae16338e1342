"""The alerts on jobs that outlive their lease, or are at risk of it."""

import math
from functools import partial

from laravel_queue_exporter.alerting.alert import Alert, Detail
from laravel_queue_exporter.alerting.evidence import Evidence, Labels
from laravel_queue_exporter.alerting.rules.breach_text import raise_retry_after, timeout_fix, timers_text
from laravel_queue_exporter.laravel.next_step import next_step_text
from laravel_queue_exporter.laravel.timeouts import is_unsafe_margin
from laravel_queue_exporter.metrics import queues as queue_metrics
from laravel_queue_exporter.metrics.queues import QUEUE_LABELS
from laravel_queue_exporter.model.names import OTHER

_RAISE_VISIBILITY = (
    "Raise the queue's visibility timeout in SQS above the job's timeout. retry_after has no effect on SQS."
)
_CHECK_BEFORE_RETRY = " The first run may finish: check before you retry the job."
_MAX_JOBS_NAMED = 5
_WHY_SUSPECT = {
    "store_down": "The store was down or hung, and a worker cannot delete a finished job then.",
    "taken_again": "A later attempt was seen.",
}


def _latest_breach(evidence: Evidence, labels: Labels, *, safe_timeout: bool) -> Detail:
    breaches = [
        (breach, queue)
        for queue in evidence.queues(labels)
        for breach in queue.breaches
        if labels["job_class"] in {breach.job_class, OTHER} and (breach.timeout == "safe") == safe_timeout
    ]
    if not breaches:
        return Detail()
    breaches.sort(key=lambda pair: -pair[0].at)
    breach, queue = breaches[0]
    where = f", {breach.job_class} on {queue.queue}" if OTHER in labels.values() else ""
    raised = (queue.retry_after_seconds or 0) > (breach.retry_after_seconds or math.inf)
    failed_falsely = breach.next_step == "fail" and not safe_timeout
    return Detail(
        f"Latest: job {breach.uuid or 'unknown'}{where}, attempt {breach.attempt or 'unknown'}, "
        f"{timers_text(breach.retry_after_seconds, breach.timeout_seconds)}. {next_step_text(breach)}"
        + (_CHECK_BEFORE_RETRY if failed_falsely else "")
        + (f" Since then, retry_after has been raised to {queue.retry_after_seconds}." if raised else ""),
        timeout_fix(breach, breach.retry_after_seconds),
        tuple(dict.fromkeys(each.uuid for each, _ in breaches if each.uuid)),
    )


def _suspect_jobs(evidence: Evidence, labels: Labels) -> Detail:
    leases = [each for queue in evidence.queues(labels) for each in queue.unverified if each.is_suspect]
    if not leases:
        return Detail()
    named = [f"{each.uuid or 'unknown'} ({each.job_class})" for each in leases[:_MAX_JOBS_NAMED]]
    more = f" The log has {len(leases) - len(named)} more." if len(leases) > len(named) else ""
    causes = " ".join(dict.fromkeys(_WHY_SUSPECT[each.cause] for each in leases))
    return Detail(
        f"Jobs: {', '.join(named)}.{more} {causes}",
        jobs=tuple(dict.fromkeys(each.uuid for each in leases if each.uuid)),
    )


def _oldest_lease(evidence: Evidence, labels: Labels) -> Detail:
    for queue in evidence.queues(labels):
        if lease := next((lease for lease in queue.leases if lease.risk == "near_expiry"), None):
            timers = timers_text(queue.retry_after_seconds, lease.timeout_seconds)
            return Detail(
                f"Oldest: {lease.job_class}, job {lease.uuid or 'unknown'}, {timers}.",
                timeout_fix(lease, queue.retry_after_seconds),
            )
    return Detail()


def _worst_margin(evidence: Evidence, labels: Labels) -> Detail:
    margins = [(margin, queue) for queue in evidence.queues(labels) for margin in queue.timeout_margins]
    if not margins:
        return Detail()
    worst, queue = min(margins, key=lambda pair: (not pair[0].unlimited, pair[0].margin_seconds or 0))
    others = sum(is_unsafe_margin(margin) for margin, _ in margins if margin is not worst)
    return Detail(
        f"{worst.job_class}: {timers_text(queue.retry_after_seconds, worst.timeout_seconds)}."
        + (f" Other classes with this problem: {others}." if others else ""),
        _RAISE_VISIBILITY
        if evidence.hides_breaches(labels) and worst.timeout_seconds
        else raise_retry_after(worst.timeout_seconds),
    )


LEASE_BREACHED = Alert(
    name="LaravelQueueLeaseBreached",
    severity="critical",
    metric=queue_metrics.RECENT_BREACHES,
    where={"timeout": ("unsafe", "unknown")},
    identity=(*QUEUE_LABELS, "job_class"),
    combine="sum",
    summary="A job (class {job_class}) outlived retry_after on {application}/{connection}/{queue} "
    "({value} in the last hour). It may run twice, or be recorded as failed while it runs.",
    fix="Raise retry_after above the job's timeout, or move the job to its own connection and queue. "
    "If the timeout is unknown, the cause may also be a killed worker. "
    "Give the exporter --worker-timeout to tell the two apart.",
    describe=partial(_latest_breach, safe_timeout=False),
)
JOB_ABANDONED = Alert(
    name="LaravelQueueJobAbandoned",
    severity="warning",
    metric=queue_metrics.RECENT_BREACHES,
    where={"timeout": ("safe",)},
    identity=(*QUEUE_LABELS, "job_class"),
    combine="sum",
    summary="The lease of a job (class {job_class}) ran out on {application}/{connection}/{queue} "
    "({value} in the last hour). "
    "Its timeout is shorter than the lease, so the worker timed out, died or hung. "
    "A duplicate is still possible.",
    fix="Look in the worker's log for a timeout, a fatal error or a kill. If the worker is still running, "
    "check that PHP has pcntl and that the job's network calls have timeouts.",
    describe=partial(_latest_breach, safe_timeout=True),
)
LEASE_UNVERIFIED = Alert(
    name="LaravelQueueLeaseUnverified",
    severity="warning",
    metric=queue_metrics.RECENT_SUSPECT_LEASES,
    identity=QUEUE_LABELS,
    summary="Jobs on {application}/{connection}/{queue} may have run twice ({value} in the last hour). "
    "Their deadlines passed while their leases could not be watched.",
    fix="Check in the app whether these jobs did their work twice. Do not retry them. "
    'The exporter\'s log names each, after "Lease unverified".',
    describe=_suspect_jobs,
)
LEASE_NEAR_EXPIRY = Alert(
    name="LaravelQueueLeaseNearExpiry",
    severity="warning",
    metric=queue_metrics.DUPLICATE_RISK,
    where={"reason": ("near_expiry",)},
    identity=QUEUE_LABELS,
    inhibited_by=(LEASE_BREACHED,),
    summary="Jobs on {application}/{connection}/{queue} have used over 80% of their lease ({value}). "
    "No known timeout will stop them in time.",
    fix="Raise retry_after above the longest run, or give the job a timeout below retry_after.",
    describe=_oldest_lease,
)
UNSAFE_TIMEOUT = Alert(
    name="LaravelQueueUnsafeTimeout",
    severity="warning",
    metric=queue_metrics.TIMEOUT_MARGIN,
    identity=QUEUE_LABELS,
    combine="min",
    comparison="<=",
    unit="seconds",
    summary="A job on {application}/{connection}/{queue} may run for longer than its lease. "
    "Its timeout is too long for retry_after (margin {value}).",
    fix="Raise retry_after above the timeout, or move the job to its own connection and queue.",
    describe=_worst_margin,
)

LEASE_ALERTS = (LEASE_BREACHED, JOB_ABANDONED, LEASE_UNVERIFIED, LEASE_NEAR_EXPIRY, UNSAFE_TIMEOUT)
