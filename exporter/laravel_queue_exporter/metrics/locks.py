"""The metrics of locks."""

from laravel_queue_exporter.metrics.metric import PREFIX, Metric

_CLASS = ("application", "job_class", "kind")

LOCKS = Metric(
    PREFIX + "locks",
    "Number of unique and overlap job locks that are held. Unconfirmed and orphaned locks have no expiry.",
    (*_CLASS, "state"),
    lambda snapshot: [
        ((view.application, count.job_class, count.kind, count.state), count.locks)
        for view in snapshot.locks
        for count in view.counts
    ],
)
LOCK_HELD = Metric(
    PREFIX + "lock_held_seconds",
    "Longest time that one owner was seen to hold a job lock with no expiry, in seconds.",
    _CLASS,
    lambda snapshot: [
        ((view.application, count.job_class, count.kind), count.held_seconds)
        for view in snapshot.locks
        for count in view.counts
    ],
    merge=max,
)
LOCKS_CAPPED = Metric(
    PREFIX + "locks_capped",
    "Whether the store holds more job locks than the exporter reads (1) or not (0). "
    "If so, the lock counts are lower bounds.",
    ("application",),
    lambda snapshot: [((view.application,), view.capped) for view in snapshot.locks],
    merge=max,
)

LOCKS_METRICS = (LOCKS, LOCK_HELD, LOCKS_CAPPED)
