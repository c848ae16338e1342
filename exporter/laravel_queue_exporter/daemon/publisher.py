"""Decides when to publish, and holds the latest publication."""

import time
from collections.abc import Callable

from laravel_queue_exporter.daemon.scheduler import daemon_task
from laravel_queue_exporter.model.publication import Publication

# New collectors are waited for this long, so that a restart or a reload shows no false outage.
_START_SECONDS = 3
# Publishing takes at most about this share of a core, or the larger one while there is urgent news.
_PUBLISH_SHARE, _URGENT_SHARE = 0.005, 0.25
# With hundreds of applications, even one publication an interval is too much. It then waits up to a scrape.
_ROUTINE_SHARE, _MAX_ROUTINE_SECONDS = 0.02, 15
# Collectors that are polled together are published together.
GATHER_SECONDS = 0.05
_STALE_SECONDS = 30


class Publisher:
    """While this `can_wait`, `compose` may return None to wait for collectors."""

    def __init__(self, compose: Callable[[], Publication | None], interval: float) -> None:
        self.interval = interval
        self.task = daemon_task("publish", self._publish)
        self._compose = compose
        self._publication: Publication | None = None
        self._published_at = time.monotonic()
        self._wait_until = self._published_at + _START_SECONDS
        self._cost = 0.0

    def current(self) -> Publication | None:
        stale = time.monotonic() - self._published_at > self.interval + _STALE_SECONDS
        return None if stale else self._publication

    def soon(self, *, urgent: bool = False) -> None:
        earliest = self._published_at + self._cost / (_URGENT_SHARE if urgent else _PUBLISH_SHARE)
        self.task.wake(max(earliest - time.monotonic(), GATHER_SECONDS))

    @property
    def can_wait(self) -> bool:
        """Whether collectors that have not answered are still worth waiting for."""
        return time.monotonic() < self._wait_until

    def expect_new_collectors(self, interval: float) -> None:
        self.interval = interval
        # Reloads in quick succession must not put publishing off for ever.
        latest = self._published_at + self.interval + 2 * _START_SECONDS
        self._wait_until = min(time.monotonic() + _START_SECONDS, latest)

    def _publish(self) -> float:
        cpu_before = time.thread_time()
        if (publication := self._compose()) is None:
            return self._wait_until - time.monotonic()
        self._publication = publication
        self._published_at, self._cost = time.monotonic(), time.thread_time() - cpu_before
        # Just after the next polls are due, which would otherwise be published twice.
        return max(self.interval + 2 * GATHER_SECONDS, min(self._cost / _ROUTINE_SHARE, _MAX_ROUTINE_SECONDS))
