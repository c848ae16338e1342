"""Follows a store's clock from the times in its readings."""

import math

from laravel_queue_exporter.model.saved_state import SavedSkew

# More than any drift between two readings, and less than would matter to a lease.
_STEP_SECONDS = 1.0
_DRIFT = 0.001
# Clocks this close are taken to agree.
_AGREEING_SECONDS = 2.0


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


class Skew:
    """How far steps have taken a store's clock from the workers', which stamps the jobs.

    The workers are taken not to have stepped, unless a new lease or the monitor's own clock fits the store's.
    """

    def __init__(self, memory: SavedSkew) -> None:
        self.memory = memory

    @property
    def seconds_ahead(self) -> float:
        return self.memory.seconds_ahead

    def note_step(self, seconds: float, time_before: float) -> None:
        ahead = self.seconds_ahead + seconds
        reached = time_before - self.seconds_ahead
        self.memory = SavedSkew(ahead, reached) if abs(ahead) > _AGREEING_SECONDS else SavedSkew()

    def note_monitors_time(self, store_time: float, monitors_time: float) -> None:
        if abs(store_time - monitors_time) <= _AGREEING_SECONDS:
            self.note_agreement()

    def note_agreement(self) -> None:
        self.memory = SavedSkew()

    def for_due_jobs(self, now: float, *, confirmed: bool) -> float:
        """Until leases confirm the skew, a job is due only by both clocks, or if it was before the step."""
        if confirmed:
            return self.seconds_ahead
        return max(self.seconds_ahead, min(now - self.memory.reached, 0))
