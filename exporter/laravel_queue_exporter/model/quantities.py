"""Formats numbers and times for people to read."""

import math
from datetime import UTC, datetime

UNKNOWN = "?"

_MINUTE = 60
_HOUR = 60 * _MINUTE
_DAY = 24 * _HOUR


def duration(seconds: float | None, *, decimals: int = 0) -> str:
    """A time span in its two largest units, such as `5m 07s`. Below a minute it can have decimals.

    `alerting/prometheus/texts.py` writes the same form in Prometheus's templates.
    """
    if seconds is None:
        return UNKNOWN
    whole = max(0, int(seconds))
    if whole >= _DAY:
        return f"{whole // _DAY}d {whole % _DAY // _HOUR:02}h"
    if whole >= _HOUR:
        return f"{whole // _HOUR}h {whole % _HOUR // _MINUTE:02}m"
    if whole >= _MINUTE:
        return f"{whole // _MINUTE}m {whole % _MINUTE:02}s"
    return f"{seconds:.{decimals}f}s" if decimals else f"{whole}s"


def timer(name: str, seconds: float | None) -> str:
    """One of Laravel's timers. It is in plain seconds, because the app's config sets it that way."""
    return f"{name} unknown" if seconds is None else f"{name} {seconds:.10g}s"


def time_limit(seconds: float | None) -> str:
    """A timer's value without its name. Laravel treats a timeout of 0 as no limit."""
    if seconds is None:
        return "unknown"
    return "unlimited" if seconds in {0, math.inf} else f"{seconds:.10g}s"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def utc(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)
