"""How long a lock or a batch has stayed unchanged."""

from typing import NamedTuple


class FirstSeen(NamedTuple):
    """A stored format. Times are on the monitor's clock."""

    since: float
    jobless_since: float | None = None
    settled: bool = False  # It is proven to have no job left. No later count can undo that.
