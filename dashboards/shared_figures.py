"""The figures that several dashboards show."""

from dataclasses import replace

from grafana_foundation_sdk.models import units

from dashboards import queries
from dashboards.figure import NEUTRAL, SEVERITY_COLOURS, Figure, bad_from, of_alert, of_metric
from laravel_queue_exporter.alerting.rules import leases as lease_alerts
from laravel_queue_exporter.collectors.queues.leases.risk import NEAR_EXPIRY_RATIO
from laravel_queue_exporter.metrics import monitor as monitor_metrics
from laravel_queue_exporter.metrics import queues as queue_metrics

BREACHES = of_alert(
    lease_alerts.LEASE_BREACHED,
    "Breaches, 1 h",
    "Jobs that outlived retry_after in the last hour, with no timeout known to stop them in time.",
)
ALL_BREACHES = replace(BREACHES, query=queries.total(BREACHES.query, zero_while=queue_metrics.BACKLOG))
LEASE_USED = Figure(
    "Lease used",
    "The oldest running job's age, as a share of retry_after. At 100% another worker can take the job.",
    queries.value(queue_metrics.LEASE_USED),
    units.PercentUnit,
    (*bad_from(NEAR_EXPIRY_RATIO, "warning"), (1, SEVERITY_COLOURS["critical"])),
)
BACKLOG = of_metric(queue_metrics.BACKLOG, "Backlog")
PAUSED = replace(
    of_metric(queue_metrics.PAUSED, "Paused"),
    steps=((None, NEUTRAL), (1, SEVERITY_COLOURS["warning"])),
    words={0: "no", 1: "paused"},
)
SOURCES_DOWN = Figure(
    "Sources down",
    "Stores that no replica can read. Their figures are missing from every other panel.",
    f"sum(1 - {queries.value(monitor_metrics.SOURCE_UP)})",
    steps=bad_from(1, "critical"),
)
