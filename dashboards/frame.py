"""What every dashboard has: variables, breach annotations and links to the others."""

from collections.abc import Mapping, Sequence

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.models import dashboard as model

from dashboards import queries
from dashboards.panels import CLASS_LEGEND, DATASOURCE
from laravel_queue_exporter.alerting.prometheus.promql import selector
from laravel_queue_exporter.metrics.monitor import BUILD_INFO, SOURCE_UP
from laravel_queue_exporter.metrics.queues import BACKLOG

Panels = Sequence[Builder[model.Panel]]

_TAG = "laravel-queue"
# Each narrows the next. Applications and connections come from source_up, which outlasts an outage.
_VARIABLES = {
    "job": BUILD_INFO,
    "instance": BUILD_INFO,
    "application": SOURCE_UP,
    "connection": SOURCE_UP,
    "queue": BACKLOG,
}


def uid_of(name: str) -> str:
    return f"{_TAG}-{name}"


def frame(
    name: str, title: str, description: str, top: Panels, rows: Mapping[str, Panels]
) -> model.Dashboard:
    """`top` says what is wrong now, and the titled `rows` explain it."""
    board = (
        dashboard.Dashboard(f"Laravel queues / {title}")
        .uid(uid_of(name))
        .description(description)
        .tags([_TAG])
        .time("now-1h", "now")
        .refresh("30s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .variables([dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")])
        .annotation(_breaches())
        .link(_others())
    )
    for index, label in enumerate(_VARIABLES):
        board.with_variable(_variable(label, tuple(_VARIABLES)[:index]))
    for heading, panels in {"": top, **rows}.items():
        if heading:
            board.with_row(dashboard.Row(heading))
        for panel in panels:
            board.with_panel(panel)
    built = board.build()
    for number, built_panel in enumerate(built.panels or (), 1):
        built_panel.id_val = number
    # The SDK's default hides these in a menu.
    for control in (*(built.links or ()), *(built.annotations.list_val or ())):
        control.placement = None
    return built


def _variable(label: str, narrowed_by: tuple[str, ...]) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(label)
        .label(label.capitalize())
        .datasource(DATASOURCE)
        .query(f"label_values({selector(_VARIABLES[label].name, queries.filters(narrowed_by))}, {label})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
        .multi(multi=True)
        .include_all(include_all=True)
        .all_value(".+" if label in queries.TARGET_LABELS else ".*")
        .current(model.VariableOption(selected=True, text="All", value="$__all"))
    )


def _breaches() -> dashboard.AnnotationQuery:
    return (
        dashboard.AnnotationQuery()
        .name("Lease breaches")
        .datasource(DATASOURCE)
        .icon_color("red")
        .expr(queries.new_breaches())
        .step("15s")
        .title_format("Lease breached")
        .text_format(CLASS_LEGEND + ", timeout {{timeout}}")
    )


def _others() -> dashboard.DashboardLink:
    return (
        dashboard.DashboardLink("Laravel queues")
        .type(model.DashboardLinkType.DASHBOARDS)
        .tags([_TAG])
        .include_vars(include_vars=True)
        .keep_time(keep_time=True)
    )
