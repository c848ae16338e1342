"""Follows a store's clock from the times in its readings."""

import math

# More than any drift between two readings, and less than would matter to a lease.
_STEP_SECONDS = 1.0
_DRIFT = 0.001


class StoreClock:
    """The store's time against a steady local clock."""

    def __init__(self) -> None:
        self.known = False
        self._least, self._most = -math.inf, math.inf
        self._read_at = 0.0

    def at(self, local: float) -> float:
        """The store's time when a request that is sent now reaches it."""
        return local + self._most if self.known else local

    def observe(self, store_time: float, asked_at: float, answered_at: float) -> float:
        """Takes in a time read between two local ones. Returns by how much the store's clock has stepped."""
        least, most = store_time - answered_at, store_time - asked_at
        drift = _DRIFT * abs(answered_at - self._read_at)
        known_least, known_most = self._least - drift, self._most + drift
        stepped = least > known_most + _STEP_SECONDS or most < known_least - _STEP_SECONDS
        step = least - self._least if stepped else 0
        if least <= known_most and most >= known_least:
            least, most = max(least, known_least), min(most, known_most)
        self._least, self._most, self._read_at, self.known = least, most, answered_at, True
        return step
