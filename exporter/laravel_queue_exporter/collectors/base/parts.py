"""Joins what several collectors report, or save."""

from collections.abc import Sequence
from dataclasses import fields
from itertools import chain
from operator import attrgetter
from typing import Any

from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.snapshot import Report

_REPORT_PARTS = tuple(part.name for part in fields(Report))
_parts_of = attrgetter(*_REPORT_PARTS)


def join_reports(reports: Sequence[Report]) -> Report:
    return Report(**joined_parts(reports))


def joined_parts(reports: Sequence[Report]) -> dict[str, Any]:
    """Each field of a report that any of these has something in."""
    columns = zip(*map(_parts_of, reports), strict=True)
    return {
        name: tuple(chain.from_iterable(column))
        for name, column in zip(_REPORT_PARTS, columns, strict=False)
        if any(column)
    }


def join_saved(states: Sequence[SavedState]) -> SavedState:
    """Where two have the same key, the first wins."""
    parts: dict[str, Any] = {
        part.name: {
            key: value for state in reversed(states) for key, value in getattr(state, part.name).items()
        }
        for part in fields(SavedState)
        if part.default_factory is dict
    }
    return SavedState(**parts)
