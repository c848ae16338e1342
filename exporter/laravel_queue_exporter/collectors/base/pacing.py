"""How often a collector polls: less often while its applications are idle, and on a crowded server."""

import math
import zlib

# An application is idle once nothing has happened for this long.
QUIET_SECONDS = 60
# Polls are spaced out once a server has more collectors than this. An application has up to five.
_COLLECTORS_AT_FULL_PACE = 100
# Neither of these shortens a longer interval.
MAX_BUSY_SECONDS, MAX_IDLE_SECONDS = 60, 300
_WAKE_ALL_SECONDS = 30
# A saved verdict needs a few polls to be confirmed, so an interval of a collector's own applies after this.
_START_SECONDS = 30


class Server:
    """What the collectors of one server share. `key` is None where they share no connections."""

    def __init__(self, key: str | None = None) -> None:
        self.key = key
        self.slowdown = 1
        self._unreachable_at = -math.inf

    def note_collectors(self, count: int) -> None:
        self.slowdown = math.ceil(count / _COLLECTORS_AT_FULL_PACE) if self.key else 1

    def note_unreachable(self, now: float) -> bool:
        """Returns whether this is news, which it is only to the first of the many collectors that fail."""
        news = now > self._unreachable_at + _WAKE_ALL_SECONDS
        if news:
            self._unreachable_at = now
        return news


class Pacer:
    """One collector's pace. `database` sets the moment within an idle period at which it polls."""

    def __init__(
        self, interval: float, server: Server, database: str, now: float, own_interval: float | None = None
    ) -> None:
        self.interval = interval
        self.server = server
        self._own_interval, self._started = own_interval, now
        # On a crowded server, starting hundreds of collectors at full pace would be the largest load of all.
        self._active_at = now if server.slowdown == 1 else -math.inf
        self._phase = zlib.crc32(database.encode()) / 1000

    def note_activity(self, now: float) -> bool:
        """Returns whether it ends an idle spell."""
        was_idle, self._active_at = self.is_idle(now), now
        return was_idle

    def is_idle(self, now: float) -> bool:
        return now >= self._active_at + QUIET_SECONDS

    def period(self, intervals: float = 1, *, limit: float = MAX_BUSY_SECONDS) -> float:
        """So many intervals, or more on a crowded server, but no more than `limit` or one interval."""
        return max(min(intervals * self.server.slowdown * self.interval, limit), self.interval)

    def next_poll(self, started: float, idle_intervals: float, idle_limit: float = MAX_IDLE_SECONDS) -> float:
        if self._own_interval and started >= self._started + _START_SECONDS:
            return started + self._own_interval
        if self.is_idle(started):
            period = self.period(idle_intervals, limit=idle_limit)
            return self.next_idle_poll(started + period / 2, period)
        return started + self.period()

    def next_idle_poll(self, started: float, period: float) -> float:
        """One database's collectors poll together and share a connection. Other databases are spread out."""
        # A timer can fire a moment early, which must not count as the moment before.
        return ((started + min(0.1, period / 4) - self._phase) // period + 1) * period + self._phase
