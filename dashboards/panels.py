"""Stats, charts and timelines, in one style."""

from typing import TypeVar

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, statetimeline, timeseries
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models import units

from dashboards.figure import NEUTRAL, Figure

Panel = TypeVar("Panel", stat.Panel, timeseries.Panel, statetimeline.Panel)

DATASOURCE = styles.DataSourceRef(type_val="prometheus", uid="${datasource}")
APP_LEGEND = "{{application}}"
QUEUE_LEGEND = "{{application}}/{{connection}}/{{queue}}"
CLASS_LEGEND = "{{job_class}} on " + QUEUE_LEGEND


def query(expression: str, ref_id: str = "A") -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(DATASOURCE).ref_id(ref_id).expr(expression)


def thresholds(figure: Figure) -> dashboard.ThresholdsConfig:
    steps = [model.Threshold(value, colour) for value, colour in figure.steps]
    return dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps)


def mappings(figure: Figure, unknown: str) -> list[model.ValueMapping]:
    """A missing value would otherwise take the first step's colour, and look healthy."""
    missing = model.DashboardSpecialValueMapOptions(
        model.SpecialValueMatch.NULL_AND_NAN, model.ValueMappingResult(unknown, NEUTRAL)
    )
    words = {str(value): model.ValueMappingResult(word) for value, word in figure.words.items()}
    return [model.SpecialValueMap(missing), *([model.ValueMap(words)] if words else [])]


def decimals(figure: Figure) -> int | None:
    return 0 if figure.unit == units.PercentUnit else None


def headline(figure: Figure) -> stat.Panel:
    """The value now. It is an instant query, so an old value never stands in for an unknown one."""
    return (
        _showing(stat.Panel(), figure)
        .with_target(query(figure.query).instant())
        .mappings(mappings(figure, "Unknown"))
        .no_value("Unknown")
        .reduce_options(common.ReduceDataOptions().calcs(["last"]))
        .color_mode(styles.BigValueColorMode.VALUE)
        .graph_mode(styles.BigValueGraphMode.NONE)
        .span(4)
        .height(4)
    )


def chart(figure: Figure, legend: str = QUEUE_LEGEND, *, when_empty: str = "No data") -> timeseries.Panel:
    line = (
        styles.GraphThresholdsStyleMode.DASHED
        if figure.has_thresholds
        else styles.GraphThresholdsStyleMode.OFF
    )
    return (
        _showing(timeseries.Panel(), figure)
        .with_target(query(figure.query).range().legend_format(legend))
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
        .thresholds_style(common.GraphThresholdsStyleConfig().mode(line))
        .no_value(when_empty)
        .min(0)
        .axis_soft_max(1)
        .line_width(2)
        .fill_opacity(8)
        .show_points(styles.VisibilityMode.NEVER)
        .legend(
            common.VizLegendOptions()
            .show_legend(show_legend=True)
            .display_mode(styles.LegendDisplayMode.TABLE)
            .placement(styles.LegendPlacement.BOTTOM)
            .calcs(["last", "max"])
            .sort_by("Max")
            .sort_desc(sort_desc=True)
        )
        .tooltip(
            common.VizTooltipOptions().mode(styles.TooltipDisplayMode.MULTI).sort(styles.SortOrder.DESCENDING)
        )
        .span(12)
        .height(9)
    )


def beside(panel: timeseries.Panel, figure: Figure, legend: str) -> timeseries.Panel:
    """Adds another figure's lines, in the chart's own unit."""
    return panel.with_target(query(figure.query, "C").range().legend_format(legend))


def with_limit(panel: timeseries.Panel, expression: str, legend: str) -> timeseries.Panel:
    """Adds dashed red lines that the chart's own should stay under."""
    style = {
        "color": {"mode": "fixed", "fixedColor": "red"},
        "custom.lineStyle": {"fill": "dash", "dash": [10, 10]},
        "custom.fillOpacity": 0,
    }
    limit = query(expression, "B").range().legend_format(legend)
    return panel.with_target(limit).override_by_query("B", properties(style))


def timeline(figure: Figure, legend: str) -> statetimeline.Panel:
    return (
        _showing(statetimeline.Panel(), figure)
        .with_target(query(figure.query).range().legend_format(legend))
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.THRESHOLDS))
        .show_value(styles.VisibilityMode.NEVER)
        .merge_values(merge_values=True)
        .fill_opacity(80)
        .tooltip(common.VizTooltipOptions().mode(styles.TooltipDisplayMode.SINGLE))
        .span(12)
        .height(8)
    )


def properties(values: dict[str, object]) -> list[model.DynamicConfigValue]:
    return [model.DynamicConfigValue(name, value) for name, value in values.items() if value is not None]


def _showing(panel: Panel, figure: Figure) -> Panel:
    panel.title(figure.title).description(figure.description).datasource(DATASOURCE)
    if (places := decimals(figure)) is not None:
        panel.decimals(places)
    return panel.unit(figure.unit).thresholds(thresholds(figure))
