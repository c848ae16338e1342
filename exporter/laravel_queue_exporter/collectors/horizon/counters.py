"""Turns Horizon's meters, which start again at each snapshot, into counters and rates."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping

from laravel_queue_exporter.collectors.horizon.readings import Meter
from laravel_queue_exporter.model.horizon import Completions
from laravel_queue_exporter.model.workers import Throughput

_NOTHING = Completions()
_RATE_SECONDS = 60
_MIN_RATE_SECONDS = 5


class Counters:
    """Completions since the first reading, by label."""

    def __init__(self, label: Callable[[str], str] = str) -> None:
        self.totals: dict[str, Completions] = {}
        self._label = label
        self._labels: dict[bytes, str] = {}
        self._counted: dict[bytes, Completions] = {}  # Of each meter's open period.
        self._fallen: set[bytes] = set()

    def observe(self, meters: Mapping[bytes, Meter]) -> bool:
        """Returns whether any meter changed."""
        totals, moved = dict(self.totals), False
        for name, meter in meters.items():
            if name not in self._labels:
                self._labels[name] = self._label(meter.label)
            moved |= meter.current != self._counted.get(name)
            label = self._labels[name]
            totals[label] = _sum(totals.get(label, _NOTHING), self._gain(name, meter))
        self.totals = totals
        return moved

    def _gain(self, name: bytes, meter: Meter) -> Completions:
        counted = self._counted.get(name)
        if counted is None:
            self._counted[name] = meter.current
            return _NOTHING if meter.existed_at_start else _sum(meter.closed, meter.current)
        cleared = meter.closed.jobs < counted.jobs if meter.snapshots else name in self._fallen
        if not (meter.snapshots or cleared) and meter.current.jobs < counted.jobs:
            # A snapshot deletes the meter before it stores it. The next reading shows if it was cleared.
            self._fallen.add(name)
            return _NOTHING
        self._fallen.discard(name)
        self._counted[name] = meter.current
        return _less(_sum(meter.closed, meter.current), _NOTHING if cleared else counted)


class Rates:
    """Each queue's throughput over the last minute."""

    def __init__(self) -> None:
        self._history: deque[tuple[float, Mapping[str, Completions]]] = deque()

    def observe(self, totals: Mapping[str, Completions], now: float) -> None:
        self._history.append((now, totals))
        while len(self._history) > 1 and self._history[1][0] <= now - _RATE_SECONDS:
            self._history.popleft()

    def of(self, queues: Iterable[str]) -> tuple[Throughput, ...]:
        if not self._history:
            return ()
        (start, before), (end, after) = self._history[0], self._history[-1]
        gains = {name: _less(after.get(name, _NOTHING), before.get(name, _NOTHING)) for name in queues}
        return tuple(
            Throughput(
                queue=name,
                per_second=gain.jobs / (end - start),
                job_seconds=gain.seconds / gain.jobs if gain.jobs else None,
            )
            for name, gain in gains.items()
            if end - start >= _MIN_RATE_SECONDS
        )


def _sum(one: Completions, other: Completions) -> Completions:
    return Completions(jobs=one.jobs + other.jobs, seconds=one.seconds + other.seconds)


def _less(one: Completions, other: Completions) -> Completions:
    return Completions(jobs=one.jobs - other.jobs, seconds=max(one.seconds - other.seconds, 0))
