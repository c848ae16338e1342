"""The applications that a Horizon may belong to, and what their names say of its prefix."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from laravel_queue_exporter.collectors.base.ownership import Owner
from laravel_queue_exporter.collectors.horizon.double_runs import MAX_FOLLOWED, Suspect
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.names import application_of_prefix
from laravel_queue_exporter.model.readings import QueueKey
from laravel_queue_exporter.model.snapshot import QueueView

_STOCK = re.compile(r"\{?(?P<name>.*?)[-_]?horizon[:}]*")


@dataclass(slots=True)
class HorizonApp:
    """An application as it is reported, with its queues on Redis: Horizon serves no others."""

    name: str
    configured_as: str
    owners: list[Owner] = field(default_factory=list)
    queues: list[QueueView] = field(default_factory=list)
    readable: bool = True

    @property
    def prefix_names(self) -> list[str]:
        return [application_of_prefix(owner.prefix) for owner in self.owners]

    def places(self) -> Iterator[tuple[QueueView, RedisAddress, QueueKey]]:
        owners = {owner.connection.name: owner for owner in self.owners}
        for queue in self.queues:
            owner = owners[queue.connection]
            if isinstance(owner.connection.address, RedisAddress):
                yield queue, owner.connection.address, QueueKey(owner.prefix, queue.queue)

    def suspects(self) -> dict[str, Suspect]:
        found = {}
        for queue, address, key in self.places():
            breached = [breach.uuid for breach in queue.breaches]
            again = [lease.uuid for lease in queue.leases if (lease.attempt or 0) > 1]
            for uuid in filter(None, (*breached, *again) if queue.reserved else ()):
                found[uuid] = Suspect(address, key, uuid in breached)
        return dict(islice(found.items(), MAX_FOLLOWED))


def default_prefixes(name: str) -> list[str]:
    """Horizon's default for an app of this name, and that default on a cluster."""
    prefix = f"{_slug(name)}_horizon:"
    return [prefix, f"{{{prefix}}}"]


def is_named_after(prefix: str, name: str) -> bool:
    match = _STOCK.fullmatch(prefix)
    return match is not None and _slug(match["name"]) == _slug(name)


def application_of_horizon(prefix: str) -> str:
    """For a Horizon that is found before any of its app's queues."""
    match = _STOCK.fullmatch(prefix)
    return application_of_prefix(match["name"] if match and match["name"] else prefix)


def _slug(name: str) -> str:
    return re.sub(r"[-_\s]+", "_", re.sub(r"[^-\w\s]", "", name.lower())).strip("_")
