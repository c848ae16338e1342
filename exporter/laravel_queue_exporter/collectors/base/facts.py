"""What one collector learns and another needs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from laravel_queue_exporter.collectors.base.ownership import Owner
from laravel_queue_exporter.model.addresses import QueueAddress
from laravel_queue_exporter.model.readings import QueueCount, QueueKey
from laravel_queue_exporter.model.snapshot import QueueView
from laravel_queue_exporter.model.workers import WorkerFacts

ANYONE = ""


@dataclass(frozen=True)
class StoreFacts:
    """A fact: one store's connections, and its queues as of the last count."""

    owners: tuple[Owner, ...]
    queues: tuple[QueueView, ...] | None = None  # None while the store cannot be read.
    pending: bool = False  # Its first read has not ended yet.

    @property
    def applications(self) -> set[str]:
        """It includes `ANYONE` if the store has no owner yet, or has one that the settings do not name."""
        names = {name for owner in self.owners for name in (owner.application, owner.configured_as)}
        return names or {ANYONE}

    @cached_property
    def queues_by_connection(self) -> Mapping[tuple[str, str], Sequence[QueueView]]:
        """By the names of the application and the connection. One store can hold hundreds of them."""
        found: dict[tuple[str, str], list[QueueView]] = {}
        for queue in self.queues or ():
            found.setdefault((queue.application, queue.connection), []).append(queue)
        return found


@dataclass(frozen=True, slots=True)
class WorkersByApplication:
    """A fact: what one collector knows of workers. It is kept in an outage, which ends no pause."""

    facts: Mapping[str, WorkerFacts]

    @property
    def applications(self) -> Collection[str]:
        return self.facts.keys()


@dataclass(frozen=True, slots=True)
class QueuesBusy:
    """An event, by configured application: a count has found work. It ends the application's idle spell."""


@dataclass(frozen=True, slots=True)
class QueueStalling:
    """An event, by configured application: ready jobs are not being taken. A pause may be the reason."""


@dataclass(frozen=True, slots=True)
class ServerUnreachable:
    """An event, by server key. Idle collectors poll at once, so that none shows a dead server as up."""


@dataclass(frozen=True, slots=True)
class ScannedKeys:
    """An event, by store identity: the keys of locks, pauses and Horizon that the scan for queues found."""

    keys: frozenset[str]
    scan_ended: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class QueueSizes:
    """An event, by server identity: one count of a store. Times are on the monitor's clock."""

    store: str
    address: QueueAddress
    started: float
    ended: float
    counts: Mapping[QueueKey, QueueCount]


@dataclass(frozen=True, slots=True)
class QueuesWithFailures:
    """An event, by application: connection and queue names in `failed_jobs`. The queues may be empty."""

    application: str
    names: frozenset[tuple[str, str]]


@dataclass(frozen=True, slots=True)
class AllRead:
    """An event, by the empty key: in a single run, every collector has read. No later count will come."""


def all_answered(stores: Sequence[StoreFacts]) -> bool:
    """Until every store of queues has answered or failed, it is not known whose prefix is whose."""
    return bool(stores) and not any(store.pending for store in stores)
