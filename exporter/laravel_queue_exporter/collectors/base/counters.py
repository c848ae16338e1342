"""Counting with bounded memory."""

from collections import Counter, deque
from collections.abc import Callable, Iterator

from laravel_queue_exporter.model.names import OTHER
from laravel_queue_exporter.model.saved_state import Recent
from laravel_queue_exporter.model.settings import Limits
from laravel_queue_exporter.model.snapshot import Overflow

_BUCKETS = 120


class WindowCounter:
    """Events by kind: all since the start, and those within a window."""

    def __init__(self, window: float, recent: Recent | None = None) -> None:
        self._window = window
        self._totals: Counter[tuple[str, ...]] = Counter()
        self._recent = {kind: deque(buckets) for kind, buckets in recent or ()}

    def __bool__(self) -> bool:
        """Whether there is any kind to report."""
        return bool(self._recent)

    def add(self, kind: tuple[str, ...], now: float, count: int = 1) -> None:
        self._totals[kind] += count
        buckets = self._recent.setdefault(kind, deque())
        width = self._window / _BUCKETS
        if buckets and buckets[-1][0] // width == now // width:
            count += buckets.pop()[1]
        buckets.append((now, count))

    def recent(self, kind: tuple[str, ...], now: float) -> int:
        buckets = self._recent.get(kind, deque())
        while buckets and buckets[0][0] <= now - self._window:
            buckets.popleft()
        return sum(count for _, count in buckets)

    def counts(self, now: float) -> Iterator[tuple[tuple[str, ...], int, int]]:
        """Each kind with its total and its recent count."""
        for kind in sorted(self._recent):
            yield kind, self._totals[kind], self.recent(kind, now)

    def clear_recent(self, kind: tuple[str, ...]) -> None:
        self._recent[kind].clear()

    def forget(self, unwanted: Callable[[tuple[str, ...]], bool], now: float) -> None:
        """A kind with recent events stays."""
        for kind in [kind for kind in self._recent if unwanted(kind) and not self.recent(kind, now)]:
            del self._recent[kind], self._totals[kind]

    def save(self) -> Recent:
        return [(kind, list(buckets)) for kind, buckets in self._recent.items() if buckets]


class LabelCap:
    """Lets the first `limit` names through, so that a series never changes its label."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._admitted: set[object] = set()
        self.overflows = 0

    def __contains__(self, name: object) -> bool:
        return name in self._admitted

    def admits(self, name: object) -> bool:
        if name not in self._admitted and len(self._admitted) >= self._limit:
            self.overflows += 1
            return False
        self._admitted.add(name)
        return True

    def release(self, name: object) -> None:
        self._admitted.discard(name)

    def label(self, name: str) -> str:
        return name if name != OTHER and self.admits(name) else OTHER


class LabelCaps:
    """The caps of every application, shared by its collectors."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._caps: dict[tuple[str, str], LabelCap] = {}

    def queues(self, application: str) -> LabelCap:
        return self._caps.setdefault((application, "queue"), LabelCap(self._limits.queues))

    def job_classes(self, application: str) -> LabelCap:
        return self._caps.setdefault((application, "job_class"), LabelCap(self._limits.job_classes))

    def forget(self, application: str) -> None:
        for label in ("queue", "job_class"):
            self._caps.pop((application, label), None)

    def overflows(self) -> tuple[Overflow, ...]:
        return tuple(
            Overflow(application=application, label=label, times=cap.overflows)
            for (application, label), cap in sorted(self._caps.copy().items())
            if cap.overflows
        )
