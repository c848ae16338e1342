"""The last hour of a queue's backlog, minute by minute."""

_MINUTES = 60


class Trend:
    """Keeps each minute's peak. It is not saved across restarts, since Prometheus keeps the history."""

    def __init__(self) -> None:
        self._peaks: list[int | None] = []
        self._minute = 0

    def observe(self, backlog: int, now: float) -> None:
        minute = int(now // 60)
        passed = min(minute - self._minute, _MINUTES) if self._peaks else 1
        self._peaks = [*self._peaks, *[None] * passed][-_MINUTES:]
        self._peaks[-1], self._minute = max(self._peaks[-1] or 0, backlog), minute

    @property
    def peaks(self) -> tuple[int | None, ...]:
        return tuple(self._peaks)
