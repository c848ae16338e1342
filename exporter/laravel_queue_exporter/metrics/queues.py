"""The metrics of each queue."""

import math
from collections.abc import Callable, Iterable, Iterator
from operator import add

from laravel_queue_exporter.metrics.metric import PREFIX, Merge, Metric, Sample
from laravel_queue_exporter.model.names import OTHER
from laravel_queue_exporter.model.snapshot import QueueView, Snapshot

QUEUE_LABELS = ("application", "connection", "queue")


def queue_labels(queue: QueueView) -> tuple[str, str, str]:
    return queue.application, queue.connection, OTHER if queue.folded else queue.queue


def split_by(
    name: str,
    text: str,
    labels: tuple[str, ...],
    parts: Callable[[QueueView], Iterable[Sample]],
    merge: Merge = add,
) -> Metric:
    def samples(snapshot: Snapshot) -> Iterator[Sample]:
        for queue in snapshot.queues:
            own = queue_labels(queue)
            for more, value in parts(queue):
                if value is not None:
                    yield own + more, value

    return Metric(PREFIX + name, text, QUEUE_LABELS + labels, samples, merge)


def of_queue(name: str, text: str, value: Callable[[QueueView], float | None], merge: Merge = add) -> Metric:
    def samples(snapshot: Snapshot) -> Iterator[Sample]:
        for queue in snapshot.queues:
            if (figure := value(queue)) is not None:
                yield queue_labels(queue), figure

    return Metric(PREFIX + name, text, QUEUE_LABELS, samples, merge)


JOBS = split_by(
    "jobs",
    "Number of jobs on the queue, by state. "
    "Ready includes delayed jobs that are due, and reserved includes expired leases.",
    ("state",),
    lambda q: [(("ready",), q.ready), (("delayed",), q.delayed), (("reserved",), q.reserved)],
)
BACKLOG = of_queue(
    "backlog_jobs",
    "Number of jobs that a worker could take now: ready jobs plus expired leases.",
    lambda q: q.backlog,
)
WAIT = of_queue(
    "wait_seconds",
    "How long the next job has been ready, or its lease has been expired, in seconds. "
    "It is exact on a database, and a lower bound on Redis.",
    lambda q: q.wait_seconds,
    max,
)
NEXT_JOB_AGE = of_queue(
    "next_job_age_seconds",
    "Time since the next job was dispatched, in seconds. It includes delays and earlier attempts.",
    lambda q: q.next_job_age_seconds,
    max,
)
STALLED = of_queue(
    "stalled_seconds",
    "How long the queue has been stalled, in seconds. "
    "A stalled queue has a backlog, but no job is taken, no lease is live and no pause is known.",
    lambda q: q.stalled_seconds,
    max,
)
POSSIBLE_STALL = of_queue(
    "possible_stall_seconds",
    "How long no job has been taken, in seconds, while one is reserved whose timers are unknown. "
    "That is a long job or a dead worker.",
    lambda q: q.possible_stall_seconds,
    max,
)
RETRY_AFTER = of_queue(
    "retry_after_seconds",
    "Length of a lease (retry_after), in seconds. "
    "It is the configured value, or on Redis a value learned from lease deadlines.",
    lambda q: q.retry_after_seconds,
    min,
)
LEASE_AGE = of_queue(
    "lease_age_seconds",
    "How long the oldest reserved job has been reserved, in seconds.",
    lambda q: q.lease_age_seconds,
    max,
)
LEASE_USED = of_queue(
    "lease_used_ratio",
    "Age of the oldest lease divided by retry_after. At 1 the lease has run out.",
    lambda q: q.lease_used_ratio,
    max,
)
EXPIRED_LEASES = of_queue(
    "expired_leases", "Number of reserved jobs whose lease has run out.", lambda q: q.expired_leases
)
DUPLICATE_RISK = split_by(
    "duplicate_risk_jobs",
    "Number of reserved jobs that another worker may take while they still run. "
    "Each job is counted under one reason.",
    ("reason",),
    lambda q: [(("near_expiry",), q.near_expiry), (("unsafe_timeout",), q.unsafe_timeout)],
)
TIMEOUT_MARGIN = split_by(
    "timeout_margin_seconds",
    "The queue's retry_after minus the effective timeout of the job class's latest payload, in "
    "seconds. It is -Inf if the job has no timeout.",
    ("job_class",),
    lambda q: [((m.job_class,), -math.inf if m.unlimited else m.margin_seconds) for m in q.timeout_margins],
    min,
)
BREACHES = split_by(
    "lease_breaches_total",
    "Total number of lease breaches. "
    "A breach is a lease that was still held at its deadline, or was later proven to "
    "have run out.",
    ("job_class", "timeout"),
    lambda q: [((count.job_class, count.timeout), count.total) for count in q.breach_counts],
)
RECENT_BREACHES = split_by(
    "recent_lease_breaches",
    "Number of lease breaches (jobs that outlived retry_after) in the last hour.",
    ("job_class", "timeout"),
    lambda q: [((count.job_class, count.timeout), count.recent) for count in q.breach_counts],
)
UNVERIFIED = of_queue(
    "unverified_leases_total",
    "Total number of leases whose deadline passed while they could not be watched.",
    lambda q: q.unverified_total,
)
RECENT_SUSPECT_LEASES = of_queue(
    "recent_suspect_leases",
    "Number of unverified leases in the last hour whose store was down, or whose job was then taken again.",
    lambda q: None if q.unverified_total is None else q.recent_suspect_leases,
)
PAUSED = of_queue(
    "paused",
    "Whether the queue is paused (1) or not (0). Workers take no jobs from a paused queue.",
    lambda q: q.paused,
    max,
)

QUEUE_METRICS = (
    JOBS,
    BACKLOG,
    WAIT,
    NEXT_JOB_AGE,
    STALLED,
    POSSIBLE_STALL,
    RETRY_AFTER,
    LEASE_AGE,
    LEASE_USED,
    EXPIRED_LEASES,
    DUPLICATE_RISK,
    TIMEOUT_MARGIN,
    BREACHES,
    RECENT_BREACHES,
    UNVERIFIED,
    RECENT_SUSPECT_LEASES,
    PAUSED,
)
