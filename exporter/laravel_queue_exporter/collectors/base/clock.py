"""The monitor's own time. Collectors are given it, so that a test can step it."""

from typing import Protocol


class SystemTime(Protocol):
    """What the `time` module provides."""

    def monotonic(self) -> float: ...

    def time(self) -> float: ...


class Clock:
    """Unix time with the steps of the wall clock taken out.

    The last run's `offset` and its last time, `not_before`, carry it over a restart.
    """

    def __init__(self, system: SystemTime, offset: float = 0, not_before: float = 0) -> None:
        self._system = system
        self._booted_at = max(system.time() - offset, not_before) - system.monotonic()

    def now(self) -> float:
        """Use this for every duration."""
        return self._booted_at + self._system.monotonic()

    def wall_time(self) -> float:
        """Use this only for a time that is shown, or compared with another machine's."""
        return self._system.time()

    def seconds_since_boot(self) -> float:
        return self._system.monotonic()

    @property
    def offset(self) -> float:
        """By how many whole seconds the wall clock has stepped."""
        return round(self.wall_time() - self.now())
