"""How to open one collector."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import IntEnum
from typing import Generic, Protocol, TypeVar

from laravel_queue_exporter.collectors.base.collector import Collector, CollectorContext
from laravel_queue_exporter.model.addresses import QueueAddress


class Reader(Protocol):
    """Does a collector's I/O. It connects to nothing until its first read."""

    def close(self) -> None: ...


R = TypeVar("R", bound=Reader)


class Stage(IntEnum):
    """The order in which collectors read in a single run."""

    BEFORE_QUEUES = 1  # These can name queues that are empty.
    QUEUES = 2
    AFTER_QUEUES = 3  # These need the queues' facts.


@dataclass(frozen=True, slots=True, kw_only=True)
class Placement:
    """Where a collector reads, and what sets its pace."""

    address: QueueAddress | None = None  # It shares this server's connections.
    applications: Collection[str] = ()  # Work on their queues ends its idle spell.
    interval: float | None = None  # If the user has given it one of its own, it polls at exactly that.


@dataclass(frozen=True, kw_only=True)
class Plan(Generic[R]):
    """Through a reload, a collector keeps running if a plan of its `name` still has an equal `basis`."""

    name: str
    stage: Stage
    basis: object  # The settings that the collector and its reader depend on.
    collector: Callable[[CollectorContext], Collector[R]]
    reader: Callable[[], R]
    placement: Placement = Placement()
