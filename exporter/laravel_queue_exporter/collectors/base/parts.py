"""Joins what several collectors report, or save."""

from collections.abc import Sequence
from dataclasses import fields
from itertools import chain
from typing import Any

from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.snapshot import Report


def join_reports(reports: Sequence[Report]) -> Report:
    parts: dict[str, Any] = {
        part.name: tuple(chain.from_iterable(getattr(report, part.name) for report in reports))
        for part in fields(Report)
    }
    return Report(**parts)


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
