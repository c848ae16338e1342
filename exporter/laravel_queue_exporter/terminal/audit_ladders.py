"""Draws each connection's timers to scale, with a line where the lease ends."""

import math
from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from laravel_queue_exporter.model.findings import ConnectionSummary, Ladder, Level, Rung
from laravel_queue_exporter.model.quantities import time_limit
from laravel_queue_exporter.terminal.layout import Paragraph, heading, phrase, remark
from laravel_queue_exporter.terminal.severity import SEVERITY_STYLES

LEVEL_STYLES: dict[Level, str] = {
    "error": SEVERITY_STYLES["critical"],
    "warning": SEVERITY_STYLES["warning"],
    "info": SEVERITY_STYLES["info"],
}

_CELLS_IN_LEASE = 12
_CELLS_PAST_LEASE = 5
_NAME_WIDTH = len("Horizon timeout")
_MIN_VALUE_WIDTH = 8


def connection_section(connection: ConnectionSummary, *, is_default: bool) -> Iterator[RenderableType]:
    driver = f"{connection.driver or 'unknown'} driver"
    yield heading(f"Connection {connection.name}", f"{driver}, the default" if is_default else driver)
    if not connection.ladders:
        yield remark("This connection does not store jobs, so it has no lease.")
    for ladder in connection.ladders:
        yield Paragraph([phrase(ladder.deployment or "no worker found", "dim")])
        yield from _rows(ladder)


def _rows(ladder: Ladder) -> Iterator[Paragraph]:
    lease = next(rung.seconds for rung in ladder.rungs if rung.name == "retry_after")
    value_width = max(_MIN_VALUE_WIDTH, *(len(_value(rung)) for rung in ladder.rungs))
    for rung in ladder.rungs:
        style = LEVEL_STYLES[rung.fault] if rung.fault else ""
        mark = "!" if rung.fault else " "
        row = Text.assemble(
            (f"{mark} {rung.name:{_NAME_WIDTH}} {_value(rung):>{value_width}} ", style),
            (_bar(rung.seconds, lease) if lease and lease > 0 else "", style or "green"),
        )
        yield Paragraph([row, *([phrase(str(rung.place), "dim")] if rung.place else [])], hang=4)


def _value(rung: Rung) -> str:
    """A rung has infinity for an unlimited timeout, so 0 is another timer that really is 0."""
    return "0s" if rung.seconds == 0 else time_limit(rung.seconds)


def _bar(seconds: float | None, lease: float) -> str:
    """Draws a timer.

    It touches the line only if it reaches the lease, and crosses it only if it is longer.
    """
    cells = (seconds or 0) / lease * _CELLS_IN_LEASE
    inside = max(math.floor(min(cells, _CELLS_IN_LEASE)), 1 if seconds else 0)
    past = cells - _CELLS_IN_LEASE
    beyond = "=" * (_CELLS_PAST_LEASE - 1) + ">" if past > _CELLS_PAST_LEASE else "=" * math.ceil(past)
    return f"{'=' * inside:{_CELLS_IN_LEASE}}|{beyond:{_CELLS_PAST_LEASE}}"
