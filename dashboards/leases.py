"""Which jobs may run twice, and which timers allow it."""

from dataclasses import replace

from grafana_foundation_sdk.models import units
from grafana_foundation_sdk.models.dashboard import Dashboard

from dashboards import queries
from dashboards.figure import NO_YES, Figure, bad_from, of_alert, of_metric
from dashboards.frame import Panels, frame, uid_of
from dashboards.panels import CLASS_LEGEND, QUEUE_LEGEND, chart, headline, with_limit
from dashboards.shared_figures import ALL_BREACHES, BREACHES, LEASE_USED
from dashboards.tables import CLASS_LABELS, figures_table, linking_queues
from laravel_queue_exporter.alerting.rules import hazards as hazard_alerts
from laravel_queue_exporter.alerting.rules import leases as lease_alerts
from laravel_queue_exporter.alerting.rules import locks as locks_alerts
from laravel_queue_exporter.metrics import locks as locks_metrics
from laravel_queue_exporter.metrics import queues as queue_metrics

_ABANDONED = of_alert(
    lease_alerts.JOB_ABANDONED,
    "Abandoned, 1 h",
    "Leases that ran out in the last hour, although the job's timeout is shorter. "
    "The worker timed out, died or hung.",
)
_NEAR_EXPIRY = of_alert(
    lease_alerts.LEASE_NEAR_EXPIRY,
    "Near expiry",
    "Running jobs past 80% of their lease, with no safe timeout.",
)
_UNVERIFIED = of_alert(
    lease_alerts.LEASE_UNVERIFIED,
    "May have run twice, 1 h",
    "Leases whose deadline passed unseen while their store was down, or whose job was then taken again.",
)
_MARGIN = of_alert(
    lease_alerts.UNSAFE_TIMEOUT,
    "Timeout margin",
    "retry_after minus the job's timeout. It must be above 0. "
    "Minus infinity means that the job has no timeout.",
)
_UNSAFE_RUNNING = Figure(
    "Running with unsafe timeout",
    "Running jobs whose timeout lets them outlive their lease, and that are not yet near its end.",
    queries.value(queue_metrics.DUPLICATE_RISK, 'reason="unsafe_timeout"'),
    steps=bad_from(1, "warning"),
)
_EXPIRED = Figure(
    "Expired leases",
    "Reserved jobs whose lease has run out. If they stay, no worker is polling the queue.",
    queries.value(queue_metrics.EXPIRED_LEASES),
    steps=bad_from(1, "warning"),
)
_LEASE_AGE = Figure(
    "Lease age and retry_after",
    "Age of the oldest running job on each queue. "
    "When it crosses its dashed line, another worker can take the job.",
    queries.value(queue_metrics.LEASE_AGE),
    units.Seconds,
)
_RISK = of_metric(queue_metrics.DUPLICATE_RISK, "Jobs at risk")
_PAST_TIMEOUT = of_alert(
    hazard_alerts.TIMEOUT_NOT_ENFORCED,
    "Ran past its timeout",
    "A run in the last hour that its timeout did not stop. The timeout margin does not protect this class.",
)
_ORPHANS = of_alert(locks_alerts.LOCK_ORPHANED, "Orphaned", "Locks with no expiry whose job is gone.")
_HISTORY = Figure(
    "Breaches in the hour before",
    "Each step up is a lease that ran out. It steps down an hour later.",
    queries.value(queue_metrics.RECENT_BREACHES),
)


def leases() -> Dashboard:
    headlines = [
        ALL_BREACHES,
        replace(_ABANDONED, query=queries.total(_ABANDONED.query, zero_while=queue_metrics.BACKLOG)),
        _NEAR_EXPIRY.across("sum"),
        _UNSAFE_RUNNING.across("sum"),
        _EXPIRED.across("sum"),
        _MARGIN.across("min", "Smallest timeout margin"),
    ]
    retry_after = queries.value(queue_metrics.RETRY_AFTER)
    lease_age = with_limit(chart(_LEASE_AGE), retry_after, f"retry_after of {QUEUE_LEGEND}")
    zero = f"0 * sum without (timeout) ({_HISTORY.query})"
    counts = [replace(figure, query=f"{figure.query} or {zero}") for figure in (BREACHES, _ABANDONED)]
    margins = [replace(_MARGIN, query=queries.value(queue_metrics.TIMEOUT_MARGIN)), _PAST_TIMEOUT]
    tables = [
        figures_table("Breaches by class", CLASS_LABELS, counts).no_value("None seen"),
        figures_table("Timeout margin by class", CLASS_LABELS, margins),
    ]
    return frame(
        "leases",
        "Leases and duplicate risk",
        "Jobs that outlive retry_after, and the timeouts that allow it.",
        [*map(headline, headlines), lease_age, chart(LEASE_USED)],
        {
            "Job classes": [linking_queues(table, uid_of("overview"), "Its overview") for table in tables],
            "History": [
                chart(_HISTORY, CLASS_LEGEND + ", timeout {{timeout}}", when_empty="None seen"),
                chart(_RISK, QUEUE_LEGEND + ": {{reason}}"),
                chart(_UNVERIFIED).span(24),
            ],
            "Locks": _locks(),
            "Audit of the app's folder": _audit(),
        },
    )


def _locks() -> Panels:
    held = of_metric(locks_metrics.LOCKS, "Held").across("sum without (state) ")
    columns = [
        replace(_ORPHANS, query=f"{_ORPHANS.query} or 0 * {held.query}"),
        held,
        of_metric(locks_metrics.LOCK_HELD, "Longest held", units.Seconds),
    ]
    capped = replace(of_metric(locks_metrics.LOCKS_CAPPED, "Counts are lower bounds"), words=NO_YES)
    return [
        figures_table("Locks by class", ("job_class", "kind", "application"), columns)
        .no_value("None seen")
        .span(18),
        figures_table("Lock stores", ("application",), [capped]).no_value("None seen").span(6),
    ]


def _audit() -> Panels:
    findings = of_metric(queries.named("audit_findings"), "Findings")
    unknowns = of_metric(queries.named("audit_unknowns"), "Not evaluated")
    return [
        figures_table("Findings", ("severity", "check", "application"), [findings]).no_value("None").span(18),
        figures_table("Audited apps", ("application",), [unknowns]).no_value("None: give --app").span(6),
    ]
