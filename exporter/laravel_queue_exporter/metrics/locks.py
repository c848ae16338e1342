"""The metrics of locks."""

from laravel_queue_exporter.metrics.metric import PREFIX, Metric

_CLASS = ("application", "job_class", "kind")

LOCKS = Metric(
    PREFIX + "locks",
    "Unique and overlap locks that are held. Unconfirmed and orphaned ones have no expiry.",
    (*_CLASS, "state"),
    lambda snapshot: [
        ((view.application, count.job_class, count.kind, count.state), count.locks)
        for view in snapshot.locks
        for count in view.counts
    ],
)
LOCK_HELD = Metric(
    PREFIX + "lock_held_seconds",
    "The longest that a lock with no expiry has been seen held by one owner.",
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
    "The store holds more locks than are read, so the counts are lower bounds.",
    ("application",),
    lambda snapshot: [((view.application,), view.capped) for view in snapshot.locks],
    merge=max,
)

LOCKS_METRICS = (LOCKS, LOCK_HELD, LOCKS_CAPPED)
