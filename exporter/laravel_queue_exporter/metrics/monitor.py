"""The metrics that say how far the others can be trusted."""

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
    "Whether the leases seen do not fit the clock or retry_after. Then only proven breaches count.",
    lambda c: c.timers_disagree is not None,
)
PREFIX_MISMATCH = _of_connection(
    "prefix_mismatch",
    "Whether no key was ever seen under the given prefix, while queues exist under another.",
    lambda c: None if c.prefix is None else bool(c.prefix_mismatch),
)
LATE_CHECKS = _of_connection(
    "late_lease_looks_total",
    "Looks at the connection's store that ended after their deadline, and so may have missed a breach.",
    lambda c: c.late_looks,
)
UNREADABLE_PAYLOADS = Metric(
    PREFIX + "unreadable_payloads_total",
    "Payloads that are not Laravel's JSON. Their jobs are still counted, as class unknown.",
    ("application", "connection", "source"),
    _unreadable_payloads,
)
LABEL_OVERFLOWS = Metric(
    PREFIX + "label_overflows_total",
    "Times that a queue or a job class was past its limit, and went under __other__.",
    ("application", "label"),
    lambda snapshot: [((o.application, o.label), o.times) for o in snapshot.overflows],
)
SOURCE_UP = _of_source("up", "Whether the source can be read. One that cannot has no values.", lambda s: s.up)
SOURCE_LAST_SUCCESS = _of_source(
    "last_success_timestamp_seconds",
    "When the source was last read. A scrape serves what was polled before it.",
    lambda s: s.last_success_at,
)
SOURCE_POLL_DURATION = _of_source(
    "poll_duration_seconds", "How long the last poll took.", lambda s: s.poll_seconds
)
BUILD_INFO = Metric(
    PREFIX + "build_info", "The exporter's version, as a label.", ("version",), lambda s: [((s.version,), 1)]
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
