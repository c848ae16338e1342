"""The `failed_jobs` table as a whole."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class FailedTableView:
    """Its age, its size and what fills it."""
