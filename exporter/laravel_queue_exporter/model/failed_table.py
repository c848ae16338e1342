"""The `failed_jobs` table as a whole."""

from dataclasses import dataclass, field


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


@dataclass(frozen=True, slots=True, kw_only=True)
class FailedRowsCursor:
    """How far the table has been read. A stored format, whose times are on the database's clock."""

    last_id: int
    since: float  # The rows after `last_id` were written after this.
    oldest: tuple[int, str] | None = None  # The first row's id and digest, to tell when ids start again.
    gaps: dict[int, float] = field(default_factory=dict)  # Skipped ids, and until when to ask for each.
