"""A store's own clock: following it from the monitor's, and taking its steps out."""

import math

# More than any drift between two readings, and less than would matter to a lease.
_STEP_SECONDS = 1.0
_DRIFT = 0.001


class StoreClock:
    """Estimates the store's time from the monitor's, and notices when it steps."""

    def __init__(self) -> None:
        self.known = False
        # The bounds on the store's time minus the monitor's.
        self._least, self._most = -math.inf, math.inf
        self._read_at = 0.0

    def at(self, monitor_time: float) -> float:
        """The store's time when a request that is sent at `monitor_time` reaches it."""
        return monitor_time + self._most if self.known else monitor_time

    def monitor_time(self, store_time: float) -> float:
        """When to send a request so that it reaches the store at `store_time`."""
        return store_time - self._most if self.known else store_time

    def observe(self, store_time: float, requested_at: float, answered_at: float) -> float:
        """Records the store's time from one read. Returns by how much its clock has stepped."""
        least, most = store_time - answered_at, store_time - requested_at
        drift = _DRIFT * abs(answered_at - self._read_at)
        known_least, known_most = self._least - drift, self._most + drift
        stepped = least > known_most + _STEP_SECONDS or most < known_least - _STEP_SECONDS
        step = least - self._least if stepped else 0
        if least <= known_most and most >= known_least:
            least, most = max(least, known_least), min(most, known_most)
        self._least, self._most, self._read_at, self.known = least, most, answered_at, True
        return step


def step_during_stop(gained: float, stopped_for: float, error: float) -> float:
    """The step of a store's clock that has `gained` on the monitor's, give or take `error`, in a stop.

    Either clock may have stepped. The one that makes the stop shorter is believed, unless it ran backwards.
    """
    if abs(gained) <= 2 * _STEP_SECONDS + error:
        return 0
    return min(gained, stopped_for) if gained > 0 or stopped_for < 0 else 0


class Timeline:
    """The store's time with its steps taken out, so that the difference of two times is a true duration.

    A collector converts each reading as it comes in, and keeps and saves only times on this timeline.
    A step of the store's clock then changes `offset`, and nothing else.
    """

    def __init__(self, offset: float = 0) -> None:
        self.offset = offset
        self.stepped_at = -math.inf

    def at(self, store_time: float) -> float:
        return store_time - self.offset

    def store_time(self, at: float) -> float:
        return at + self.offset

    def note_step(self, seconds: float, store_time: float) -> None:
        """`store_time` is the first that was read after the step."""
        self.offset += seconds
        self.stepped_at = self.at(store_time)
