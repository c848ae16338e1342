"""The time by which alerts are held. It passes only while the daemon is watching."""

import math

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
        self._stale_until = -math.inf

    def advance(self, snapshot: Snapshot) -> None:
        at = snapshot.generated_at if snapshot.watched_seconds is None else snapshot.watched_seconds
        gap = 0 if self._last is None else at - self._last
        if gap > self._longest_gap:
            # One pause after another is an overloaded daemon, which must still come to alert.
            self.seconds += self._interval if at - gap <= self._stale_until else 0
            self._stale_until = at + self._longest_gap  # Until then, figures may be from before the pause.
        elif at > self._stale_until:
            self.seconds += gap
        self._last = at
