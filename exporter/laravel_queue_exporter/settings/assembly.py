"""Builds an Application from its draft. Whatever depends on an unknown value is left out, and reported."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TypeVar, get_args

from laravel_queue_exporter.laravel.queue_owners import QueueLists, owners_in_settings
from laravel_queue_exporter.model.addresses import QueueAddress, RedisAddress, SqlAddress
from laravel_queue_exporter.model.facts import Unknown
from laravel_queue_exporter.model.settings import (
    ALL_SIGNALS,
    Application,
    BatchesTable,
    CacheStore,
    Connection,
    FailedJobsTable,
    HorizonStore,
    Origin,
    Signal,
    StoreKind,
    Unread,
)
from laravel_queue_exporter.settings.app.tenant_tables import unread_tenant_tables
from laravel_queue_exporter.settings.drafts.application import ApplicationDraft
from laravel_queue_exporter.settings.drafts.setting import is_given, known
from laravel_queue_exporter.settings.drafts.store import StoreDraft
from laravel_queue_exporter.settings.origins import describe_unknown

Table = TypeVar("Table", FailedJobsTable, BatchesTable)

_DEFAULT_TABLES: Mapping[StoreKind, str] = {
    "failed_jobs": "failed_jobs",
    "batches": "job_batches",
    "cache": "cache",
    "locks": "cache_locks",
}
_SUBJECTS: Mapping[StoreKind, str] = {
    "failed_jobs": "Failed jobs are",
    "batches": "Batches are",
    "cache": "Pauses are",
    "locks": "Job locks are",
    "horizon": "Horizon is",
}
# The flag that sets a key, by driver and key.
_FLAGS: Mapping[tuple[object, str], str] = {
    ("redis", "url"): "--redis-url",
    ("redis", "prefix"): "--redis-prefix",
    ("database", "url"): "--database-url",
    ("redis", "retry_after"): "--retry-after",
    ("database", "retry_after"): "--retry-after",
}


def assemble(name: str, draft: ApplicationDraft, *, named: bool = True) -> tuple[Application, list[Origin]]:
    connections = _connections(draft)
    addresses = {kind: address for kind, store in draft.stores.items() if (address := _address(store))}
    origins = [
        Origin(f"{name}.labels.{key}", label.value, label.origin) for key, label in draft.labels.items()
    ]
    origins += [row for each in connections for row in draft.connections[each.name].origins(name, each)]
    for kind, address in addresses.items():
        origins += draft.stores[kind].origins(f"{name}.{kind}", address, _DEFAULT_TABLES.get(kind, ""))
    signals = ALL_SIGNALS if draft.caches.maintenance is None else ALL_SIGNALS - {"maintenance"}
    default = _in_order((draft.store("cache"), *draft.caches.fallbacks), signals)
    maintenance = _in_order(draft.caches.maintenance or (), frozenset({"maintenance"}))
    if maintenance and draft.caches.maintenance:
        origins += draft.caches.maintenance[0].origins(f"{name}.maintenance", maintenance[0].address, "cache")
    # If the app's files do not even show a store's driver, its default places are still worth trying.
    discoverable = [kind for kind, store in draft.stores.items() if store.driver is None]
    foreign = frozenset(key for key, each in draft.connections.items() if each.foreign)
    unread = (
        *draft.unread,
        *_unread_connections(name, draft),
        *unread_tenant_tables(name, draft),
        *(_unread_stores(name, draft) if connections or foreign else ()),
    )
    application = Application(
        name=name,
        connections=connections,
        failed_jobs=_table(FailedJobsTable, "failed_jobs", draft),
        batches=_table(BatchesTable, "batches", draft),
        cache=default[0] if default else None,
        other_caches=(*default[1:], *maintenance),
        locks=_cache("locks", draft.store("locks")),
        horizon=_horizon(draft.store("horizon")),
        named=named,
        lacks=frozenset(get_args(StoreKind) if draft.folder else ()).difference(addresses, discoverable),
        maintenance_file=draft.maintenance_file,
        labels=tuple((key, label.value) for key, label in draft.labels.items()),
        has_unseen_jobs=any(each.hides_jobs for each in unread),
        foreign_connections=foreign,
        unread=unread,
        folder=draft.folder,
    )
    return application, origins


def _connections(draft: ApplicationDraft) -> tuple[Connection, ...]:
    usable = [
        (name, each, address) for name, each in draft.connections.items() if (address := each.address())
    ]

    def lists(*, given: bool) -> list[QueueLists]:
        return [
            QueueLists(
                name,
                each.store_id(address),
                queues=each.queues.value if each.queues and is_given(each.queues) == given else (),
                workers=each.workers.value if each.workers and is_given(each.workers) == given else (),
            )
            for name, each, address in usable
        ]

    owners = owners_in_settings(given=lists(given=True), from_app=lists(given=False))
    return tuple(
        each.build(name, address, tuple(owner.queue for owner in owners if owner.connection == name))
        for name, each, address in usable
    )


def _address(store: StoreDraft) -> QueueAddress | None:
    return None if store.blocking_unknown() else known(store.url)


def _table(table_type: type[Table], kind: StoreKind, draft: ApplicationDraft) -> Table | None:
    store = draft.store(kind)
    if not isinstance(address := _address(store), SqlAddress):
        return None
    return table_type(
        address=address,
        table=store.table_or(_DEFAULT_TABLES[kind]),
        optional=store.optional,
        interval=known(store.interval),
    )


def _in_order(drafts: Iterable[StoreDraft], signals: frozenset[Signal]) -> list[CacheStore]:
    """The stores that Laravel tries in turn, up to one that cannot be read, which may be the one in use."""
    stores: list[CacheStore] = []
    for draft in drafts:
        if (store := _cache("cache", draft)) is None:
            break
        behind = tuple(each.identity for each in stores)
        stores.append(replace(store, signals=signals, behind=behind, guessed=bool(behind)))
    return stores


def _cache(kind: StoreKind, store: StoreDraft) -> CacheStore | None:
    if not isinstance(address := _address(store), RedisAddress | SqlAddress):
        return None
    return CacheStore(
        address=address, prefix=known(store.prefix), table=store.table_or(_DEFAULT_TABLES[kind])
    )


def _horizon(store: StoreDraft) -> HorizonStore | None:
    if not isinstance(address := _address(store), RedisAddress):
        return None
    return HorizonStore(address=address, prefix=known(store.prefix))


def _unread_connections(application: str, draft: ApplicationDraft) -> Iterator[Unread]:
    for name, connection in draft.connections.items():
        title, section, store = f"{application}/{name}", f"connections.{name}", connection.store
        if blocking := connection.blocking_unknown():
            why = _advice(section, store, *blocking)
            yield Unread(f"The queues of {title} are not monitored", why, name, hides_jobs=True)
            continue
        if isinstance(unknown := store.prefix, Unknown):
            yield Unread(
                f"The configured prefix is unknown for {title}", _advice(section, store, "prefix", unknown)
            )
        if isinstance(lease := connection.retry_after, Unknown):
            yield Unread(
                f"The retry_after is unknown for {title}", _advice(section, store, "retry_after", lease)
            )


def _unread_stores(application: str, draft: ApplicationDraft) -> Iterator[Unread]:
    for store in (draft.caches.maintenance or ())[:1]:
        if blocking := store.blocking_unknown():
            yield Unread(
                f"Maintenance mode is not monitored for {application}", describe_unknown(blocking[1])
            )
    for kind, store in draft.stores.items():
        if blocking := store.blocking_unknown():
            yield Unread(
                f"{_SUBJECTS[kind]} not monitored for {application}", _advice(kind, store, *blocking)
            )
        elif isinstance(store.prefix, Unknown):
            yield Unread(
                f"The configured {kind} prefix is unknown for {application}",
                _advice(kind, store, "prefix", store.prefix),
            )


def _advice(section: str, store: StoreDraft, key: str, unknown: Unknown) -> str:
    if key == "driver":
        return describe_unknown(unknown)
    # Outside a connection, only the URL has a flag.
    has_flag = key == "url" or section.startswith("connections")
    flag = _FLAGS.get((store.driver, key)) if has_flag else None
    ways = ", or ".join(filter(None, (flag, f"`{section}.{key}` in the config file")))
    # This text is shown for as long as the settings last, so it must stay true after the prefix is found.
    request = "The exporter searches for the prefix unless you set" if key == "prefix" else "Set"
    return f"{describe_unknown(unknown)}. {request} {ways}."
