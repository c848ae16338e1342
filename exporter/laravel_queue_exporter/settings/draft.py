"""An application's settings key by key, each with its origin, so that one source can override another."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from laravel_queue_exporter.model.addresses import RedisAddress, SqlAddress
from laravel_queue_exporter.model.facts import Unknown
from laravel_queue_exporter.model.settings import AppFolder, StoreKind, Unread


@dataclass(frozen=True, slots=True)
class Value:
    """One setting. `read` is true of what an app's own files say, and false of what the user gave."""

    value: Any = field(repr=False)
    origin: str
    read: bool = False


@dataclass(slots=True)
class Entry:
    """A connection or a store, under the keys of the config file."""

    keys: dict[str, Value | Unknown] = field(default_factory=dict)
    # Equal for the entries that an app's files put on one Redis server, or in one database.
    server: object = None
    optional: bool = False

    def get(self, key: str, default: object = None) -> Any:  # noqa: ANN401 - each key has its own type
        """The default stands in for an unknown value too."""
        found = self.keys.get(key)
        return found.value if isinstance(found, Value) else default

    def is_given(self, key: str) -> bool:
        found = self.keys.get(key)
        return isinstance(found, Value) and not found.read


@dataclass(slots=True)
class Draft:
    """One application, before it is checked and made final."""

    connections: dict[str, Entry] = field(default_factory=dict)
    # Those that the app defines and is not known to use. Naming one puts it in use.
    unused: dict[str, Entry] = field(default_factory=dict)
    stores: dict[StoreKind, Entry] = field(default_factory=dict)
    knows_its_queues: bool = False  # Whether its files show which connection is the default.
    name: Value | None = None
    unread: list[Unread] = field(default_factory=list)
    maintenance_file: Path | None = None
    folder: AppFolder | None = None

    def connection(self, name: str) -> Entry:
        return self.connections.setdefault(name, self.unused.pop(name, Entry()))

    def store(self, kind: StoreKind) -> Entry:
        return self.stores.setdefault(kind, Entry())

    def override(self, entry: Entry, given: Mapping[str, Value]) -> None:
        """A new address or prefix also moves whatever the app keeps in the same place."""
        if "driver" in given and entry.get("driver") not in {None, given["driver"].value}:
            entry.keys, entry.server = {}, None
        old_address, old_prefix = entry.get("url"), entry.get("prefix")
        for other in self._beside(entry):
            if (url := given.get("url")) and not other.is_given("url"):
                other.keys["url"] = replace(
                    url, value=_moved(other.get("url"), old_address, url.value), read=True
                )
            prefix, own = given.get("prefix"), other.get("prefix")
            # Horizon's prefix replaces the client's. Every other key starts with it.
            inherits = other is not self.stores.get("horizon") and not other.is_given("prefix")
            if prefix and inherits and None not in {old_prefix, own} and own.startswith(old_prefix):
                other.keys["prefix"] = replace(prefix, value=prefix.value + own[len(old_prefix) :], read=True)
        entry.keys |= given
        if url := given.get("url"):
            entry.keys["url"] = replace(url, value=_moved(old_address, old_address, url.value))

    def _beside(self, entry: Entry) -> Iterator[Entry]:
        entries = (*self.connections.values(), *self.unused.values(), *self.stores.values())
        return (
            other for other in entries if entry.server and other.server == entry.server and other is not entry
        )


def _moved(own: object, old: object, new: object) -> object:
    """Where `own` is, now that its neighbour `old` is at `new`. It keeps its database number or schemas."""
    match own, old, new:
        case RedisAddress(), RedisAddress(), RedisAddress(cluster_seeds=()) if own.database != old.database:
            return replace(new, database=own.database)
        case SqlAddress(), _, SqlAddress(dialect="pgsql", search_path=()):
            return replace(new, search_path=own.search_path)
        case _:
            return new
