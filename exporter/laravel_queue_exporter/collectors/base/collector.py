"""What the runner asks of a collector."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.health import Health
from laravel_queue_exporter.collectors.base.read_log import POLL
from laravel_queue_exporter.collectors.base.run import Run
from laravel_queue_exporter.collectors.base.shared_state import SharedState
from laravel_queue_exporter.collectors.base.task import Priority
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.model.snapshot import Report, SourceKind, Unseen

E = TypeVar("E")
R_contra = TypeVar("R_contra", contravariant=True)

# Returns when to run again, on the run's clock. None means the usual time, which `Pacer` gives.
Step = Callable[[Run[R_contra]], float | None]


@dataclass(frozen=True, slots=True, kw_only=True)
class CollectorContext:
    """What every collector is given."""

    settings: Settings
    caps: LabelCaps
    saved: SavedState = field(default_factory=SavedState)
    shared: SharedState = field(default_factory=SharedState)
    watched: bool  # False for a single run, which has no history.


class Source(NamedTuple):
    """The labels of one `source_up` series."""

    application: str
    connection: str
    server: str
    kind: SourceKind


@dataclass(frozen=True, slots=True)
class Subscription(Generic[E, R_contra]):
    """A handler for the events of one class and key. It runs on the sender's thread, and must not read."""

    kind: type[E]
    key: str
    handler: Callable[[Run[R_contra], E], None]


class Collector(Protocol[R_contra]):
    """Turns the readings of one server or table into figures.

    It has no thread, lock, clock or connection of its own. The runner calls every method under one lock,
    and marks the collector down if one of them raises. A collector inherits the defaults that it needs.
    """

    name: str  # Starts its log lines.
    # Says what is not monitored, as an `Unseen.what`. Shown while it is down and has no `source_up`.
    unseen_when_down: str | None = None
    idle_intervals: float = 12  # How many intervals pass between its polls while it is idle.
    optional: bool = False  # Its table may not exist, which is then no outage.
    quiet: bool = False  # Its outages are not logged: its store is a guess, or another collector logs them.

    def poll(self, run: Run[R_contra], /) -> float | None:
        """Reads the figures. The collector is up once this has read and returned."""

    def report(self) -> Report:
        """The figures. It is called only while the collector is up."""

    def sources(self) -> Iterable[Source]:
        return ()

    def blind_spots(self) -> Iterable[Unseen]:
        """What is not monitored, whether the collector is up or down."""
        return ()

    def steps(self) -> Mapping[str, Step[R_contra]]:
        """Each step has a task of its own, so that none waits for another's reads."""
        return {POLL: self.poll}

    def priority(self, _step: str, /) -> Priority:
        return Priority.OTHER

    def subscriptions(self) -> Iterable[Subscription[Any, R_contra]]:
        return ()

    def start(self, _run: Run[R_contra], /) -> None:
        """Is called once, before any collector's first step. It must not read."""
        return

    def note_failure(self, _run: Run[R_contra], /) -> float:
        """Is called after a step has raised. Returns the least number of seconds before it is retried."""
        return 0

    def save(self, _health: Health, /) -> SavedState:
        """Its part of the state file."""
        return SavedState()
