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
# A class can give each job its own timeout, so one safe payload does not yet show that the class is safe.
_LOWERED_TIMEOUT_SECONDS = 300


class Recorded(NamedTuple):
    """A breach, and whether it is the first recent one of its class and kind."""

    breach: Breach
    is_first: bool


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

    def clear_fixed(self, lease: LeaseLength, timeout_now: Callable[[str], float | None], now: float) -> None:
        """Breaches stop counting as recent once their class can no longer outlive the lease."""
        for (label, safety), _, recent in self.counts.counts(now):
            if not recent or safety == "safe" or timeout_safety(timeout_now(label), lease) != "safe":
                continue
            young = (each for each in self.latest if each.at > now - _LOWERED_TIMEOUT_SECONDS)
            ours = (each for each in young if label in {each.job_class, OTHER} and each.timeout == safety)
            if all(_is_fixed_by(lease, breach) for breach in ours):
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


def _is_fixed_by(lease: LeaseLength, breach: Breach) -> bool:
    """Whether the lease has been raised above that job's timeout."""
    raised = breach.retry_after_seconds is not None and lease.least > breach.retry_after_seconds
    return raised and timeout_safety(breach.timeout_seconds, lease) == "safe"
