"""Where a snapshot keeps its counters. A new counter needs its field here, or a reload resets it."""

from dataclasses import dataclass

from laravel_queue_exporter.model.horizon import HorizonQueueView, HorizonView, ProofCount
from laravel_queue_exporter.model.snapshot import (
    BreachCount,
    ConnectionView,
    DeliveryView,
    FailedJobsView,
    FailureCount,
    Overflow,
    QueueView,
    Snapshot,
)


@dataclass(frozen=True, slots=True)
class Counted:
    """The fields of one kind of view."""

    key: tuple[str, ...]  # They tell it from the others in its list.
    # Each is a number, a record of totals, or a tuple of names with their totals.
    totals: tuple[str, ...] = ()
    lists: tuple[str, ...] = ()  # They hold more views.
    # For a view that exists only after an event: its other fields, while there has been none since a reload.
    at_rest: dict[str, int] | None = None


_NOT_RECENT = {"recent": 0}

COUNTED: dict[type, Counted] = {
    Snapshot: Counted(
        (), lists=("connections", "queues", "failed_jobs", "horizon", "deliveries", "overflows")
    ),
    ConnectionView: Counted(("application", "connection"), ("late_looks", "unreadable_payloads")),
    QueueView: Counted(("application", "connection", "queue"), ("unverified_total",), ("breach_counts",)),
    BreachCount: Counted(("job_class", "timeout"), ("total",), at_rest=_NOT_RECENT),
    FailedJobsView: Counted(("application",), ("unreadable_payloads",), ("failures",)),
    FailureCount: Counted(("connection", "queue", "job_class", "reason"), ("total",), at_rest=_NOT_RECENT),
    HorizonView: Counted(("application",), ("job_classes",), ("queues", "proof_counts")),
    HorizonQueueView: Counted(("connection", "queue"), ("completed",)),
    ProofCount: Counted(("kind", "connection", "queue", "job_class"), ("total",), at_rest=_NOT_RECENT),
    DeliveryView: Counted(("receiver",), ("sent", "failed", "dropped")),
    Overflow: Counted(("application", "label"), ("times",), at_rest={}),
}
