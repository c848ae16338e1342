"""Dates new rows of `failed_jobs`, whose `failed_at` is in the app's time zone, which is not stored."""

from collections.abc import Sequence
from datetime import UTC, datetime

# Every zone is a multiple of this away from UTC.
_ZONE_SECONDS = 900
# A row commits a little after it is stamped, and by another clock.
_SLACK_SECONDS = 60


def as_utc(failed_at: object) -> float | None:
    try:
        return datetime.fromisoformat(str(failed_at)).replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None


def earliest_times(failed_at: Sequence[object], since: float, now: float) -> list[float]:
    """For rows that were written from `since` to `now`, by the zone that makes them oldest.

    It is the true zone if the first came within a quarter of an hour. Old failures never pass for recent.
    """
    stamps = list(map(as_utc, failed_at))
    first = min((stamp for stamp in stamps if stamp is not None), default=since)
    zone = (first - since + _SLACK_SECONDS) // _ZONE_SECONDS * _ZONE_SECONDS
    return [min(since if stamp is None else max(stamp - zone, since), now) for stamp in stamps]


def even_times(rows: int, since: float, now: float) -> list[float]:
    """For a table that is read too seldom to show a burst in time. Some window held at least that many."""
    return [now - later * max(now - since, 0) / rows for later in reversed(range(rows))]
