"""The geometry of bars and sparklines. It goes into SVG attributes, as the page allows no inline style."""

from collections.abc import Sequence
from typing import NamedTuple

from laravel_queue_exporter.laravel.timeouts import is_safe
from laravel_queue_exporter.model.snapshot import LeaseView

# Where a lease ends, in percent of a bar's width. The rest shows an overrun.
LEASE_END = 80
_SPARK_HEIGHT = 24


class LeaseBar(NamedTuple):
    """In percent of the width. The timeout is None unless it comes before the lease ends."""

    used: float
    timeout: float | None


def share_of_bar(seconds: float, lease: float) -> float:
    return round(min(max(seconds / lease * LEASE_END, 0.5), 100), 1)


def lease_bar(lease: LeaseView, retry_after: int | None) -> LeaseBar | None:
    if lease.used_ratio is None:
        return None
    timeout = lease.timeout_seconds
    mark = (
        share_of_bar(timeout, retry_after)
        if timeout and retry_after and is_safe(timeout, retry_after)
        else None
    )
    return LeaseBar(share_of_bar(lease.used_ratio, 1), mark)


def sparkline(peaks: Sequence[int | None], minutes: int) -> str:
    """An SVG path with one vertical line a minute, ending now. Zero is a short line, and unknown a gap."""
    highest = max(filter(None, peaks), default=1)
    return "".join(
        f"M{minute} {_SPARK_HEIGHT}v-{1 + peak * (_SPARK_HEIGHT - 1) // highest}"
        for minute, peak in enumerate(peaks, start=minutes - len(peaks) + 1)
        if peak is not None
    )
