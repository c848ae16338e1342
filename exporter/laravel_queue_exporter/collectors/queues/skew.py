"""The difference that steps of a store's clock leave between it and the workers' clock."""

from laravel_queue_exporter.collectors.base.store_clock import Timeline
from laravel_queue_exporter.model.saved_state import SavedSkew

# Clocks this close are taken to agree.
_AGREEING_SECONDS = 2.0
# Where nothing can show that the clocks agree again, they are taken to after this long.
_RECENT_SECONDS = 3600


class Skew:
    """Workers stamp jobs by their own clock, which is taken not to have stepped with the store's.

    The skew ends when a new lease, or the monitor's own clock, fits the store's clock.
    """

    def __init__(self, timeline: Timeline, saved: SavedSkew) -> None:
        self.saved = saved
        self.timeline = timeline

    @property
    def seconds_ahead(self) -> float:
        """The store's time minus the workers'."""
        return self.saved.seconds_ahead

    def at(self, workers_time: float) -> float:
        """A time that a worker wrote, on the store's timeline."""
        return self.timeline.at(workers_time + self.seconds_ahead)

    def earliest(self, workers_time: float) -> float:
        """Like `at`, but allows for the size of a step being known only roughly."""
        return self.at(workers_time) - (_AGREEING_SECONDS if self.seconds_ahead else 0)

    def is_recent(self, now: float) -> bool:
        return bool(self.seconds_ahead) and now < self.at(self.saved.reached) + _RECENT_SECONDS

    def note_step(self, seconds: float, store_time_before: float) -> None:
        ahead = self.seconds_ahead + seconds
        reached = store_time_before - self.seconds_ahead
        self.saved = SavedSkew(ahead, reached) if abs(ahead) > _AGREEING_SECONDS else SavedSkew()

    def note_monitors_time(self, store_time: float, monitors_time: float) -> None:
        if abs(store_time - monitors_time) <= _AGREEING_SECONDS:
            self.note_agreement()

    def note_agreement(self) -> None:
        self.saved = SavedSkew()

    def for_due_jobs(self, store_time: float, *, confirmed: bool) -> float:
        """Until leases confirm the skew, a job is due only by both clocks, or if it was before the step."""
        if confirmed:
            return self.seconds_ahead
        return max(self.seconds_ahead, min(store_time - self.saved.reached, 0))
