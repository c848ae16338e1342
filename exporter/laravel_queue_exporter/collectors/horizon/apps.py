"""The applications that a Horizon may belong to, and what their names say of its prefix."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from laravel_queue_exporter.collectors.base.facts import StoreFacts
from laravel_queue_exporter.collectors.base.ownership import Owner
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.hash_tags import forms_of
from laravel_queue_exporter.model.names import application_of_prefix, slug
from laravel_queue_exporter.model.readings import QueueKey
from laravel_queue_exporter.model.snapshot import QueueView

MAX_FOLLOWED_JOBS = 500
_DEFAULT_PREFIX = re.compile(r"\{?(?P<name>.*?)[-_]?horizon[:}]*")


class QueuePlace(NamedTuple):
    """Where a queue's keys are. It need not be the database that holds Horizon's."""

    address: RedisAddress
    queue: QueueKey


class Suspect(NamedTuple):
    """A job that breached its lease, or is reserved past its first attempt."""

    place: QueuePlace
    breached: bool


@dataclass(frozen=True, slots=True)
class HorizonApp:
    """An application as it is reported, with its queues on Redis."""

    name: str
    configured_as: str
    owners: tuple[Owner, ...] = ()
    queues: tuple[QueueView, ...] = ()
    readable: bool = True
    foreign_connections: frozenset[str] = frozenset()  # Not on Redis, though Horizon may serve them too.

    def with_connection(self, owner: Owner, store: StoreFacts) -> "HorizonApp":
        queues = store.queues_by_connection.get((owner.application, owner.connection.name), ())
        return replace(
            self,
            owners=(*self.owners, owner),
            queues=(*self.queues, *queues),
            readable=self.readable and store.queues is not None,
        )

    @property
    def prefix_names(self) -> list[str]:
        return [application_of_prefix(owner.prefix) for owner in self.owners]

    def places(self) -> Iterator[tuple[QueueView, QueuePlace]]:
        owners = {owner.connection.name: owner for owner in self.owners}
        for queue in self.queues:
            owner = owners[queue.connection]
            if isinstance(owner.connection.address, RedisAddress):
                yield queue, QueuePlace(owner.connection.address, QueueKey(owner.prefix, queue.queue))

    def suspects(self) -> dict[str, Suspect]:
        found = {}
        for queue, place in self.places():
            breached = [breach.uuid for breach in queue.breaches]
            again = [lease.uuid for lease in queue.leases if (lease.attempt or 0) > 1]
            for uuid in filter(None, (*breached, *again) if queue.reserved else ()):
                found[uuid] = Suspect(place, uuid in breached)
        return dict(islice(found.items(), MAX_FOLLOWED_JOBS))


def default_prefixes(name: str) -> list[str]:
    """Horizon's default for an app of this name, and that default on a cluster."""
    return list(forms_of(f"{slug(name)}_horizon:"))


def is_named_after(prefix: str, name: str) -> bool:
    match = _DEFAULT_PREFIX.fullmatch(prefix)
    return match is not None and slug(match["name"]) == slug(name)


def application_of_horizon(prefix: str) -> str:
    """Names a Horizon that is found before any of its app's queues."""
    match = _DEFAULT_PREFIX.fullmatch(prefix)
    return application_of_prefix(match["name"] if match and match["name"] else prefix)
