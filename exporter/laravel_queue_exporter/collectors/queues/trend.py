"""The last hour of a queue's backlog, minute by minute."""

_MINUTES = 60


class Trend:
    """Keeps each minute's peak. It is not saved across restarts, since Prometheus keeps the history."""

    def __init__(self) -> None:
        self.peaks: tuple[int | None, ...] = ()
        self._minute = 0

    def observe(self, backlog: int, now: float) -> None:
        minute = int(now // 60)
        passed = min(minute - self._minute, _MINUTES) if self.peaks else 1
        self._minute = minute
        if passed > 0:
            self.peaks = (*self.peaks, *[None] * (passed - 1), backlog)[-_MINUTES:]
        elif backlog > (self.peaks[-1] or 0):
            self.peaks = (*self.peaks[:-1], backlog)
