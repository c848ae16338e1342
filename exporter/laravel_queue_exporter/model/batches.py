"""Job batches: the readings, the views and the saved state."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from laravel_queue_exporter.model.first_seen import FirstSeen

# The state that a row alone shows. Only the queues can tell a stuck batch from a running one.
StoredState = Literal["running", "done_with_failures", "cancelled", "finished", "empty"]
BatchState = Literal["stuck"] | StoredState

MAX_OPEN_BATCHES = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class OpenBatch:
    """A batch with jobs still to run. Its name can hold customer data, and is never read."""

    id: str
    total_jobs: int
    jobs_left: int  # Jobs that are neither done nor failed.
    age_seconds: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class BatchesReading:
    """A `job_batches` table."""

    counts: Mapping[StoredState, int]
    running: tuple[OpenBatch, ...]  # The newest, if there are too many.


@dataclass(frozen=True, slots=True, kw_only=True)
class BatchView:
    """A batch that is running or stuck."""

    batch: OpenBatch
    stuck: bool
    unchanged_seconds: float | None  # A lower bound. None in a single run.


@dataclass(frozen=True, slots=True, kw_only=True)
class BatchesView:
    """One application's part of the snapshot."""

    application: str
    counts: dict[BatchState, int]
    recently_stuck: int
    oldest_running_seconds: float | None
    examples: tuple[BatchView, ...]  # Stuck ones first, then the newest.


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedBatches:
    """The state that is saved across restarts. This is a stored format: add fields with defaults."""

    sightings: dict[str, FirstSeen] = field(default_factory=dict)  # By a batch's id and its job counts.
    observed: dict[str, float] = field(
        default_factory=dict
    )  # For how many seconds each sighting was watched.
    moved_at: dict[str, float] = field(default_factory=dict)  # By id: when it was last seen to progress.
