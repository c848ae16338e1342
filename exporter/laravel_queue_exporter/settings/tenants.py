"""Splits an entry that has tenants into what is watched once, and what is repeated for each tenant."""

from dataclasses import replace
from typing import NamedTuple

from laravel_queue_exporter.laravel.cache_stores import lock_stores_of
from laravel_queue_exporter.model.addresses import SqlAddress
from laravel_queue_exporter.model.settings import (
    Application,
    Origin,
    StoreKind,
    TenantGroup,
    TenantKind,
    Unread,
)
from laravel_queue_exporter.model.tenants import at_tenant
from laravel_queue_exporter.settings.assembly import assemble
from laravel_queue_exporter.settings.drafts.application import ApplicationDraft
from laravel_queue_exporter.settings.drafts.connection import ConnectionDraft
from laravel_queue_exporter.settings.drafts.setting import Setting, is_given, known, origin_of
from laravel_queue_exporter.settings.drafts.store import StoreDraft


class TenantPattern(NamedTuple):
    """An entry's `databases` or `schemas`."""

    kind: TenantKind
    glob: Setting[str]


def assemble_with_tenants(
    name: str, draft: ApplicationDraft, from_folder: ApplicationDraft, pattern: TenantPattern
) -> tuple[Application, list[Origin]] | None:
    """None if nothing in the entry is per tenant. `from_folder` is the draft before any override."""
    own, repeated = _split(draft, from_folder, pattern)
    stores = [*(each.store for each in repeated.connections.values()), *repeated.stores.values()]
    first = next((known(store.url) for store in stores if not store.blocking_unknown()), None)
    if not isinstance(first, SqlAddress):
        return None
    entry, origins = assemble(name, own)
    template, template_origins = assemble(f"{name}/{pattern.glob.value}", repeated)
    # Tenants have no Horizon, and a guess at locks in each of them would cost more than it finds.
    lacks: set[StoreKind] = {"horizon"} if template.locks else {"horizon", "locks"}
    template = replace(
        template,
        entry=name,
        labels=entry.labels,
        # A batch's or a lock's job can be on the other's queues, so empty queues prove nothing.
        has_unseen_jobs=bool(entry.connections) or entry.has_unseen_jobs,
        # What pauses the app's workers pauses them for every tenant.
        cache=template.cache or entry.cache,
        other_caches=entry.other_caches,
        maintenance_file=entry.maintenance_file,
        lacks=frozenset(lacks | ({"cache"} if "cache" in entry.lacks and not template.cache else set())),
    )
    # Otherwise the locks' collector or the folder says this.
    if not (template.locks or lock_stores_of(entry) or entry.folder):
        why = "Set `locks` in the config file."
        entry = replace(entry, unread=(Unread(f"Job locks are not monitored for {template.name}", why),))
    group = TenantGroup(
        entry=name,
        kind=pattern.kind,
        pattern=pattern.glob.value,
        template=template,
        address=_listing_address(first, entry, pattern.kind),
    )
    shown = Origin(f"{name}.{pattern.kind}", pattern.glob.value, pattern.glob.origin)
    has_unseen_jobs = entry.has_unseen_jobs or bool(template.connections)
    return replace(entry, tenants=group, has_unseen_jobs=has_unseen_jobs), [
        shown,
        *origins,
        *template_origins,
    ]


def _split(
    draft: ApplicationDraft, from_folder: ApplicationDraft, pattern: TenantPattern
) -> tuple[ApplicationDraft, ApplicationDraft]:
    own: dict[str, ConnectionDraft] = {}
    repeated: dict[str, ConnectionDraft] = {}
    for name, connection in draft.connections.items():
        store, in_folder = connection.store, known(from_folder.connection(name).store.url)
        if not store.per_tenant and (is_given(store.url) or not _can_have_tenants(known(store.url), pattern)):
            own[name] = connection
            continue
        store = replace(store, tenancy_package=None)  # Its tenants' tables are watched now.
        repeated[name] = replace(connection, store=_at(store, pattern.kind, pattern.glob.value))
        # A job that is dispatched outside any tenant goes to the app's own database, if that has the table.
        if isinstance(in_folder, SqlAddress) and _can_have_tenants(in_folder, pattern) and in_folder.database:
            central = _at(store, "databases", in_folder.database) if pattern.kind == "databases" else store
            own[name] = replace(connection, store=replace(central, optional=True))
    own_stores, repeated_stores = dict(draft.stores), {}
    for kind, store in draft.stores.items():
        if store.per_tenant:
            del own_stores[kind]
        elif kind in {"failed_jobs", "batches"} and _follows_tenants(store, pattern):
            own_stores[kind] = replace(store, tenancy_package=None)
        else:
            continue
        repeated_stores[kind] = _at(replace(store, tenancy_package=None), pattern.kind, pattern.glob.value)
    return (
        replace(draft, connections=own, stores=own_stores),
        ApplicationDraft(connections=repeated, stores=repeated_stores),
    )


def _follows_tenants(store: StoreDraft, pattern: TenantPattern) -> bool:
    """Whether the app's tenancy package moves a table whose place the user has not given."""
    is_moved = store.tenancy_package is not None and not is_given(store.url)
    return is_moved and _can_have_tenants(known(store.url), pattern)


def _can_have_tenants(address: object, pattern: TenantPattern) -> bool:
    dialects = {"pgsql"} if pattern.kind == "schemas" else {"pgsql", "mysql"}
    return isinstance(address, SqlAddress) and address.dialect in dialects


def _at(store: StoreDraft, kind: TenantKind, name: str) -> StoreDraft:
    """Its table is optional, since a tenant exists before its migrations have run."""
    address = known(store.url)
    assert isinstance(address, SqlAddress)  # noqa: S101 - only SQL stores are per tenant
    return replace(store, url=Setting(at_tenant(address, kind, name), origin_of(store.url)), optional=True)


def _listing_address(of_tenants: SqlAddress, entry: Application, kind: TenantKind) -> SqlAddress:
    """A database that is no tenant's, and that the same user can open."""
    if kind == "schemas":
        return replace(of_tenants, search_path=())
    if of_tenants.dialect == "mysql":
        return replace(of_tenants, database="information_schema")
    # Some hosts have no `postgres` database, or keep users out of it.
    parts = (*entry.connections, entry.failed_jobs, entry.batches, entry.cache, entry.locks)
    central = (
        part.address.database
        for part in parts
        if part and isinstance(part.address, SqlAddress)
        if (part.address.server, part.address.username) == (of_tenants.server, of_tenants.username)
    )
    return replace(of_tenants, database=next(central, "postgres"), search_path=())
