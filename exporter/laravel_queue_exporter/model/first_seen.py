"""How long a lock or a batch has been seen as it is."""

from typing import NamedTuple


class FirstSeen(NamedTuple):
    """A stored format. Times are on the monitor's clock."""

    since: float
    jobless_since: float | None = None
    settled: bool = False  # Proven to have no job left, which no later count can undo.
