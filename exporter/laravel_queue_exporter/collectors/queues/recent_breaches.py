"""The recent breaches of one queue: what its alerts rest on, and when their cause has gone."""

from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, cast

from laravel_queue_exporter.collectors.base.counters import LabelCap, WindowCounter
from laravel_queue_exporter.collectors.base.store_clock import Timeline
from laravel_queue_exporter.laravel.timeouts import LeaseLength, timeout_safety
from laravel_queue_exporter.model.names import OTHER
from laravel_queue_exporter.model.saved_state import SavedQueue
from laravel_queue_exporter.model.snapshot import Breach, BreachCount, CrashLoop, Safety

_RECENT_SECONDS = 3600
_KEPT = 50
_CRASH_LOOP_BREACHES = 3
_CRASH_LOOP_SECONDS = 600
# Unless `retry_after` is raised, an incident stays open for this long.
_SETTLE_SECONDS = 300


class Recorded(NamedTuple):
    """A breach, and whether it is the first recent one of its class and kind."""

    breach: Breach
    is_first: bool


class ClassTimeouts(NamedTuple):
    """The effective timeout of a class's latest payload, and when its shortest was first seen."""

    latest: float | None
    lowered_at: float


class RecentBreaches:
    """Times are on the store's timeline, until they go into a view."""

    def __init__(self, saved: SavedQueue, classes: LabelCap) -> None:
        self.latest = deque(saved.breaches, maxlen=_KEPT)  # Newest first.
        self.counts = WindowCounter(_RECENT_SECONDS, saved.recent_breaches)
        self._classes = classes

    def record(self, breach: Breach) -> Recorded:
        kind = (self._classes.label(breach.job_class), breach.timeout)
        is_first = not self.counts.recent(kind, breach.at)
        self.counts.add(kind, breach.at)
        self.latest.appendleft(breach)
        return Recorded(breach, is_first)

    def clear_fixed(
        self, lease: LeaseLength, timeouts_of: Callable[[str], ClassTimeouts | None], now: float
    ) -> None:
        """Breaches stop counting as recent once their class can no longer outlive the lease."""
        for (label, safety), _, recent in self.counts.counts(now):
            timeouts = timeouts_of(label) if recent and safety != "safe" else None
            if timeouts is None or timeout_safety(timeouts.latest, lease) != "safe":
                continue
            of_class = (each for each in self.latest if label in {each.job_class, OTHER})
            ours = [each for each in of_class if each.timeout == safety and each.at > now - _RECENT_SECONDS]
            if ours and all(_is_fixed(breach, lease, timeouts, now) for breach in ours):
                self.counts.clear_recent((label, safety))

    def looping_jobs(self) -> frozenset[str]:
        """Those that have lost their worker more than once."""
        return frozenset(uuid for uuid, count in self._crashes().items() if uuid and count > 1)

    def crash_loops(self, now: float, retry_after: int | None) -> tuple[CrashLoop, ...]:
        counts = self._crashes()
        latest = {breach.uuid: breach for breach in reversed(self.latest) if breach.timeout != "unsafe"}
        # The next lease takes this long to run out, and the job may queue before it.
        still_looping_since = now - max(2 * (retry_after or 0), _CRASH_LOOP_SECONDS)
        return tuple(
            CrashLoop(uuid=uuid, job_class=breach.job_class, breaches=counts[uuid])
            for uuid, breach in latest.items()
            if uuid
            and counts[uuid] >= _CRASH_LOOP_BREACHES
            and breach.at > still_looping_since
            and breach.next_step != "fail"
        )

    def count_views(self, now: float) -> tuple[BreachCount, ...]:
        return tuple(
            BreachCount(job_class=job_class, timeout=cast("Safety", safety), total=total, recent=recent)
            for (job_class, safety), total, recent in self.counts.counts(now)
        )

    def views(self, now: float, timeline: Timeline) -> tuple[Breach, ...]:
        recent = (breach for breach in self.latest if breach.at > now - _RECENT_SECONDS)
        return tuple(replace(breach, at=timeline.store_time(breach.at)) for breach in recent)

    def _crashes(self) -> Counter[str | None]:
        return Counter(breach.uuid for breach in self.latest if breach.timeout != "unsafe")


def _is_fixed(breach: Breach, lease: LeaseLength, timeouts: ClassTimeouts, now: float) -> bool:
    raised = breach.retry_after_seconds is not None and lease.least > breach.retry_after_seconds
    would_be_safe = timeout_safety(breach.timeout_seconds, lease) == "safe"
    if now < breach.at + _SETTLE_SECONDS:
        return raised and would_be_safe
    # A class that had shorter timeouts before the breach gives each job its own.
    return would_be_safe or timeouts.lowered_at > breach.at
