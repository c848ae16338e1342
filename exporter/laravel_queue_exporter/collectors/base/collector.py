"""What the monitor asks of each thing that it polls."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.health import SourceHealth
from laravel_queue_exporter.collectors.base.shared_state import SharedState
from laravel_queue_exporter.daemon.scheduler import Task
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.model.snapshot import Report


@dataclass(frozen=True, slots=True, kw_only=True)
class CollectorContext:
    """What all sources share."""

    settings: Settings
    caps: LabelCaps
    memory: SavedState
    board: SharedState = field(default_factory=SharedState)
    watched: bool  # False for a single look.
    changed: Callable[[], None]  # There are new figures.
    urgent: Callable[[], None]  # There is news that someone may be paged for.


class Source(Protocol):
    """Does one backend's I/O on its own tasks, and keeps what the analysis makes of it."""

    health: SourceHealth

    @property
    def tasks(self) -> list[Task]: ...

    def run_once(self) -> None:
        """Reads everything once, on the caller's thread."""

    def report(self) -> Report: ...

    def remember(self, memory: SavedState) -> None: ...

    def close(self) -> None: ...
