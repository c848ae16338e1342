"""What is known of the workers, which queue storage does not record."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

PauseCause = Literal["queue:pause", "horizon", "maintenance", "pause-tube"]
# A connection and a queue. None stands for any.
QueuePattern = tuple[str | None, str | None]


@dataclass(frozen=True, slots=True, kw_only=True)
class WorkerGroup:
    """Workers with the same flags. None means unknown."""

    connection: str
    queues: tuple[str, ...]  # In order of priority.
    timeout: int | None = None
    tries: int | None = None
    enforces_timeout: bool = True  # False with --once or without pcntl: no timeout stops a job.
    processes: int | None = None
    period: int = 0  # The most seconds between two starts by a schedule. 0: they are kept running.


@dataclass(frozen=True, slots=True)
class Pause:
    """Workers were told not to take jobs. None stands for every connection, or every queue."""

    cause: PauseCause
    connection: str | None = None
    queue: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Throughput:
    """Jobs completed on one queue over about the last minute, by the workers' own count."""

    queue: str
    per_second: float
    job_seconds: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class WorkerFacts:
    """What one collector, such as pauses or Horizon, knows of one application's workers."""

    groups: tuple[WorkerGroup, ...] = ()
    throughput: tuple[Throughput, ...] = ()
    pauses: tuple[Pause, ...] | None = None  # None means that this collector cannot see pauses.
    # `groups` go by the connection that a queue is reported under. For that and the queue, this has
    # the connections that its workers really use, which pauses go by.
    worker_connections: Mapping[tuple[str, str], frozenset[str]] = field(default_factory=dict)
    # The queues of a Horizon that is down, or has only just come back. None if this is not about Horizon.
    left_unserved: frozenset[QueuePattern] | None = None
