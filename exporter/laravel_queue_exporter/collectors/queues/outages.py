"""When a store could not be read. Its workers are assumed to have lost it too."""

from collections import deque

_MAX_OUTAGES = 64


class Outages:
    """The latest outages of one store, on its timeline."""

    def __init__(self) -> None:
        self._spans: deque[tuple[float, float]] = deque(maxlen=_MAX_OUTAGES)

    def note(self, began: float, ended: float) -> None:
        while self._spans and began <= self._spans[-1][1]:
            earlier = self._spans.pop()
            began, ended = min(began, earlier[0]), max(ended, earlier[1])
        self._spans.append((began, ended))

    def seconds_down(self, start: float, end: float) -> float:
        if not self._spans or self._spans[-1][1] <= start:
            return 0
        return sum(max(min(ended, end) - max(began, start), 0) for began, ended in self._spans)
