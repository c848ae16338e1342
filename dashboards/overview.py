"""The first dashboard to open: what is wrong, and on which queue."""

from dataclasses import replace

from grafana_foundation_sdk.models import units
from grafana_foundation_sdk.models.dashboard import Dashboard

from dashboards import queries
from dashboards.figure import Figure, of_alert, of_metric
from dashboards.frame import frame, uid_of
from dashboards.panels import CLASS_LEGEND, chart, headline
from dashboards.shared_figures import ALL_BREACHES, BACKLOG, BREACHES, LEASE_USED, PAUSED, SOURCES_DOWN
from dashboards.tables import alerts_table, figures_table, linking_queues
from laravel_queue_exporter.alerting.rules import backlog as backlog_alerts
from laravel_queue_exporter.alerting.rules import failures as failure_alerts
from laravel_queue_exporter.metrics import failures as failure_metrics
from laravel_queue_exporter.metrics import queues as queue_metrics

_STALLED = of_alert(backlog_alerts.STALLED, "Stalled", "How long work has waited with nothing being taken.")
_POSSIBLY_STALLED = of_alert(
    backlog_alerts.POSSIBLY_STALLED,
    "Long job or dead worker",
    "How long nothing has been taken, while a job with unknown timers is reserved.",
)
_WAIT = of_alert(
    backlog_alerts.WAIT_HIGH, "Wait", "How long the next job has been ready. On Redis it is a lower bound."
)
_FAILURES = of_alert(failure_alerts.FAILURES_HIGH, "Failures, 10 min", "New rows in failed_jobs.")
_RUNNING = Figure("Running", "Jobs that workers hold.", queries.value(queue_metrics.JOBS, 'state="reserved"'))
_DELAYED = Figure("Delayed", "Jobs not yet due.", queries.value(queue_metrics.JOBS, 'state="delayed"'))
_FAILURES_BY_CAUSE = of_metric(failure_metrics.RECENT_FAILURES, "Failures by class and reason")
_NEXT_JOB_AGE = of_metric(queue_metrics.NEXT_JOB_AGE, "Age of the next job", units.Seconds)


def overview() -> Dashboard:
    worst_failures = f"max({_FAILURES.query}) or 0 * count({queries.series(failure_metrics.FAILED_JOBS)})"
    headlines = [
        SOURCES_DOWN,
        ALL_BREACHES,
        _STALLED.across("max", "Longest stall"),
        _WAIT.across("max", "Longest wait"),
        replace(_FAILURES, title="Most failures, 10 min", query=worst_failures),
        BACKLOG.across("sum"),
    ]
    queues = figures_table("Queues", queue_metrics.QUEUE_LABELS, _columns()).height(9)
    return frame(
        "overview",
        "Overview",
        "What is firing, and the state of every queue.",
        [*map(headline, headlines), alerts_table(), linking_queues(queues, uid_of("leases"), "Its leases")],
        {
            "Waiting": [
                chart(BACKLOG),
                chart(_WAIT),
                *(chart(each).span(8) for each in (_STALLED, _POSSIBLY_STALLED, _NEXT_JOB_AGE)),
            ],
            "Working": [
                chart(_per_queue(_RUNNING, "state")).span(8),
                chart(LEASE_USED).span(8),
                chart(_FAILURES_BY_CAUSE, CLASS_LEGEND + ": {{reason}}", when_empty="None seen").span(8),
            ],
        },
    )


def _columns() -> list[Figure]:
    zero = f"0 * {BACKLOG.query}"
    failures_read = f"and ignoring (connection, queue) {queries.value(failure_metrics.FAILED_JOBS)}"
    return [
        _WAIT,
        _STALLED,
        BACKLOG,
        _per_queue(_RUNNING, "state"),
        _per_queue(_DELAYED, "state"),
        LEASE_USED,
        replace(BREACHES, query=f"{_per_queue(BREACHES, 'job_class').query} or {zero}"),
        replace(_FAILURES, query=f"{_FAILURES.query} or ({zero} {failures_read})"),
        PAUSED,
    ]


def _per_queue(figure: Figure, label: str) -> Figure:
    return figure.across(f"sum without ({label}) ")
