"""The panels of Laravel's own records of jobs: `failed_jobs` and `job_batches`."""

from dataclasses import replace

from grafana_foundation_sdk.models import units

from dashboards import queries
from dashboards.figure import of_alert, of_metric
from dashboards.frame import Panels
from dashboards.panels import APP_LEGEND, chart
from dashboards.tables import figures_table
from laravel_queue_exporter.alerting.rules.batches import BATCH_STUCK
from laravel_queue_exporter.alerting.rules.failures import FAILED_TABLE_LARGE
from laravel_queue_exporter.metrics import batches as batches_metrics
from laravel_queue_exporter.metrics import failures as failure_metrics


def failed_jobs_panels() -> Panels:
    rows = of_alert(FAILED_TABLE_LARGE, "Rows", failure_metrics.FAILED_JOBS.help)
    columns = [
        rows,
        of_metric(failure_metrics.FAILED_JOBS_SIZE, "Size", units.BytesSI),
        of_metric(failure_metrics.FAILED_JOBS_AGE, "Oldest row", units.Seconds),
    ]
    exceptions = of_metric(failure_metrics.FAILED_JOBS_BY_EXCEPTION, "Rows")
    return [
        figures_table("Tables", ("application",), columns).height(5),
        figures_table("Exceptions in the newest rows", ("exception_class", "application"), [exceptions])
        .no_value("None seen")
        .span(12)
        .height(9),
        chart(replace(rows, title="Rows in failed_jobs"), APP_LEGEND),
    ]


def batch_panels() -> Panels:
    columns = [
        of_alert(BATCH_STUCK, "Stuck, 3 d", batches_metrics.RECENT_STUCK_BATCHES.help),
        of_metric(batches_metrics.BATCH_AGE, "Oldest running", units.Seconds),
    ]
    # Finished batches pile up, and would flatten the other lines.
    unfinished = replace(
        of_metric(batches_metrics.BATCHES, "Batches that have not finished"),
        query=queries.value(batches_metrics.BATCHES, 'state!~"finished|empty"'),
    )
    return [
        figures_table("Open batches", ("application",), columns).span(12).height(9),
        chart(unfinished, APP_LEGEND + ": {{state}}"),
    ]
