"""Finds how often Laravel's schedule runs an event, from methods such as `hourly()` and `between()`."""

import re
from collections.abc import Iterable, Sequence

from laravel_queue_exporter.app_folder.workers.cron import MINUTES_IN_A_DAY, UNKNOWN_PERIOD, period_of

_STEPS = {"two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "ten": 10, "fifteen": 15, "thirty": 30}
_DAYS = ("sundays", "mondays", "tuesdays", "wednesdays", "thursdays", "fridays", "saturdays")
# Each row has the cron fields that a method sets, then its default arguments. `_` leaves a field as it was.
# An offset that moves all runs equally is left out, since it changes no gap.
_METHODS: dict[str, tuple[str, ...]] = {
    "cron": ("{0}", "?"),
    "everyminute": ("* _ _ _ _",),
    **{f"every{word}minutes": (f"*/{step} _ _ _ _",) for word, step in _STEPS.items()},
    **{f"every{word}hours": (f"0 */{step} _ _ _",) for word, step in _STEPS.items()},
    **{day: (f"_ _ _ _ {number}",) for number, day in enumerate(_DAYS)},
    "hourly": ("0 _ _ _ _",),
    "hourlyat": ("{0} * _ _ _", "0"),
    "everyoddhour": ("0 1-23/2 _ _ _",),
    **dict.fromkeys(("daily", "dailyat", "at"), ("0 0 _ _ _",)),
    **dict.fromkeys(("twicedaily", "twicedailyat"), ("0 {0},{1} _ _ _", "1", "13")),
    "weekdays": ("_ _ _ _ 1-5",),
    "weekends": ("_ _ _ _ 6,0",),
    "days": ("_ _ _ _ {all}",),
    **dict.fromkeys(("weekly", "weeklyon"), ("0 0 _ _ {0}", "0")),
    **dict.fromkeys(("monthly", "monthlyon", "lastdayofmonth"), ("0 0 1 _ _",)),
    "twicemonthly": ("0 0 {0},{1} _ _", "1", "16"),
}
_TIME = re.compile(r"(\d{1,2}):(\d\d)(:\d\d)?")


def period_of_event(calls: Iterable[tuple[str, Sequence[str]]]) -> int:
    """Each call is a method's name in lower case, and its arguments, with commas inside a list."""
    fields, allowed, at_least = ["*"] * 5, set(range(MINUTES_IN_A_DAY)), 0
    for name, arguments in calls:
        if name in _METHODS:
            template, *defaults = _METHODS[name]
            written = template.format(
                *arguments, *defaults[len(arguments) :], all=",".join(arguments)
            ).split()
            fields = [old if new == "_" else new for old, new in zip(fields, written, strict=False)]
        elif name in {"between", "unlessbetween"} and (window := _window(arguments)):
            allowed = allowed & window if name == "between" else allowed - window
        elif name in {"between", "unlessbetween", "when", "skip"}:
            at_least = UNKNOWN_PERIOD
    return max(period_of(" ".join(fields), allowed), at_least)


def _window(arguments: Sequence[str]) -> set[int]:
    """The minutes of the day from one time to another, perhaps over midnight. Empty if they are unknown."""
    match [int(found[1]) * 60 + int(found[2]) for found in map(_TIME.fullmatch, arguments) if found]:
        case [start, end]:
            length = (end - start) % MINUTES_IN_A_DAY
            return {(start + minute) % MINUTES_IN_A_DAY for minute in range(length + 1)}
        case _:
            return set()
