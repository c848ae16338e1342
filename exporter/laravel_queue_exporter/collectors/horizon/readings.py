"""What is read from Horizon's keys. None means that a field is missing or invalid."""

from dataclasses import dataclass
from typing import NamedTuple

from laravel_queue_exporter.model.horizon import Completions, FailedSetCursor, MasterView, SupervisorView
from laravel_queue_exporter.model.readings import Failure


@dataclass(frozen=True, slots=True, kw_only=True)
class Processes:
    """The masters and supervisors at one moment."""

    at: float
    masters: tuple[MasterView, ...]
    supervisors: tuple[SupervisorView, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Meter:
    """Horizon's count for one queue or job name, which each `horizon:snapshot` saves and resets."""

    label: str  # The queue, or the class that a job name may be shown as.
    current: Completions
    closed: Completions  # What the snapshots since the last reading have saved.
    snapshots: int
    existed_at_start: bool  # The meter existed before the exporter began to read.


@dataclass(frozen=True, slots=True, kw_only=True)
class JobRecord:
    """The small fields of a job's hash. Its times are on the workers' clocks, and are never cleared."""

    status: str | None
    reserved_at: float | None
    completed_at: float | None
    failed_at: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class JobDetails:
    """What the large fields of a job's hash say."""

    connection: str
    queue: str
    job_class: str
    attempt: int | None
    failed_for_attempts: bool
    still_reserved: bool  # This is checked just after the hash is read.
    record: JobRecord


class NewFailures(NamedTuple):
    """Horizon's set of failed jobs since the last reading."""

    stored: int
    cursor: FailedSetCursor
    uuids: tuple[str, ...] = ()
    failures: tuple[Failure, ...] = ()
