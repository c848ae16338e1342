"""The draft of an application, and how the user's settings override what its folder says."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from laravel_queue_exporter.model.settings import AppFolder, StoreKind, Unread
from laravel_queue_exporter.settings.drafts.connection import ConnectionDraft
from laravel_queue_exporter.settings.drafts.setting import Setting
from laravel_queue_exporter.settings.drafts.store import StoreDraft


class CachesDraft(NamedTuple):
    """Where workers look besides `stores["cache"]`."""

    fallbacks: tuple[StoreDraft, ...] = ()  # The later stores, if the default is a `failover` store.
    # The stores for maintenance mode, in order. None means the default store; none at all, the file.
    maintenance: tuple[StoreDraft, ...] | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ApplicationDraft:
    """One application, before it is checked and made final."""

    connections: Mapping[str, ConnectionDraft] = field(default_factory=dict)
    # Connections that the app defines but is not known to use. Overriding one puts it in use.
    unused: Mapping[str, ConnectionDraft] = field(default_factory=dict)
    stores: Mapping[StoreKind, StoreDraft] = field(default_factory=dict)
    caches: CachesDraft = field(default_factory=CachesDraft)
    knows_default_connection: bool = False
    name: Setting[str] | None = None
    labels: Mapping[str, Setting[str]] = field(default_factory=dict)
    unread: tuple[Unread, ...] = ()
    maintenance_file: Path | None = None
    folder: AppFolder | None = None

    def connection(self, name: str) -> ConnectionDraft:
        """An empty draft if the application has no such connection."""
        return self.connections.get(name) or self.unused.get(name) or ConnectionDraft()

    def store(self, kind: StoreKind) -> StoreDraft:
        """An empty draft if the application has no such store."""
        return self.stores.get(kind) or StoreDraft()

    def with_connection(self, name: str, connection: ConnectionDraft) -> "ApplicationDraft":
        unused = {key: other for key, other in self.unused.items() if key != name}
        return replace(self, connections={**self.connections, name: connection}, unused=unused)

    def with_store(self, kind: StoreKind, store: StoreDraft) -> "ApplicationDraft":
        return replace(self, stores={**self.stores, kind: store})

    def with_connection_moved(self, name: str, new: ConnectionDraft) -> "ApplicationDraft":
        """A URL or prefix that the user gave also moves whatever the app keeps on the same server."""
        old = self.connection(name).store
        moved = replace(new, store=new.store.with_schemas_of(old))
        return self._with_server_moved(old, new.store).with_connection(name, moved)

    def with_store_moved(self, kind: StoreKind, new: StoreDraft) -> "ApplicationDraft":
        """A URL that the user gave also moves whatever the app keeps on the same server."""
        old = self.store(kind)
        return self._with_server_moved(old, new).with_store(kind, new.with_schemas_of(old))

    def _with_server_moved(self, old: StoreDraft, new: StoreDraft) -> "ApplicationDraft":
        if new.server is None:
            return self

        def moved(store: StoreDraft, kind: StoreKind | None = None) -> StoreDraft:
            if store.server != new.server:
                return store
            store = store.with_url_moved(old, new)
            # Horizon's prefix replaces the Redis client's prefix. Every other key starts with the client's.
            return store if kind == "horizon" else store.with_prefix_moved(old, new)

        return replace(
            self,
            connections={name: replace(c, store=moved(c.store)) for name, c in self.connections.items()},
            unused={name: replace(c, store=moved(c.store)) for name, c in self.unused.items()},
            stores={kind: moved(store, kind) for kind, store in self.stores.items()},
            caches=CachesDraft(
                tuple(map(moved, self.caches.fallbacks)),
                self.caches.maintenance and tuple(map(moved, self.caches.maintenance)),
            ),
        )
