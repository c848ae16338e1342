"""The committed dashboards, and their queries as Grafana would send them."""

import json
import re

from tests.support.generated_files import DASHBOARDS

_BUILT_IN = {"__interval": "2s", "__rate_interval": "5s", "__range": "60s"}


def dashboards():
    return [json.loads(path.read_text()) for path in sorted(DASHBOARDS.glob("*.json"))]


def panels(dashboard):
    return [panel for panel in dashboard["panels"] if panel["type"] != "row"]


def panel_queries(dashboard):
    """Each query, by its panel's title and its letter."""
    return {
        (panel["title"], panel["type"], target["refId"]): target["expr"]
        for panel in panels(dashboard)
        for target in panel["targets"]
    }


def query_variables(dashboard):
    return [variable for variable in dashboard["templating"]["list"] if variable["type"] == "query"]


def interpolate(expression, dashboard, **chosen):
    """`chosen` has a list of values for some variables. The others are on All."""
    values = _BUILT_IN | {variable["name"]: variable["allValue"] for variable in query_variables(dashboard)}
    for name, texts in chosen.items():
        escaped = "|".join(map(_escape, texts))
        values[name] = f"({escaped})" if len(texts) > 1 else escaped
    return re.sub(r"\$(\w+)", lambda found: values[found[1]], expression)


def _escape(text):
    """Grafana escapes a multi-value variable twice: for the regular expression, and for its string."""
    return re.sub(r"[\\$^*{}\[\]+?.()|]", r"\\\g<0>", text).replace("\\", "\\\\")
