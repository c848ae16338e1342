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
            for more, value in parts(queue):
                yield queue_labels(queue) + more, value

    return Metric(PREFIX + name, text, QUEUE_LABELS + labels, samples, merge)


def of_queue(name: str, text: str, value: Callable[[QueueView], float | None], merge: Merge = add) -> Metric:
    return split_by(name, text, (), lambda queue: [((), value(queue))], merge)


JOBS = split_by(
    "jobs",
    "Jobs by state. Ready includes delayed jobs that are due, and reserved includes expired leases.",
    ("state",),
    lambda q: [(("ready",), q.ready), (("delayed",), q.delayed), (("reserved",), q.reserved)],
)
BACKLOG = of_queue(
    "backlog_jobs", "Jobs that a worker could take now: ready plus expired leases.", lambda q: q.backlog
)
WAIT = of_queue(
    "wait_seconds",
    "How long the next job has been ready. Exact on a database, a lower bound on Redis.",
    lambda q: q.wait_seconds,
    max,
)
NEXT_JOB_AGE = of_queue(
    "next_job_age_seconds",
    "Time since the next job was dispatched, delays and earlier attempts included.",
    lambda q: q.next_job_age_seconds,
    max,
)
STALLED = of_queue(
    "stalled_seconds",
    "How long ready work has waited with nothing taken, no live lease and no known pause.",
    lambda q: q.stalled_seconds,
    max,
)
RETRY_AFTER = of_queue(
    "retry_after_seconds",
    "The length of a lease: as configured, or on Redis as learned from deadlines.",
    lambda q: q.retry_after_seconds,
    min,
)
LEASE_AGE = of_queue(
    "lease_age_seconds", "The age of the oldest reservation.", lambda q: q.lease_age_seconds, max
)
LEASE_USED = of_queue(
    "lease_used_ratio",
    "The age of the oldest reservation over retry_after.",
    lambda q: q.lease_used_ratio,
    max,
)
EXPIRED_LEASES = of_queue(
    "expired_leases", "Reservations past their deadline right now.", lambda q: q.expired_leases
)
DUPLICATE_RISK = split_by(
    "duplicate_risk_jobs",
    "Reserved jobs that may be handed out again while they still run, each counted once.",
    ("reason",),
    lambda q: [(("near_expiry",), q.near_expiry), (("unsafe_timeout",), q.unsafe_timeout)],
)
TIMEOUT_MARGIN = split_by(
    "timeout_margin_seconds",
    "retry_after minus the effective timeout of the class's latest payload. -Inf for no timeout.",
    ("job_class",),
    lambda q: [((m.job_class,), -math.inf if m.unlimited else m.margin_seconds) for m in q.timeout_margins],
    min,
)
BREACHES = split_by(
    "lease_breaches_total",
    "Leases still held half a second before their deadline, or proven later to have run out.",
    ("job_class", "timeout"),
    lambda q: [((count.job_class, count.timeout), count.total) for count in q.breach_counts],
)
RECENT_BREACHES = split_by(
    "recent_lease_breaches",
    "Lease breaches of the last hour.",
    ("job_class", "timeout"),
    lambda q: [((count.job_class, count.timeout), count.recent) for count in q.breach_counts],
)
PAUSED = of_queue(
    "paused", "Whether workers were told not to take jobs from the queue.", lambda q: q.paused, max
)

QUEUE_METRICS = (
    JOBS,
    BACKLOG,
    WAIT,
    NEXT_JOB_AGE,
    STALLED,
    RETRY_AFTER,
    LEASE_AGE,
    LEASE_USED,
    EXPIRED_LEASES,
    DUPLICATE_RISK,
    TIMEOUT_MARGIN,
    BREACHES,
    RECENT_BREACHES,
    PAUSED,
)
