"""Spaces out a read so that it takes a small share of the database's time."""

from collections import deque

# Below this, a first slow read is as likely a cold start or a busy machine as a large table.
_WARM_UP_SECONDS = 1


class LoadBudget:
    """Works out the time between reads that keeps them to `share` of one core."""

    def __init__(self, share: float) -> None:
        self._share = share
        self._costs: deque[float] = deque(maxlen=3)

    def record(self, seconds: float) -> None:
        if not self._costs and seconds < _WARM_UP_SECONDS:
            seconds = 0
        self._costs.append(seconds)

    @property
    def spacing(self) -> float:
        # The fastest recent read is used, because waiting for a lock or for the network is not load.
        return min(self._costs, default=0) / self._share
