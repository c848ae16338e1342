"""The alerts on Horizon."""

from dataclasses import replace
from functools import partial

from laravel_queue_exporter.alerting.alert import MINUTE, Alert, Detail
from laravel_queue_exporter.alerting.evidence import Evidence, Labels
from laravel_queue_exporter.metrics import horizon as horizon_metrics
from laravel_queue_exporter.metrics.queues import QUEUE_LABELS
from laravel_queue_exporter.model.horizon import ProofKind

_MAX_NAMED = 5


def _first_names(names: list[str]) -> str:
    more = f" and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(names[:_MAX_NAMED]) + more


def _audit_of_environments(evidence: Evidence, labels: Labels) -> str:
    """Redis does not hold the configured environments, but the audit of the app's folder names them."""
    audits = evidence.audits(labels)
    found = (
        each for audit in audits for each in audit.findings if each.check == "horizon-environment-missing"
    )
    return "".join(f" {each.message}" for each in found)


def _outage(evidence: Evidence, labels: Labels) -> Detail:
    for view in evidence.horizon(labels):
        stranded = [queue.queue for queue in view.queues if queue.stranded_seconds]
        waiting = f" Work is waiting on {_first_names(stranded)}." if stranded else ""
        if view.state == "no_supervisors":
            environments = sorted({master.environment for master in view.masters if master.environment})
            where = f" in the environment {_first_names(environments)}" if environments else ""
            return Detail(
                f"It is up with no supervisors{where}.{waiting}{_audit_of_environments(evidence, labels)}",
                "Check that APP_ENV matches a key of `environments` in config/horizon.php, "
                "then run php artisan horizon:terminate.",
            )
        if view.state == "dead":
            return Detail(f"Its master died without shutting down.{waiting}")
        if view.state in {"running", "paused"}:
            return Detail(f"It has just come back.{waiting}")
        return Detail(f"No master is recorded under '{view.prefix}'.{waiting}")
    return Detail()


def _served_queues(evidence: Evidence, labels: Labels) -> Detail:
    supervisors = (each for view in evidence.horizon(labels) for each in view.supervisors)
    served = sorted({queue for each in supervisors for pool in each.pools for queue in pool.queues})
    return Detail(f"Its supervisors list {_first_names(served)}." if served else "")


def _proven(kind: ProofKind, evidence: Evidence, labels: Labels) -> Detail:
    uuids = [
        proof.uuid
        for view in evidence.horizon(labels)
        for proof in view.proofs
        if (proof.kind, proof.queue, proof.job_class) == (kind, labels["queue"], labels["job_class"])
    ]
    return Detail(f"Jobs: {_first_names(uuids)}." if uuids else "", jobs=tuple(uuids))


# It has the same threshold as a stall, because it pages in place of the stalls on Horizon's queues.
WORK_STRANDED = Alert(
    name="LaravelQueueHorizonDown",
    severity="critical",
    metric=horizon_metrics.STRANDED,
    identity=("application",),
    threshold=5 * MINUTE,
    source="horizon",
    unit="seconds",
    summary="Horizon of {application} is running no workers. "
    "Jobs are waiting, and none has been taken for {value}.",
    fix="Start php artisan horizon. Read its process manager's log to find out why it stopped.",
    describe=_outage,
)
HORIZON_DOWN = replace(
    WORK_STRANDED,
    severity="warning",
    metric=horizon_metrics.DOWN,
    threshold=0,
    hold=10 * MINUTE,
    inhibited_by=(WORK_STRANDED,),
    summary="Horizon of {application} has had no workers for {value}.",
)
QUEUE_UNSERVED = Alert(
    name="LaravelQueueHorizonQueueUnserved",
    severity="warning",
    metric=horizon_metrics.UNSERVED,
    identity=QUEUE_LABELS,
    hold=3 * MINUTE,
    source="horizon",
    summary="Work is waiting on {application}/{connection}/{queue} ({value}), "
    "and no Horizon supervisor lists that queue.",
    fix="Add the queue to a supervisor for this APP_ENV in config/horizon.php, "
    "then run php artisan horizon:terminate.",
    describe=_served_queues,
)
# This is only a warning, because the lease breach that came before it has already paged.
RAN_TWICE = Alert(
    name="LaravelQueueJobRanTwice",
    severity="warning",
    metric=horizon_metrics.RECENT_DOUBLE_RUNS,
    identity=(*QUEUE_LABELS, "job_class"),
    source="horizon",
    summary="{job_class} ran twice on {application}/{connection}/{queue} ({value} in the last hour). "
    "One run finished while a second worker had the same job.",
    fix="Check what these jobs did twice. Then raise retry_after above the job's timeout.",
    describe=partial(_proven, "double_run"),
)
FAILED_BUT_FINISHED = replace(
    RAN_TWICE,
    name="LaravelQueueFailedJobFinished",
    metric=horizon_metrics.RECENT_FAILED_BUT_FINISHED,
    summary="{job_class} was recorded as failed on {application}/{connection}/{queue}, and then finished "
    "({value} in the last hour).",
    fix="Do not retry these jobs: their work is done. Raise retry_after above the job's timeout.",
    describe=partial(_proven, "failed_but_finished"),
)

HORIZON_ALERTS = (WORK_STRANDED, HORIZON_DOWN, QUEUE_UNSERVED, RAN_TWICE, FAILED_BUT_FINISHED)
# This inhibits stalls one queue at a time, so that a queue outside Horizon still pages for itself.
# It has the same name as WORK_STRANDED, so the same overrides apply.
EXPLAIN_A_STALL = (replace(WORK_STRANDED, identity=QUEUE_LABELS),)
