"""Tells a stuck batch from one whose jobs are still to come."""

from typing import get_args

from laravel_queue_exporter.collectors.base.job_absence import NEVER, QueueEvidence, judge
from laravel_queue_exporter.model.batches import (
    BatchesReading,
    BatchesView,
    BatchState,
    BatchView,
    OpenBatch,
    SavedBatches,
    StoredState,
)
from laravel_queue_exporter.model.first_seen import FirstSeen

# Laravel never prunes a stuck batch by itself, so old ones are counted but alert nobody.
RECENT_SECONDS = 3 * 86_400
# In a single run, a newer batch may have been dispatched after the queues were counted.
_NEW_SECONDS = 30
_EXAMPLES = 10


class BatchTracker:
    """One application's batches. A batch is stuck when it has jobs left and no queue can hold them."""

    def __init__(self, application: str, saved: SavedBatches, *, watched: bool) -> None:
        self._application = application
        self._watched = watched
        self.saved = saved

    def observe(self, reading: BatchesReading, queues: QueueEvidence, now: float) -> BatchesView:
        """`queues` must be from before the reading."""
        before, saved = self.saved, SavedBatches()
        known_ids = {progress.partition(" ")[0] for progress in before.sightings}
        no_job_since, seconds = queues.none_queued_since(), queues.take_observed_seconds()
        views, recently_stuck = [], 0
        for batch in reading.running:
            progress, age = _progress(batch), batch.age_seconds
            if batch.id in known_ids and progress not in before.sightings:
                saved.moved_at[batch.id] = now
            elif batch.id in before.moved_at:
                saved.moved_at[batch.id] = before.moved_at[batch.id]
            too_new = not self._watched and age is not None and age < _NEW_SECONDS
            first_seen = before.sightings.get(progress, FirstSeen(now))
            observed = saved.observed[progress] = (
                before.observed[progress] + seconds if progress in before.observed else 0
            )
            saved.sightings[progress], stuck = judge(
                first_seen, observed, NEVER if too_new else no_job_since, now
            )
            active_at = max(saved.moved_at.get(batch.id, NEVER), NEVER if age is None else now - age)
            recently_stuck += stuck and now - active_at < RECENT_SECONDS
            unchanged = now - first_seen.since if self._watched else None
            views.append(BatchView(batch=batch, stuck=stuck, unchanged_seconds=unchanged))
        self.saved = saved
        counts: dict[BatchState, int] = {"stuck": sum(view.stuck for view in views)}
        counts |= {state: reading.counts.get(state, 0) for state in get_args(StoredState)}
        counts["running"] -= counts["stuck"]
        ages = [view.batch.age_seconds for view in views if not view.stuck]
        return BatchesView(
            application=self._application,
            counts=counts,
            recently_stuck=recently_stuck,
            oldest_running_seconds=max((age for age in ages if age is not None), default=None if ages else 0),
            examples=tuple(sorted(views, key=lambda view: not view.stuck)[:_EXAMPLES]),
        )


def _progress(batch: OpenBatch) -> str:
    return f"{batch.id} {batch.jobs_left}/{batch.total_jobs}"
