"""The alerts on waiting jobs."""

from dataclasses import replace

from laravel_queue_exporter.alerting.alert import MINUTE, Alert, Detail
from laravel_queue_exporter.alerting.evidence import MAX_NAMED, Evidence, Labels
from laravel_queue_exporter.alerting.rules.hazards import ATTEMPTS_NEAR_LIMIT, CRASH_LOOP
from laravel_queue_exporter.alerting.rules.horizon import EXPLAIN_A_STALL
from laravel_queue_exporter.metrics import capacity as capacity_metrics
from laravel_queue_exporter.metrics import queues as queue_metrics
from laravel_queue_exporter.metrics.queues import QUEUE_LABELS
from laravel_queue_exporter.model.quantities import duration

_PAUSES = {
    "queue:pause": (
        "It was paused with queue:pause.",
        "If that is not intended, run php artisan queue:resume.",
    ),
    "pause-tube": ("The tube was paused in beanstalkd.", "If that is not intended, send pause-tube with 0."),
    "horizon": ("Horizon is paused.", "If that is not intended, run php artisan horizon:continue."),
    "maintenance": ("The app is in maintenance mode.", "If that is not intended, run php artisan up."),
}


def _load(evidence: Evidence, labels: Labels) -> Detail:
    queues = evidence.queues(labels)
    if not queues:
        return Detail()
    text = f"Ready: {sum(q.ready for q in queues)}, reserved: {sum(q.reserved for q in queues)}."
    flow = queues[0].flow
    if len(queues) == 1 and flow.workers_needed and flow.completions_per_second:
        text += f" Workers needed: {flow.workers_needed:.1f}, busy: {flow.busy_workers:.1f}."
    elif served := [
        each for each in evidence.served.get(labels["application"], ()) if each != labels["queue"]
    ]:
        text += f" Workers are busy on: {', '.join(served[:MAX_NAMED])}."
    if len(queues) == 1 and flow.drain_seconds:
        text += f" At these rates it drains in {duration(flow.drain_seconds)}."
    return Detail(text)


def _load_and_blocker(evidence: Evidence, labels: Labels) -> Detail:
    """Names a job that blocks the queue, because a new worker would not fix that."""
    load = _load(evidence, labels)
    for queue in evidence.queues(labels):
        if queue.most_attempts and queue.most_attempts.attempts >= queue.most_attempts.limit:
            cause = ATTEMPTS_NEAR_LIMIT
        elif queue.crash_loops:
            cause = CRASH_LOOP
        else:
            continue
        blocker = cause.describe(evidence, labels).evidence
        return Detail(f"{load.evidence} One job is probably blocking it. {blocker}", cause.fix)
    return _load_and_reserved_job(evidence, labels)


def _load_and_reserved_job(evidence: Evidence, labels: Labels) -> Detail:
    load = _load(evidence, labels)
    for lease in (lease for queue in evidence.queues(labels) for lease in queue.leases):
        left = lease.remaining_seconds
        expired = f", whose lease ran out {duration(-left)} ago" if left is not None and left <= 0 else ""
        return Detail(f"{load.evidence} Oldest: {lease.job_class}, job {lease.uuid or 'unknown'}{expired}.")
    return load


def _pause_cause(evidence: Evidence, labels: Labels) -> Detail:
    cause = next((queue.pause_cause for queue in evidence.queues(labels) if queue.pause_cause), None)
    return Detail(*_PAUSES[cause]) if cause else Detail()


STALLED = Alert(
    name="LaravelQueueStalled",
    severity="critical",
    metric=queue_metrics.STALLED,
    identity=QUEUE_LABELS,
    threshold=5 * MINUTE,
    inhibited_by=EXPLAIN_A_STALL,
    unit="seconds",
    summary="Work is waiting on {application}/{connection}/{queue}, and nothing has been taken for {value}.",
    fix="Check that a worker is running for this queue (queue:work --queue=...). "
    "Check that the app is not in maintenance mode. "
    "If workers are running, restart them: they may be on an old release, or on the old primary after a"
    " failover.",
    describe=_load_and_blocker,
)
POSSIBLY_STALLED = replace(
    STALLED,
    severity="warning",
    metric=queue_metrics.POSSIBLE_STALL,
    inhibited_by=(STALLED, *EXPLAIN_A_STALL),
    summary="A job is reserved on {application}/{connection}/{queue}, and nothing has been taken for "
    "{value}. It is a long job or a dead worker: the two cannot be told apart without the timers.",
    fix="Check that the job's worker is alive. Give the exporter --retry-after and --worker-timeout, so "
    "that it can tell. This pages once jobs have waited for an hour.",
    describe=_load_and_reserved_job,
)
# A condition that other alerts depend on. It is not in the catalogue, so it never fires.
_PAUSED = Alert(
    name="Paused", severity="info", metric=queue_metrics.PAUSED, identity=QUEUE_LABELS, summary="", fix=""
)
PAUSED_TOO_LONG = Alert(
    name="LaravelQueuePausedTooLong",
    severity="warning",
    metric=queue_metrics.BACKLOG,
    identity=QUEUE_LABELS,
    hold=30 * MINUTE,
    requires=(_PAUSED,),
    summary="{application}/{connection}/{queue} is paused, with a backlog of {value}.",
    fix="If the pause is not intended, end it with queue:resume, horizon:continue or artisan up.",
    describe=_pause_cause,
)
WAIT_HIGH = Alert(
    name="LaravelQueueWaitHigh",
    severity="warning",
    metric=queue_metrics.WAIT,
    identity=QUEUE_LABELS,
    threshold=15 * MINUTE,
    hold=5 * MINUTE,
    inhibited_by=(STALLED, POSSIBLY_STALLED, _PAUSED, *EXPLAIN_A_STALL),
    unit="seconds",
    summary="The next job on {application}/{connection}/{queue} has waited {value}.",
    fix="The workers are not keeping up. Add workers, or move slow jobs to their own queue.",
    describe=_load,
)
BACKLOG_GROWING = Alert(
    name="LaravelQueueBacklogGrowing",
    severity="warning",
    metric=capacity_metrics.GROWING,
    identity=QUEUE_LABELS,
    threshold=15 * MINUTE,
    inhibited_by=WAIT_HIGH.inhibited_by,
    unit="seconds",
    summary="The backlog on {application}/{connection}/{queue} has kept growing for {value}.",
    fix=WAIT_HIGH.fix,
    describe=_load,
)

BACKLOG_ALERTS = (STALLED, POSSIBLY_STALLED, WAIT_HIGH, BACKLOG_GROWING, PAUSED_TOO_LONG)
