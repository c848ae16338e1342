"""The alerts on things that can block a queue or its store, other than too few workers."""

from collections.abc import Callable, Iterable

from laravel_queue_exporter.alerting.alert import Alert, Detail
from laravel_queue_exporter.alerting.evidence import Evidence, Labels
from laravel_queue_exporter.alerting.rules.breach_text import ENFORCE_TIMEOUT
from laravel_queue_exporter.metrics import hazards as hazard_metrics
from laravel_queue_exporter.metrics.queues import QUEUE_LABELS
from laravel_queue_exporter.model.quantities import time_limit, utc
from laravel_queue_exporter.model.snapshot import QueueView


def _worst(
    candidates: Callable[[QueueView, Labels], Iterable[tuple[float, str]]],
) -> Callable[[Evidence, Labels], Detail]:
    """Makes a `describe` that picks the text with the highest number from all of the alert's queues."""

    def describe(evidence: Evidence, labels: Labels) -> Detail:
        found = (each for queue in evidence.queues(labels) for each in candidates(queue, labels))
        return Detail(max(found, default=(0, ""))[1])

    return describe


def _looping_jobs(evidence: Evidence, labels: Labels) -> Detail:
    loops = [loop for queue in evidence.queues(labels) for loop in queue.crash_loops]
    if not loops:
        return Detail()
    worst = max(loops, key=lambda loop: (loop.breaches, loop.uuid))
    return Detail(
        f"{worst.job_class}, job {worst.uuid}: {worst.breaches} leases ran out.",
        jobs=tuple(loop.uuid for loop in loops),
    )


@_worst
def _most_retried_row(queue: QueueView, _: Labels) -> Iterable[tuple[float, str]]:
    if most := queue.most_attempts:
        used = f"A row has {most.attempts} attempts, and the column's limit is {most.limit}."
        yield most.attempts, f"{used} The row has id {most.row_id}."


@_worst
def _timeout(queue: QueueView, labels: Labels) -> Iterable[tuple[float, str]]:
    for each in queue.job_classes:
        if each.job_class == labels["job_class"] and each.timeout_seconds:
            yield each.timeout_seconds, f"Its timeout is {time_limit(each.timeout_seconds)}."


@_worst
def _largest_class(queue: QueueView, _: Labels) -> Iterable[tuple[float, str]]:
    return (
        (each.largest_payload_bytes or 0, f"The class is {each.job_class}.") for each in queue.job_classes
    )


@_worst
def _burst_time(queue: QueueView, _: Labels) -> Iterable[tuple[float, str]]:
    if burst := queue.delayed_burst:
        yield burst.jobs, f"That second is {utc(burst.at):%H:%M:%S} UTC."


CRASH_LOOP = Alert(
    name="LaravelQueueCrashLoop",
    severity="warning",
    metric=hazard_metrics.CRASH_LOOPS,
    identity=QUEUE_LABELS,
    summary="A job on {application}/{connection}/{queue} keeps coming back without ending ({value} now). "
    "It is probably killing its worker.",
    fix="Look in the worker's log for a fatal error or an out-of-memory kill. Give the job a limit on tries, "
    "so that it fails.",
    describe=_looping_jobs,
)
ATTEMPTS_NEAR_LIMIT = Alert(
    name="LaravelQueueAttemptsNearLimit",
    severity="warning",
    metric=hazard_metrics.ATTEMPTS_USED,
    identity=QUEUE_LABELS,
    threshold=0.8,
    unit="ratio",
    summary="A job on {application}/{connection}/{queue} has reached {value} of the attempts column's "
    "limit. At the limit it cannot be reserved, and it blocks the queue.",
    fix="Widen the attempts column, or release the job less often.",
    describe=_most_retried_row,
)
TIMEOUT_NOT_ENFORCED = Alert(
    name="LaravelQueueTimeoutNotEnforced",
    severity="warning",
    metric=hazard_metrics.RUN_PAST_TIMEOUT,
    identity=(*QUEUE_LABELS, "job_class"),
    unit="seconds",
    summary="{job_class} ran for {value} on {application}/{connection}/{queue}, which is past its "
    "timeout. So it can also outlive its lease.",
    fix=ENFORCE_TIMEOUT,
    describe=_timeout,
)
PAYLOAD_LARGE = Alert(
    name="LaravelQueuePayloadLarge",
    severity="warning",
    metric=hazard_metrics.LARGEST_PAYLOAD,
    identity=QUEUE_LABELS,
    threshold=2_000_000,
    summary="A payload on {application}/{connection}/{queue} is {value} bytes. "
    "Every push, pop and retry copies it.",
    fix="Pass ids or file paths to the job instead of data. Check what the log context holds.",
    describe=_largest_class,
)
DELAYED_BURST = Alert(
    name="LaravelQueueDelayedBurst",
    severity="warning",
    metric=hazard_metrics.DELAYED_BURST,
    identity=QUEUE_LABELS,
    threshold=50_000,
    summary="{value} delayed jobs on {application}/{connection}/{queue} become due in the same second, "
    "within the next hour. Redis answers no other client while a worker moves them.",
    fix="Before that time, set migration_batch_size on the connection and restart the workers. "
    "In future, give the jobs different delays.",
    describe=_burst_time,
)

HAZARD_ALERTS = (CRASH_LOOP, ATTEMPTS_NEAR_LIMIT, TIMEOUT_NOT_ENFORCED, PAYLOAD_LARGE, DELAYED_BURST)
