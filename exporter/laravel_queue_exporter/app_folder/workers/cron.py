"""Finds the longest gap between two runs of a cron expression."""

import re
from collections.abc import Collection
from datetime import date, timedelta
from itertools import pairwise

UNKNOWN_PERIOD = 3600
MINUTES_IN_A_DAY = 1440

_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}
_NAMES = {
    name: str(number)
    for names, first in (
        ("sun mon tue wed thu fri sat", 0),
        ("jan feb mar apr may jun jul aug sep oct nov dec", 1),
    )
    for number, name in enumerate(names.split(), first)
}
_TERM = re.compile(r"(?:\*|(\d{1,2})(?:-(\d{1,2}))?)(?:/([1-9]\d?))?")
_BOUNDS = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 7))
# Two years hold every gap of a yearly schedule or a shorter one.
_CALENDAR = [date(2024, 1, 1) + timedelta(days) for days in range(731)]


def period_of(expression: str, allowed_minutes: Collection[int] = range(MINUTES_IN_A_DAY)) -> int:
    """The longest gap, in seconds, among the runs that fall on the allowed minutes of the day."""
    expression = _MACROS.get(expression, expression).lower()
    fields = re.sub(r"[a-z]+", lambda name: _NAMES.get(name[0], "?"), expression).split()
    try:
        minutes, hours, days, months, weekdays = (
            _values(field, *bounds) for field, bounds in zip(fields, _BOUNDS, strict=True)
        )
    except ValueError:
        return UNKNOWN_PERIOD
    times = sorted({hour * 60 + minute for hour in hours for minute in minutes}.intersection(allowed_minutes))
    # If both the day of the month and the weekday are restricted, cron runs when either matches.
    matches = all if "*" in fields[2] + fields[4] else any
    weekdays = {weekday or 7 for weekday in weekdays}
    dates = [
        day
        for day in _CALENDAR
        if day.month in months and matches((day.day in days, day.isoweekday() in weekdays))
    ]
    day_gaps = [(later - earlier).days for earlier, later in pairwise(dates)]
    if not times or not day_gaps:
        return UNKNOWN_PERIOD
    times.append(times[0] + max(day_gaps) * MINUTES_IN_A_DAY)
    return 60 * max(later - earlier for earlier, later in pairwise(times))


def _values(field: str, lowest: int, highest: int) -> set[int]:
    values: set[int] = set()
    for term in field.split(","):
        if not (found := _TERM.fullmatch(term)):
            raise ValueError(term)
        first, last, step = found.groups()
        last = last or (first if first and not step else highest)
        values.update(range(int(first or lowest), int(last) + 1, int(step or 1)))
    return values
