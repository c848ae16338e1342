"""The metrics of the monitoring itself. They show how far the other metrics can be trusted."""

from collections.abc import Callable, Iterator

from laravel_queue_exporter.metrics.metric import PREFIX, Metric, Sample
from laravel_queue_exporter.model.snapshot import ConnectionView, Snapshot, SourceView

SOURCE_LABELS = ("application", "connection", "server", "source")


def source_labels(source: SourceView) -> tuple[str, ...]:
    return source.application, source.connection, source.server, source.source


def _of_connection(name: str, text: str, value: Callable[[ConnectionView], float | None]) -> Metric:
    return Metric(
        PREFIX + name,
        text,
        ("application", "connection"),
        lambda snapshot: [((c.application, c.connection), value(c)) for c in snapshot.connections],
        max,
    )


def _of_source(name: str, text: str, value: Callable[[SourceView], float | None]) -> Metric:
    return Metric(
        f"{PREFIX}source_{name}",
        text,
        SOURCE_LABELS,
        lambda snapshot: [(source_labels(source), value(source)) for source in snapshot.sources],
        min,
    )


def _unreadable_payloads(snapshot: Snapshot) -> Iterator[Sample]:
    for connection in snapshot.connections:
        yield (connection.application, connection.connection, "queues"), connection.unreadable_payloads
    for table in snapshot.failed_jobs:
        yield (table.application, "", "failed_jobs"), table.unreadable_payloads


TIMERS_DISAGREE = _of_connection(
    "timers_disagree",
    "Whether the connection's leases disagree with the clock or retry_after (1) or not (0). "
    "If so, only proven breaches are counted.",
    lambda c: c.timers_disagree is not None,
)
PREFIX_MISMATCH = _of_connection(
    "prefix_mismatch",
    "Whether the Redis prefix looks wrong (1) or not (0). "
    "It does when no key has been seen under it, but queues exist under another prefix.",
    lambda c: None if c.prefix is None else bool(c.prefix_mismatch),
)
LATE_CHECKS = _of_connection(
    "late_lease_looks_total",
    "Total number of lease checks on the connection's store that ended after the lease's "
    "deadline. Each may have missed a breach.",
    lambda c: c.late_looks,
)
UNREADABLE_PAYLOADS = Metric(
    PREFIX + "unreadable_payloads_total",
    "Total number of payloads that were not Laravel's JSON. "
    "Their jobs are still counted, with the class unknown.",
    ("application", "connection", "source"),
    _unreadable_payloads,
)
LABEL_OVERFLOWS = Metric(
    PREFIX + "label_overflows_total",
    "Total number of times that a queue or job class was reported as __other__, because the limit"
    " on label values was reached.",
    ("application", "label"),
    lambda snapshot: [((o.application, o.label), o.times) for o in snapshot.overflows],
)
SOURCE_UP = _of_source(
    "up",
    "Whether the source can be read (1) or not (0). A source that cannot be read has no other values.",
    lambda s: s.up,
)
SOURCE_LAST_SUCCESS = _of_source(
    "last_success_timestamp_seconds",
    "Unix time of the last successful read of the source, in seconds. "
    "A scrape returns the results of that read.",
    lambda s: s.last_success_at,
)
SOURCE_POLL_DURATION = _of_source(
    "poll_duration_seconds", "Duration of the last poll of the source, in seconds.", lambda s: s.poll_seconds
)
BUILD_INFO = Metric(
    PREFIX + "build_info",
    "The exporter's version, as a label. The value is always 1.",
    ("version",),
    lambda s: [((s.version,), 1)],
)

MONITOR_METRICS = (
    TIMERS_DISAGREE,
    PREFIX_MISMATCH,
    LATE_CHECKS,
    UNREADABLE_PAYLOADS,
    LABEL_OVERFLOWS,
    SOURCE_UP,
    SOURCE_LAST_SUCCESS,
    SOURCE_POLL_DURATION,
    BUILD_INFO,
)
