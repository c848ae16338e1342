"""Numbers and times as the reports spell them."""

from datetime import UTC, datetime

UNKNOWN = "?"

_MINUTE = 60
_HOUR = 60 * _MINUTE
_DAY = 24 * _HOUR


def duration(seconds: float) -> str:
    """A time span in its two largest units, such as `5m 07s`."""
    whole = max(0, int(seconds))
    if whole >= _DAY:
        return f"{whole // _DAY}d {whole % _DAY // _HOUR:02}h"
    if whole >= _HOUR:
        return f"{whole // _HOUR}h {whole % _HOUR // _MINUTE:02}m"
    if whole >= _MINUTE:
        return f"{whole // _MINUTE}m {whole % _MINUTE:02}s"
    return f"{whole}s"


def timer(name: str, seconds: float | None) -> str:
    """One of Laravel's timers, in plain seconds because that is how the app's config spells it."""
    return f"{name} unknown" if seconds is None else f"{name} {seconds:.10g}s"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def utc(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)
