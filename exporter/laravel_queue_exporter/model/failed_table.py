"""The `failed_jobs` table as a whole."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class ExceptionCount:
    """Rows of one exception class, among the newest."""

    exception_class: str
    rows: int


@dataclass(frozen=True, slots=True, kw_only=True)
class FailedTableView:
    """The table's age, its size and its most frequent exceptions."""

    # At least this old in any time zone: `failed_at` is in the app's, which is not stored.
    oldest_days: int | None
    size_bytes: int | None
    exceptions: tuple[ExceptionCount, ...]  # Most frequent first.
