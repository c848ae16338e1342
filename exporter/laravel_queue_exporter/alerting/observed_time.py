"""The time by which alerts are held. It passes only while the daemon is watching."""

from laravel_queue_exporter.model.snapshot import Snapshot

# With hundreds of applications, snapshots come this far apart whatever the interval.
_SLOWEST_PACE_SECONDS = 15
_SLACK_SECONDS = 5


class ObservedTime:
    """Adds up the times between snapshots, by the daemon's uptime, which no step of the clock changes."""

    def __init__(self, interval: float) -> None:
        self.seconds = 0.0
        self._interval = interval
        self._longest_gap = max(interval, _SLOWEST_PACE_SECONDS) + _SLACK_SECONDS
        self._last: float | None = None

    def advance(self, snapshot: Snapshot) -> None:
        at = snapshot.generated_at if snapshot.watched_seconds is None else snapshot.watched_seconds
        gap = 0 if self._last is None else at - self._last
        # After a pause only the last poll is known. It counts, or an overloaded daemon would never alert.
        self.seconds += gap if gap <= self._longest_gap else self._interval
        self._last = at
