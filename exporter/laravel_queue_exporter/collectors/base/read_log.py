"""The timing of a collector's reads: which of them hang, and when its server was out of reach."""

import math
import threading
from collections import defaultdict, deque

# A read is taken to hang after this long, or after a few times what its step's reads last took.
_HANG_SECONDS = 5
_SLOW_FACTOR = 4
_STALL_SECONDS = 1.5
# A shorter silence is an outage only if a poll works after it. One step may be failing on its own.
_SURE_OUTAGE_SECONDS = 60

POLL = "poll"


class ReadLog:
    """Each step of a collector has at most one read in progress, so reads are keyed by the step's name."""

    def __init__(self) -> None:
        self.resumed_at = -math.inf  # When the server last answered after it had failed or stalled.
        # The latest span in which reads failed or hung, and none was answered.
        # It begins at minus infinity if no read had worked before it.
        self.outage: tuple[float, float] | None = None
        self._lock = threading.Lock()
        self._in_progress: dict[str, float] = {}
        self._recent_seconds: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=3))
        self._failing: set[str] = set()
        self._failed_at = self._answered_at = -math.inf
        self._silence: tuple[float, float] | None = None

    def note_request(self, step: str, now: float) -> None:
        with self._lock:
            self._in_progress[step] = now

    def note_answer(self, step: str, now: float) -> None:
        with self._lock:
            took = now - self._in_progress.pop(step)
            # The quickest of the last few reads is the usual one, since the last may have stalled too.
            usual = min(self._recent_seconds[step], default=took)
            if self._failing or took > max(_STALL_SECONDS, _SLOW_FACTOR * usual):
                self.resumed_at = now
            if took > self._hang_seconds(step) or (self._failing and self._failed_at > self._answered_at):
                self._silence = (self._silence[0] if self._silence else self._answered_at, now)
            self._answered_at = now
            if self._silence and (step == POLL or self._silence[1] - self._silence[0] > _SURE_OUTAGE_SECONDS):
                self.outage, self._silence = self._silence, None
            self._failing.discard(step)

    def note_failure(self, step: str, now: float) -> None:
        with self._lock:
            requested_at = self._in_progress.pop(step)
            if self._silence and requested_at > self._silence[1]:
                self._silence = None
            self._failing.add(step)
            self._failed_at = now

    def note_step_ended(self, step: str, read_seconds: float | None) -> None:
        """`read_seconds` is None if the step had nothing to read."""
        with self._lock:
            self._failing.discard(step)
            if read_seconds is not None:
                self._recent_seconds[step].append(read_seconds)

    def seconds_hanging(self, now: float) -> float | None:
        with self._lock:
            waits = [
                now - at for step, at in self._in_progress.items() if now - at > self._hang_seconds(step)
            ]
        return max(waits, default=None)

    @property
    def poll_seconds(self) -> float | None:
        return self._last_seconds(POLL)

    def _last_seconds(self, step: str) -> float | None:
        return recent[-1] if (recent := self._recent_seconds.get(step)) else None

    def _hang_seconds(self, step: str) -> float:
        return max(_HANG_SECONDS, _SLOW_FACTOR * (self._last_seconds(step) or 0))
