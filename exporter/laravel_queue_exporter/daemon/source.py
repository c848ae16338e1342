"""What the monitor asks of each thing that it polls."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from laravel_queue_exporter.analysis.tally import LabelCaps
from laravel_queue_exporter.daemon.noticeboard import Noticeboard
from laravel_queue_exporter.daemon.scheduler import Task
from laravel_queue_exporter.daemon.source_health import SourceHealth
from laravel_queue_exporter.model.memory import Memory
from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.model.snapshot import Report


@dataclass(frozen=True, slots=True, kw_only=True)
class Surroundings:
    """What all sources share."""

    settings: Settings
    caps: LabelCaps
    memory: Memory
    board: Noticeboard = field(default_factory=Noticeboard)
    watched: bool  # False for a single look.
    changed: Callable[[], None]  # There are new figures.
    urgent: Callable[[], None]  # There is news that someone may be paged for.


class Source(Protocol):
    """Does one backend's I/O on its own tasks, and keeps what the analysis makes of it."""

    health: SourceHealth

    @property
    def tasks(self) -> list[Task]: ...

    def look_once(self) -> None:
        """Reads everything once, on the caller's thread."""

    def report(self) -> Report: ...

    def remember(self, memory: Memory) -> None: ...

    def close(self) -> None: ...
