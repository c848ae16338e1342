"""Gives each queue of a store to exactly one connection, since storage does not record it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from laravel_queue_exporter.model.names import DEFAULT_QUEUE, application_of_prefix
from laravel_queue_exporter.model.readings import QueueKey
from laravel_queue_exporter.model.settings import Application, Connection, Timers

MAX_DISCOVERED_PREFIXES = 200


class ConfiguredConnection(NamedTuple):
    """A connection on the store, as configured."""

    application: Application
    connection: Connection


class Owner(NamedTuple):
    """The connection that a queue is reported under."""

    application: str
    connection: Connection
    prefix: str
    configured_as: str  # The application in the settings that it stems from; empty for a stranger.


class Ownership:
    """Who owns which prefix and queue."""

    def __init__(
        self,
        claims: Sequence[ConfiguredConnection],
        taken_names: frozenset[str],
        remembered: Mapping[str, str],
    ) -> None:
        self._owners: dict[str, list[Owner]] = {}
        self._seekers: dict[str, list[ConfiguredConnection]] = {}
        self._taken_names = taken_names
        self.discovered: dict[str, str] = {}
        self.left_out: list[str] = []  # Some of the prefixes that were found past the limit.
        for claim in claims:
            prefix = claim.connection.prefix if claim.connection.driver == "redis" else ""
            if prefix is None:
                self._seekers.setdefault(claim.application.name, []).append(claim)
            else:
                self._owners.setdefault(prefix, []).append(
                    Owner(claim.application.name, claim.connection, prefix, claim.application.name)
                )
        self.given_prefixes = frozenset(self._owners)
        for prefix, name in remembered.items():
            if (
                self._seekers
                and prefix not in self._owners
                and (name in self._seekers or name not in taken_names)
            ):
                self._adopt(prefix, name)

    @property
    def owners(self) -> list[Owner]:
        return [owner for owners in self._owners.values() for owner in owners]

    @property
    def still_seeking(self) -> list[ConfiguredConnection]:
        """The connections whose prefix has not been found."""
        return [
            claim
            for name, claims in self._seekers.items()
            if name not in self.discovered.values()
            for claim in claims
            if claim.application.named or not self.discovered
        ]

    def owner(self, queue: QueueKey) -> Owner | None:
        if not (owners := self._owners.get(queue.prefix)):
            return None
        return next((owner for owner in owners if queue.name in owner.connection.queues), owners[0])

    def standing_queues(self) -> list[QueueKey]:
        """The queues that are known even if they never hold a job."""
        return [
            QueueKey(o.prefix, name)
            for o in self.owners
            for name in (
                DEFAULT_QUEUE,
                *o.connection.queues,
                *(q for g in o.connection.workers for q in g.queues),
            )
        ]

    def queue_of(self, application: str, connection: str, name: str) -> QueueKey | None:
        """The queue that a `failed_jobs` row of a configured application means, if it is here."""
        prefixes = {
            o.prefix for o in self.owners if (o.application, o.connection.name) == (application, connection)
        }
        seeks = any(claim.connection.name == connection for claim in self._seekers.get(application, ()))
        if not prefixes and seeks and len(self._seekers) == 1:
            prefixes = set(self.discovered)
        return QueueKey(prefixes.pop(), name) if len(prefixes) == 1 else None

    def discover(self, prefixes: Iterable[str]) -> None:
        """Gives new prefixes to the connections that have none. A name, once given, stays."""
        new = sorted(set(prefixes) - self._owners.keys()) if self._seekers else []
        room = max(MAX_DISCOVERED_PREFIXES - len(self.discovered), 0)
        self.left_out = new[room:]
        for prefix in new[:room]:
            free = {claim.application.name for claim in self.still_seeking if claim.application.named}
            own_name = application_of_prefix(prefix)
            name = next((name for name in sorted(free) if _letters(name) == _letters(own_name)), None)
            if name is None and len(free) == len(self._seekers) == len(new) == 1 and not self.discovered:
                name = free.pop()
            if name is None:
                clashes = own_name in self._taken_names or own_name in self.discovered.values()
                name = prefix if clashes and prefix else own_name
            self._adopt(prefix, name)

    def _adopt(self, prefix: str, name: str) -> None:
        claims = self._seekers.get(name) or next(iter(self._seekers.values()))
        connections = [claim.connection for claim in claims]
        configured_as = claims[0].application.name
        if name not in self._seekers and claims[0].application.named:
            # What the user said of their own app is only a guess about another.
            connections = [replace(connections[0], timers=Timers(), queues=(), workers=())]
            configured_as = ""
        self._owners[prefix] = [Owner(name, connection, prefix, configured_as) for connection in connections]
        self.discovered[prefix] = name


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
