"""Whether the stores can be read, and whether Redis can lose jobs."""

from dataclasses import replace

from grafana_foundation_sdk.models import units
from grafana_foundation_sdk.models.dashboard import Dashboard

from dashboards import queries
from dashboards.figure import NO_YES, Figure, bad_from, of_alert, of_metric
from dashboards.frame import Panels, frame
from dashboards.job_tables import batch_panels, failed_jobs_panels
from dashboards.panels import chart, headline, timeline
from dashboards.shared_figures import SOURCES_DOWN
from dashboards.tables import figures_table
from laravel_queue_exporter.alerting.prometheus import promql
from laravel_queue_exporter.alerting.rules import monitor as monitor_alerts
from laravel_queue_exporter.alerting.rules import redis as redis_alerts
from laravel_queue_exporter.metrics import monitor as monitor_metrics
from laravel_queue_exporter.metrics import redis as redis_metrics

_SOURCE_LEGEND = "{{application}} {{connection}} {{source}} on {{server}}"

_UP = replace(
    of_alert(
        monitor_alerts.QUEUES_DOWN,
        "State",
        "Whether any replica of the exporter can read the source.",
        {0: "down", 1: "up"},
    ),
    query=queries.value(monitor_metrics.SOURCE_UP),
)
_LAST_READ = Figure(
    "Since last read",
    "Time since the last poll that succeeded. It includes the time since the last scrape.",
    f"clamp_min(time() - {queries.value(monitor_metrics.SOURCE_LAST_SUCCESS)}, 0)",
    units.Seconds,
)
_POLL = of_metric(monitor_metrics.SOURCE_POLL_DURATION, "Poll time", units.Seconds)
_REFUSING = of_alert(
    redis_alerts.REFUSING_WRITES, "Refusing writes", "Dispatches to this Redis fail.", NO_YES
)
_LOST = of_alert(redis_alerts.DATA_LOST, "Jobs lost, 10 min", redis_metrics.RECENT_DATA_LOSS.help, NO_YES)
_EVICTS_JOBS = of_alert(
    redis_alerts.EVICTION_RISKS_JOBS,
    "Can evict jobs",
    "Redis has an allkeys-* policy and a memory limit, so it can evict whole queues.",
    NO_YES,
)
_EVICTS_LOCKS = of_alert(
    redis_alerts.EVICTION_RISKS_LOCKS,
    "Evicting policy",
    "Redis has a policy that can delete job locks under a memory limit.",
    NO_YES,
)
_NOT_DURABLE = of_alert(
    redis_alerts.PERSISTENCE_UNSAFE, "Restart can lose jobs", redis_metrics.PERSISTENCE_UNSAFE.help, NO_YES
)
_MEMORY = of_alert(
    redis_alerts.MEMORY_HIGH,
    "Memory used",
    "Memory used, as a share of maxmemory. A server with no limit has no value.",
)
_EVICTIONS = of_alert(redis_alerts.EVICTING, "Evictions, 10 min", redis_metrics.RECENT_EVICTIONS.help)
_TIMERS = of_alert(
    monitor_alerts.TIMERS_DISAGREE, "Timers disagree", monitor_metrics.TIMERS_DISAGREE.help, NO_YES
)
_PREFIX = of_alert(
    monitor_alerts.PREFIX_MISMATCH, "Wrong prefix", monitor_metrics.PREFIX_MISMATCH.help, NO_YES
)
_LATE_CHECKS = Figure(
    "Late lease checks",
    f"{monitor_metrics.LATE_CHECKS.help} This counts only the chosen time range.",
    queries.growth(monitor_metrics.LATE_CHECKS),
    steps=bad_from(1, "warning"),
)
_RELOAD_FAILED = Figure(
    "Reload failed",
    "A replica could not read its new settings, and still runs on the old ones.",
    promql.over_replicas(f"1 - {queries.series(queries.named('config_last_reload_successful'))}"),
    steps=bad_from(1, "warning"),
    words=NO_YES,
)


def backends() -> Dashboard:
    worst = (figure.across("max") for figure in (_REFUSING, _LOST, _EVICTS_JOBS, _NOT_DURABLE, _MEMORY))
    # The join brings the server's settings into the table as labels.
    info = queries.value(redis_metrics.REDIS_INFO)
    settings = ", ".join(redis_metrics.REDIS_INFO.labels[1:])
    servers = [
        replace(figure, query=f"({info}) * ignoring ({settings}) group_left () ({figure.query})")
        for figure in (_MEMORY, _REFUSING, _EVICTS_JOBS, _EVICTS_LOCKS, _NOT_DURABLE, _EVICTIONS)
    ]
    return frame(
        "backends",
        "Backends",
        "Source health, Redis's safety, the failed_jobs and batch tables, and the daemon's notifications.",
        [
            *map(headline, (SOURCES_DOWN, *worst)),
            figures_table("Sources", monitor_metrics.SOURCE_LABELS, [_UP, _LAST_READ, _POLL]).height(7),
        ],
        {
            "Redis": [
                figures_table("Servers", redis_metrics.REDIS_INFO.labels, servers).height(5),
                chart(_MEMORY, "{{server}}", when_empty="No Redis with a memory limit"),
                chart(_EVICTIONS, "{{server}}"),
            ],
            "The failed_jobs table": failed_jobs_panels(),
            "Batches": batch_panels(),
            "Monitoring": [
                timeline(replace(_UP, title="Source health"), _SOURCE_LEGEND),
                figures_table(
                    "Connections", ("application", "connection"), [_TIMERS, _PREFIX, _LATE_CHECKS]
                ).span(12),
                chart(_POLL, _SOURCE_LEGEND),
                figures_table("Settings", ("job",), [_RELOAD_FAILED]).span(12).height(9),
            ],
            "The daemon's own notifications": _notifications(),
        },
    )


def _notifications() -> Panels:
    def increase(outcome: str) -> Figure:
        metric = queries.named(f"notices_{outcome}_total")
        return Figure(
            outcome.capitalize(),
            f"{metric.help} This counts only the chosen time range.",
            queries.growth(metric),
        )

    waiting = of_metric(queries.named("notices_waiting"), "Notifications waiting")
    problems = (waiting, increase("failed"), increase("dropped"))
    columns = [*(replace(figure, steps=bad_from(1, "warning")) for figure in problems), increase("sent")]
    return [
        figures_table("Receivers", ("receiver",), columns).no_value("No receivers").span(12).height(9),
        chart(waiting, "{{receiver}}", when_empty="No receivers"),
    ]
