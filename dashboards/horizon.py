"""Horizon's panels."""

from dataclasses import replace

from grafana_foundation_sdk.models import units

from dashboards import queries
from dashboards.figure import Figure, bad_from, of_alert, of_metric
from dashboards.frame import Panels
from dashboards.panels import APP_LEGEND, QUEUE_LEGEND, chart, with_limit
from dashboards.queries import named
from dashboards.tables import CLASS_LABELS, figures_table
from laravel_queue_exporter.alerting.rules import horizon as horizon_alerts
from laravel_queue_exporter.metrics import horizon as horizon_metrics

_NO_HORIZON = "No Horizon"
_APP_CLASS_LEGEND = "{{job_class}} in " + APP_LEGEND

_DOWN = of_alert(horizon_alerts.HORIZON_DOWN, "Horizon down for", horizon_metrics.DOWN.help)
_UNSERVED = of_alert(horizon_alerts.QUEUE_UNSERVED, "Jobs with no supervisor", horizon_metrics.UNSERVED.help)
_RAN_TWICE = of_alert(horizon_alerts.RAN_TWICE, "Ran twice, 1 h", horizon_metrics.RECENT_DOUBLE_RUNS.help)
_FINISHED = of_alert(
    horizon_alerts.FAILED_BUT_FINISHED,
    "Failed but finished, 1 h",
    f"{horizon_metrics.RECENT_FAILED_BUT_FINISHED.help} Do not retry them.",
)

HEADLINES = (
    _DOWN.across("max"),
    _UNSERVED.across("sum"),
    *(
        replace(proof, query=queries.total(proof.query, zero_while=horizon_metrics.DOWN))
        for proof in (_RAN_TWICE, _FINISHED)
    ),
)


def processes() -> Panels:
    masters = [
        _in_state("masters", "dead", "Dead masters", bad=True),
        _in_state("masters", "no_supervisors", "With no supervisors", bad=True),
        _in_state("masters", "paused", "Paused masters"),
        _in_state("masters", "running", "Running masters"),
        _in_state("supervisors", "dead", "Dead supervisors", bad=True),
        _in_state("supervisors", "paused", "Paused supervisors"),
        _in_state("supervisors", "running", "Running supervisors"),
        of_metric(named("horizon_clock_skew_seconds"), "Clock skew", units.Seconds),
    ]
    # The join brings the balance strategy into the table. A supervisor that has none keeps its row.
    info = queries.value(named("horizon_supervisor_info"))
    supervisors = [
        replace(
            figure,
            query=f"({info}) * ignoring (balance) group_left () ({figure.query}) "
            f"or ignoring (balance) {figure.query}",
        )
        for figure in (
            of_metric(named("horizon_supervisor_workers"), "Workers"),
            of_metric(named("horizon_supervisor_max_workers"), "Maximum"),
        )
    ]
    workers = of_metric(named("horizon_workers"), "Workers and their maximum")
    most = queries.value(named("horizon_max_workers"))
    return [
        figures_table("Masters and supervisors", ("application",), masters).no_value(_NO_HORIZON).height(5),
        figures_table("Supervisors", ("supervisor", "application", "balance"), supervisors)
        .no_value(_NO_HORIZON)
        .span(12)
        .height(9),
        with_limit(chart(workers, when_empty=_NO_HORIZON), most, f"maximum of {QUEUE_LEGEND}"),
    ]


def jobs() -> Panels:
    proofs = figures_table("Double runs and false failures", CLASS_LABELS, [_RAN_TWICE, _FINISHED])
    return [
        *_throughput("horizon", "queue", QUEUE_LEGEND),
        *_throughput("horizon_class", "class", _APP_CLASS_LEGEND),
        proofs.no_value("None seen").height(6),
    ]


def _in_state(kind: str, state: str, title: str, *, bad: bool = False) -> Figure:
    count = queries.value(named(f"horizon_{kind}"), f'state="{state}"')
    figure = Figure(title, f"Horizon's {kind} in the state {state}.", count).across("sum without (state) ")
    return replace(figure, steps=bad_from(1, "warning")) if bad else figure


def _throughput(prefix: str, by: str, legend: str) -> Panels:
    completed, seconds = named(f"{prefix}_completed_jobs_total"), named(f"{prefix}_run_seconds_total")
    figures = (
        Figure(f"Throughput by {by}", completed.help, queries.rate(completed), units.OpsPerSecond),
        Figure(
            f"Run time by {by}",
            "Mean run time of completed jobs, as measured by Horizon.",
            queries.mean(seconds, completed),
            units.Seconds,
        ),
    )
    return [chart(figure, legend, when_empty="None counted") for figure in figures]
