"""Horizon's views and saved state. None means unknown, and times are on its store's clock."""

from dataclasses import dataclass, field
from typing import Literal

from laravel_queue_exporter.model.workers import WorkerGroup

SupervisorState = Literal["running", "paused", "dead"]
MasterState = Literal["running", "paused", "no_supervisors", "dead"]
# Dead: its records expired. Stopped: it removed them, as on every deploy, or it never ran.
HorizonState = Literal["running", "paused", "no_supervisors", "dead", "stopped"]
Balance = Literal["auto", "simple", "off"]
ProofKind = Literal["double_run", "failed_but_finished"]


@dataclass(frozen=True, slots=True, kw_only=True)
class MasterView:
    """One `artisan horizon` process."""

    name: str
    state: MasterState
    environment: str | None
    heartbeat_age_seconds: float | None
    clock_skew_seconds: float | None  # Its clock minus the store's.


@dataclass(frozen=True, slots=True, kw_only=True)
class SupervisorView:
    """One supervisor of one master."""

    name: str  # As in config/horizon.php.
    master: str
    state: SupervisorState
    balance: Balance | None = None
    min_workers: int | None = None
    max_workers: int | None = None
    pools: tuple[WorkerGroup, ...] = ()

    @property
    def workers(self) -> int | None:
        return total([pool.processes for pool in self.pools]) if self.pools else None


@dataclass(frozen=True, slots=True, kw_only=True)
class Completions:
    """Jobs completed since the monitor started, and their total run time."""

    jobs: int = 0
    seconds: float = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class HorizonQueueView:
    """A queue that Horizon serves, has served, or could serve."""

    connection: str
    queue: str
    folded: bool
    workers: int | None
    max_workers: int | None
    completed: Completions
    unserved_jobs: int | None  # Jobs that wait on a queue that no supervisor lists.
    stranded_seconds: float | None  # How long it has been stalled, if Horizon's outage is the cause.


@dataclass(frozen=True, slots=True, kw_only=True)
class Proof:
    """A job that Horizon's records show to have gone wrong."""

    kind: ProofKind
    at: float
    uuid: str
    connection: str
    queue: str
    job_class: str


@dataclass(frozen=True, slots=True, kw_only=True)
class ProofCount:
    """Proofs of one kind, queue and class: since the start, and in the last hour."""

    kind: ProofKind
    connection: str
    queue: str
    job_class: str
    total: int
    recent: int


@dataclass(frozen=True, slots=True, kw_only=True)
class HorizonView:
    """One application's Horizon."""

    application: str
    prefix: str
    state: HorizonState
    down_seconds: float  # Since a master and a supervisor were last seen.
    masters: tuple[MasterView, ...] = ()
    supervisors: tuple[SupervisorView, ...] = ()
    queues: tuple[HorizonQueueView, ...] = ()
    job_classes: tuple[tuple[str, Completions], ...] = ()
    proof_counts: tuple[ProofCount, ...] = ()
    proofs: tuple[Proof, ...] = ()  # The latest of the last day, newest first.

    @property
    def up(self) -> bool:
        return self.state not in {"dead", "stopped"}


@dataclass(frozen=True, slots=True, kw_only=True)
class FailedSetCursor:
    """How far Horizon's set of failed jobs has been read. A stored format."""

    read_at: float  # When it was last read to its end.
    since: float = 0  # Earlier failures are not read again.
    seen: dict[str, float] = field(default_factory=dict)  # The time of each failure from then on, by uuid.


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedHorizon:
    """The state that is saved across restarts. This is a stored format: add fields with defaults."""

    application: str = ""
    configured_as: str = ""
    prefix: str = ""
    clock_offset: float = 0  # The steps of the store's clock. Add it to a time here to get the store's.
    alive_at: float | None = None  # When it last had a master.
    working_at: float | None = None  # When it last had a master and a supervisor.
    seen_at: float | None = None
    unreadable: bool = False  # Only the first release reads it.
    pools: tuple[WorkerGroup, ...] = ()
    proofs: tuple[Proof, ...] = ()
    failures: FailedSetCursor | None = None
    absent: bool = False  # It had no workers, or had only just started them.


def total(numbers: list[int | None]) -> int | None:
    """A sum with an unknown part is unknown."""
    return None if None in numbers else sum(filter(None, numbers))
