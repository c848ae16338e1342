"""The Jinja environment. Every value is made printable, then escaped."""

import re
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from laravel_queue_exporter.alerting.alert import alert_title
from laravel_queue_exporter.alerting.problem_labels import user_labels_text
from laravel_queue_exporter.model import quantities
from laravel_queue_exporter.model.names import OTHER
from laravel_queue_exporter.model.text import printable, reason_text
from laravel_queue_exporter.presentation import leases, queues, redis, sources
from laravel_queue_exporter.web.page import drawings

_CODE = re.compile(r"(`[\w.-]+`|(?<= )--[a-z][a-z-]+|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b)")


def render(template: str, **values: object) -> bytes:
    return _environment().get_template(template).render(values).encode()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        # Markup, a subclass of str, has been through this already.
        finalize=lambda value: printable(value) if type(value) is str else value,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": _number,
        "duration": quantities.duration,
        "limit": quantities.time_limit,
        "clock": lambda at: f"{quantities.utc(at):%H:%M:%S}",
        "date": lambda at: f"{quantities.utc(at):%Y-%m-%d}",
        "split_at_code": _CODE.split,
        "printable": printable,
        "counted": quantities.counted,
        "alert_title": alert_title,
    }
    helpers = (
        drawings.lease_bar,
        drawings.share_of_bar,
        drawings.sparkline,
        leases.lease_risk,
        leases.outcome,
        leases.time_used,
        leases.why_unverified,
        queues.drain_time,
        queues.proposal_text,
        queues.short_of_workers,
        reason_text,
        redis.redis_facts,
        user_labels_text,
        sources.source_name,
    )
    environment.globals |= {helper.__name__: helper for helper in helpers} | {
        "LEASE_END": drawings.LEASE_END,
        "OTHER": OTHER,
    }
    return environment


def _number(value: float | None, decimals: int = 0) -> str:
    return quantities.UNKNOWN if value is None else f"{value:,.{decimals}f}"
