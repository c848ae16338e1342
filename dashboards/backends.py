"""Whether the stores can be read, and whether Redis can lose jobs."""

from dataclasses import replace

from grafana_foundation_sdk.models import units
from grafana_foundation_sdk.models.dashboard import Dashboard

from dashboards import queries
from dashboards.figure import Figure, bad_from, of_alert
from dashboards.frame import frame
from dashboards.panels import chart, headline, timeline
from dashboards.shared_figures import SOURCES_DOWN
from dashboards.tables import figures_table
from laravel_queue_exporter.alerting import catalogue
from laravel_queue_exporter.metrics import failure_metrics, monitor_metrics, redis_metrics

_SOURCE_LEGEND = "{{application}} {{connection}} {{source}} on {{server}}"
_NO_YES = {0: "no", 1: "yes"}

_UP = replace(
    of_alert(catalogue.QUEUES_DOWN, "State", "Whether any replica can read it.", {0: "down", 1: "up"}),
    query=queries.value(monitor_metrics.SOURCE_UP),
)
_LAST_READ = Figure(
    "Since last read",
    "Time since the last poll that succeeded. It includes the time since the last scrape.",
    f"clamp_min(time() - {queries.value(monitor_metrics.SOURCE_LAST_SUCCESS)}, 0)",
    units.Seconds,
)
_POLL = Figure(
    "Poll time",
    monitor_metrics.SOURCE_POLL_DURATION.help,
    queries.value(monitor_metrics.SOURCE_POLL_DURATION),
    units.Seconds,
)
_REFUSING = of_alert(catalogue.REFUSING_WRITES, "Refusing writes", "Dispatches to this Redis fail.", _NO_YES)
_LOST = of_alert(catalogue.DATA_LOST, "Jobs lost, 10 min", redis_metrics.RECENT_DATA_LOSS.help, _NO_YES)
_EVICTS_JOBS = of_alert(
    catalogue.EVICTION_RISKS_JOBS, "Can evict jobs", "An allkeys-* policy under a memory limit.", _NO_YES
)
_EVICTS_LOCKS = of_alert(
    catalogue.EVICTION_RISKS_LOCKS, "Evicting policy", "It can delete locks under a memory limit.", _NO_YES
)
_NOT_DURABLE = of_alert(
    catalogue.PERSISTENCE_UNSAFE, "Restart can lose jobs", redis_metrics.PERSISTENCE_UNSAFE.help, _NO_YES
)
_MEMORY = of_alert(catalogue.MEMORY_HIGH, "Memory used", "Of maxmemory. A server with no limit has no value.")
_EVICTIONS = of_alert(catalogue.EVICTING, "Evictions, 10 min", redis_metrics.RECENT_EVICTIONS.help)
_TIMERS = of_alert(
    catalogue.TIMERS_DISAGREE, "Timers disagree", monitor_metrics.TIMERS_DISAGREE.help, _NO_YES
)
_PREFIX = of_alert(catalogue.PREFIX_MISMATCH, "Wrong prefix", monitor_metrics.PREFIX_MISMATCH.help, _NO_YES)
_LATE_LOOKS = Figure(
    "Late looks",
    f"{monitor_metrics.LATE_LOOKS.help} Over the time range.",
    queries.growth(monitor_metrics.LATE_LOOKS),
    steps=bad_from(1, "warning"),
)
_STORED_FAILURES = Figure(
    "Rows in failed_jobs", failure_metrics.FAILED_JOBS.help, queries.value(failure_metrics.FAILED_JOBS)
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
        "Source health, and Redis's eviction, persistence and memory.",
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
            "Monitoring": [
                timeline(replace(_UP, title="Source health"), _SOURCE_LEGEND),
                figures_table(
                    "Connections", ("application", "connection"), [_TIMERS, _PREFIX, _LATE_LOOKS]
                ).span(12),
                chart(_POLL, _SOURCE_LEGEND),
                chart(_STORED_FAILURES, "{{application}}"),
            ],
        },
    )
