"""Whether there are enough workers, and what else can block a queue."""

from dataclasses import replace

from grafana_foundation_sdk.models import units
from grafana_foundation_sdk.models.dashboard import Dashboard

from dashboards import horizon, queries
from dashboards.figure import Figure, of_alert, of_metric
from dashboards.frame import Panels, frame, uid_of
from dashboards.panels import QUEUE_LEGEND, beside, chart, headline, timeline, with_limit
from dashboards.shared_figures import BACKLOG, PAUSED
from dashboards.tables import CLASS_LABELS, figures_table, linking_queues
from laravel_queue_exporter.alerting.alert import Alert
from laravel_queue_exporter.alerting.prometheus.promql import over_replicas
from laravel_queue_exporter.alerting.rules import backlog as backlog_alerts
from laravel_queue_exporter.alerting.rules import drivers as driver_alerts
from laravel_queue_exporter.alerting.rules import hazards as hazard_alerts
from laravel_queue_exporter.metrics import capacity as capacity_metrics
from laravel_queue_exporter.metrics import drivers as driver_metrics
from laravel_queue_exporter.metrics import queues as queue_metrics

_NEEDED = of_metric(capacity_metrics.WORKERS_NEEDED, "Workers needed")
_BUSY = of_metric(capacity_metrics.BUSY_WORKERS, "Busy")
_PRESENT = Figure(
    "Present",
    "Horizon's workers that serve the queue, or a beanstalkd tube's watchers. "
    "Other workers cannot be counted.",
    f"{queries.value(queries.named('horizon_workers'))} or {queries.value(driver_metrics.WATCHERS)}",
)
_SHORTFALL = Figure(
    "Largest worker shortfall",
    "Workers needed minus busy workers, on the queue that is furthest behind. It includes no headroom.",
    over_replicas(
        f"clamp_min({queries.series(capacity_metrics.WORKERS_NEEDED)} "
        f"- {queries.series(capacity_metrics.BUSY_WORKERS)}, 0)"
    ),
)
_ARRIVALS = of_metric(capacity_metrics.ARRIVALS, "Arrivals", units.OpsPerSecond)
_COMPLETIONS = of_metric(capacity_metrics.COMPLETIONS, "Completions", units.OpsPerSecond)
_JOB_TIME = of_metric(capacity_metrics.MEAN_JOB, "Mean job time", units.Seconds)
_DRAIN = of_metric(capacity_metrics.DRAIN, "Time to drain", units.Seconds)
_GROWING = of_alert(backlog_alerts.BACKLOG_GROWING, "Growing for", capacity_metrics.GROWING.help)
_UNMEASURED = "Measured only under a backlog, or with Horizon"


def capacity() -> Dashboard:
    headlines = [_SHORTFALL.across("max"), _GROWING.across("max", "Longest growth"), *horizon.HEADLINES]
    columns = [_GROWING, BACKLOG, _DRAIN, _NEEDED, _BUSY, _PRESENT, _ARRIVALS, _COMPLETIONS, _JOB_TIME]
    queues = figures_table("Workers by queue", queue_metrics.QUEUE_LABELS, columns).height(9)
    return frame(
        "capacity",
        "Capacity and Horizon",
        "Workers needed and workers busy, other things that can block a queue, and Horizon.",
        [*map(headline, headlines), linking_queues(queues, uid_of("overview"), "Its overview")],
        {
            "Workers and rates": _rates(),
            "Job time": [chart(_JOB_TIME, when_empty=_UNMEASURED), *_longest_runs()],
            "What else can block a queue": _hazards(),
            "Horizon's processes": horizon.processes(),
            "Horizon's jobs": horizon.jobs(),
        },
    )


def _rates() -> Panels:
    needed = replace(
        _NEEDED,
        title="Workers needed, busy and present",
        description=f"{_NEEDED.description} Dashed: {_PRESENT.description}",
    )
    arrivals = replace(
        _ARRIVALS,
        title="Arrivals and completions",
        description="Attempts per second in the last minute. The backlog grows while more arrive than end.",
    )
    workers = beside(chart(needed, f"needed on {QUEUE_LEGEND}"), _BUSY, f"busy on {QUEUE_LEGEND}")
    flow = chart(arrivals, f"arriving on {QUEUE_LEGEND}", when_empty=_UNMEASURED)
    return [
        with_limit(workers, _PRESENT.query, f"present on {QUEUE_LEGEND}"),
        beside(flow, _COMPLETIONS, f"completed on {QUEUE_LEGEND}"),
        chart(_DRAIN, when_empty="No backlog is shrinking"),
        chart(replace(_GROWING, title="Backlog growing for")),
    ]


def _longest_runs() -> Panels:
    longest = of_metric(capacity_metrics.LONGEST_RUN, "Longest run", units.Seconds)
    retry_after = queries.series(queue_metrics.RETRY_AFTER)
    margin = queries.series(queue_metrics.TIMEOUT_MARGIN)
    timeout = f"{retry_after} - ignoring (job_class) group_right () {margin}"
    used = Figure(
        "Timeout used",
        "The longest run, as a share of the timeout. At 100% the job is killed.",
        over_replicas(f"{queries.series(capacity_metrics.LONGEST_RUN)} / ({timeout})"),
        units.PercentUnit,
    )
    columns = [
        used,
        longest,
        Figure(
            "Timeout",
            "The job's own timeout, or the worker's if it sets none.",
            over_replicas(timeout),
            units.Seconds,
        ),
    ]
    table = figures_table("Longest run and timeout", CLASS_LABELS, columns).span(12).height(9)
    return [linking_queues(table, uid_of("leases"), "Its leases")]


def _hazards() -> Panels:
    def column(alert: Alert, title: str) -> Figure:
        return of_alert(alert, title, alert.metric.help)

    columns = [
        column(hazard_alerts.CRASH_LOOP, "Crash loops"),
        PAUSED,
        column(hazard_alerts.ATTEMPTS_NEAR_LIMIT, "Attempts used"),
        replace(column(hazard_alerts.PAYLOAD_LARGE, "Largest payload"), unit=units.BytesSI),
        column(hazard_alerts.DELAYED_BURST, "Due in one second"),
        column(driver_alerts.JOBS_BURIED, "Buried"),
    ]
    return [
        figures_table("Hazards", queue_metrics.QUEUE_LABELS, columns),
        timeline(replace(PAUSED, title="Pauses"), QUEUE_LEGEND).span(24),
    ]
