"""Finds the application and connection that each queue of a store is reported under.

It discovers the key prefixes that the settings leave open. `laravel/queue_owners.py` has the rule for
connections that share a prefix.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from laravel_queue_exporter.laravel.queue_owners import configured_queues, owner_of
from laravel_queue_exporter.model.names import application_of_prefix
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
    configured_as: str  # The application in the settings that it comes from. Empty for any other app.


class Ownership:
    """The owners of one store's prefixes and queues."""

    def __init__(
        self,
        configured: Sequence[ConfiguredConnection],
        taken_names: frozenset[str],
        saved_names: Mapping[str, str],
    ) -> None:
        """`saved_names` is `discovered` from an earlier run."""
        self._owners: dict[str, list[Owner]] = {}
        # The connections that have no configured prefix, by application.
        self._without_prefix: dict[str, list[ConfiguredConnection]] = {}
        self._taken_names = taken_names
        self.discovered: dict[str, str] = {}  # The application name for each discovered prefix.
        self.left_out: list[str] = []  # Some of the prefixes that were found past the limit.
        for each in configured:
            application, connection = each.application.name, each.connection
            prefix = connection.prefix if connection.capabilities.has_prefixes else ""
            if prefix is None:
                self._without_prefix.setdefault(application, []).append(each)
            else:
                self._owners.setdefault(prefix, []).append(
                    Owner(application, connection, prefix, application)
                )
        self.given_prefixes = frozenset(self._owners)
        for prefix, name in saved_names.items():
            name_is_free = name in self._without_prefix or name not in taken_names
            if self._without_prefix and prefix not in self._owners and name_is_free:
                self._assign(prefix, name)

    @property
    def owners(self) -> list[Owner]:
        return [owner for owners in self._owners.values() for owner in owners]

    @property
    def without_prefix(self) -> list[ConfiguredConnection]:
        """The connections whose prefix has not been found."""
        return [
            each
            for name, configured in self._without_prefix.items()
            if name not in self.discovered.values()
            for each in configured
            if each.application.named or not self.discovered
        ]

    def owner(self, queue: QueueKey) -> Owner | None:
        owners = self._owners.get(queue.prefix)
        return owner_of(queue.name, owners) if owners else None

    def configured_queues(self) -> list[QueueKey]:
        """The configured queues, which are reported even if they never hold a job."""
        return [QueueKey(o.prefix, name) for o in self.owners for name in configured_queues(o.connection)]

    def queue_of(self, application: str, connection: str, name: str) -> QueueKey | None:
        """The queue that a configured application's `failed_jobs` row names, if it is on this store."""
        prefixes = {
            o.prefix for o in self.owners if (o.application, o.connection.name) == (application, connection)
        }
        has_no_prefix = any(
            each.connection.name == connection for each in self._without_prefix.get(application, ())
        )
        if not prefixes and has_no_prefix and len(self._without_prefix) == 1:
            prefixes = set(self.discovered)
        return QueueKey(prefixes.pop(), name) if len(prefixes) == 1 else None

    def discover(self, prefixes: Iterable[str]) -> None:
        """Gives new prefixes to the connections that have none. A prefix keeps the name that it is given."""
        new = sorted(set(prefixes) - self._owners.keys()) if self._without_prefix else []
        room = max(MAX_DISCOVERED_PREFIXES - len(self.discovered), 0)
        self.left_out = new[room:]
        for prefix in new[:room]:
            free = {each.application.name for each in self.without_prefix if each.application.named}
            own_name = application_of_prefix(prefix)
            name = next((name for name in sorted(free) if _letters(name) == _letters(own_name)), None)
            if (
                name is None
                and len(free) == len(self._without_prefix) == len(new) == 1
                and not self.discovered
            ):
                name = free.pop()
            if name is None:
                clashes = own_name in self._taken_names or own_name in self.discovered.values()
                name = prefix if clashes and prefix else own_name
            self._assign(prefix, name)

    def _assign(self, prefix: str, name: str) -> None:
        configured = self._without_prefix.get(name) or next(iter(self._without_prefix.values()))
        connections = [each.connection for each in configured]
        configured_as = configured[0].application.name
        if name not in self._without_prefix and configured[0].application.named:
            # The timers and queues of the user's own app would be only a guess for another app.
            connections = [replace(connections[0], timers=Timers(), queues=(), workers=())]
            configured_as = ""
        self._owners[prefix] = [Owner(name, connection, prefix, configured_as) for connection in connections]
        self.discovered[prefix] = name


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
