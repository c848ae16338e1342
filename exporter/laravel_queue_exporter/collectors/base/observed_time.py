"""How much of the time between two polls was observed. The rest is evidence of nothing."""

# A poll may wait this long for its turn, and for its answer.
_LATE_SECONDS = 5


class ObservedTime:
    """Time is observed from a poll that worked until the next is due.

    So a stop of the exporter, a frozen process and an outage of the store are all left out.
    """

    def __init__(self) -> None:
        self._seconds = 0.0

    def take(self) -> float:
        """The most seconds since the last poll that count. Call it once, as a poll starts."""
        seconds, self._seconds = self._seconds, 0
        return seconds

    def note_polled(self, started: float, due_at: float) -> float:
        """Returns `due_at`, when the next poll is to run."""
        self._seconds = due_at - started + _LATE_SECONDS
        return due_at
