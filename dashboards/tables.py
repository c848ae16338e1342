"""Tables: a row for each set of labels, and a column for each figure."""

from collections.abc import Sequence
from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, table
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models import units
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from dashboards import queries
from dashboards.figure import SEVERITY_COLOURS, Figure
from dashboards.panels import DATASOURCE, decimals, mappings, properties, query, thresholds
from laravel_queue_exporter.metrics.queues import QUEUE_LABELS

CLASS_LABELS = ("job_class", *QUEUE_LABELS)
_HEADINGS = {"alertname": "Alert", "job": "Scrape job", "maxmemory_policy": "Eviction policy"}


def figures_table(title: str, labels: Sequence[str], figures: Sequence[Figure]) -> table.Panel:
    """Sorted with the worst of the first figure on top. The user's own target labels come last."""
    description = "\n".join(f"- **{figure.title}**: {figure.description}" for figure in figures)
    panel = _table(title, f"{description}\n\nA dash is unknown, not zero.")
    columns = {}
    for ref_id, figure in zip(ascii_uppercase, figures, strict=False):
        panel.with_target(query(figure.query, ref_id).instant().format(PromQueryFormat.TABLE))
        panel.override_by_name(figure.title, _column_style(figure))
        columns[f"Value #{ref_id}" if len(figures) > 1 else "Value"] = figure.title
    first = figures[0]
    low_is_bad = first.steps[0][1] in SEVERITY_COLOURS.values()
    panel.sort_by([common.TableSortByFieldState().display_name(first.title).desc(not low_is_bad)])
    return _organised(panel, labels, columns)


def alerts_table() -> table.Panel:
    colours = {name: model.ValueMappingResult(color=colour) for name, colour in SEVERITY_COLOURS.items()}
    # Ranks as values, so that the table sorts by urgency and not alphabetically.
    ranked = " or ".join(
        f'{rank} * ({queries.firing_alerts()} and on (severity) ALERTS{{severity="{severity}"}})'
        for rank, severity in enumerate(SEVERITY_COLOURS, 1)
    )
    style = {
        "mappings": [model.ValueMap(colours)],
        "custom.cellOptions": {"type": "color-background", "mode": "basic"},
        "custom.width": 100,
    }
    panel = (
        _table("Firing alerts", "From Prometheus, with your overrides. It needs the rule file to be loaded.")
        .with_target(query(f"sort({ranked})").instant().format(PromQueryFormat.TABLE))
        .override_by_name(_heading("severity"), properties(style))
        .override_by_name(_heading("alertname"), properties({"custom.width": 320}))
        .no_value("None")
        .height(6)
    )
    return _organised(panel, ("severity", "alertname", *QUEUE_LABELS, "job_class", "server"), {})


def linking_queues(panel: table.Panel, uid: str, title: str) -> table.Panel:
    """Makes each queue's name open the dashboard `uid` on that queue."""
    kept = (f"${{{name}:queryparam}}" for name in ("datasource", *queries.TARGET_LABELS))
    row = (f"var-{label}=${{__data.fields.{_heading(label)}:percentencode}}" for label in QUEUE_LABELS)
    link = {"title": title, "url": f"/d/{uid}?" + "&".join(("${__url_time_range}", *kept, *row))}
    return panel.override_by_name(_heading("queue"), properties({"links": [link]}))


def _table(title: str, description: str) -> table.Panel:
    panel = table.Panel().title(title).description(description).datasource(DATASOURCE)
    return panel.unit(units.String).span(24).height(8)


def _organised(panel: table.Panel, labels: Sequence[str], columns: dict[str, str]) -> table.Panel:
    names = {label: _heading(label) for label in labels} | columns | {"job": _heading("job")}
    layout = {
        "excludeByName": {"Time": True} | ({} if columns else {"Value": True}),
        "indexByName": {name: index for index, name in enumerate(names)},
        "renameByName": names,
    }
    return panel.transformations(
        [
            model.DataTransformerConfig("merge", options={}),
            model.DataTransformerConfig("organize", options=layout),
        ]
    )


def _column_style(figure: Figure) -> list[model.DynamicConfigValue]:
    style: dict[str, object] = {
        "unit": figure.unit,
        "decimals": decimals(figure),
        "thresholds": thresholds(figure).build(),
        "mappings": mappings(figure, "-"),
        "color": {"mode": "thresholds"},
        "custom.cellOptions": {"type": "color-text"},
    }
    if figure.unit == units.PercentUnit:
        style |= {"min": 0, "max": 1, "custom.cellOptions": {"type": "gauge", "mode": "basic"}}
    return properties(style)


def _heading(label: str) -> str:
    return _HEADINGS.get(label, label.replace("_", " ").capitalize())
