"""Makes an Application of a draft. What rests on an unknown value is left out, and named."""

from collections.abc import Iterator, Mapping
from typing import TypeVar, get_args

from laravel_queue_exporter.model.addresses import SqsAddress
from laravel_queue_exporter.model.facts import Unknown
from laravel_queue_exporter.model.settings import (
    Application,
    BatchesTable,
    CacheStore,
    Connection,
    FailedJobsTable,
    HorizonStore,
    Origin,
    StoreKind,
    Timers,
    Unread,
)
from laravel_queue_exporter.settings.draft import Draft, Entry
from laravel_queue_exporter.settings.origins import connection_origins, describe_unknown, store_origins

Table = TypeVar("Table", FailedJobsTable, BatchesTable)

_SQS_KEYS = ("suffix", "region", "endpoint", "key", "secret", "token")
# Without any of these, the wrong place might be read.
_ESSENTIAL = ("driver", "url", "table", *_SQS_KEYS)
_TABLES: Mapping[StoreKind, str] = {
    "failed_jobs": "failed_jobs",
    "batches": "job_batches",
    "cache": "cache",
    "locks": "cache_locks",
}
_SUBJECTS: Mapping[StoreKind, str] = {
    "failed_jobs": "The failures",
    "batches": "The batches",
    "cache": "Pauses",
    "locks": "The job locks",
    "horizon": "The Horizon",
}
_FLAGS = {
    ("redis", "url"): "--redis-url",
    ("redis", "prefix"): "--redis-prefix",
    ("database", "url"): "--database-url",
    ("redis", "retry_after"): "--retry-after",
    ("database", "retry_after"): "--retry-after",
}


def assemble(name: str, draft: Draft, *, named: bool = True) -> tuple[Application, list[Origin]]:
    usable = {key: entry for key, entry in draft.connections.items() if _is_usable(entry)}
    stores = {kind: entry for kind, entry in draft.stores.items() if _is_usable(entry)}
    owned = _queues_by_connection(usable)
    connections = tuple(_connection(key, entry, owned[key]) for key, entry in usable.items())
    origins = [row for each in connections for row in connection_origins(name, each, usable[each.name])]
    for kind, entry in stores.items():
        origins += store_origins(f"{name}.{kind}", entry, _TABLES.get(kind, ""))
    horizon = stores.get("horizon")
    # Where the app's files do not even tell the driver, the stock places are still worth a try.
    untold = [kind for kind, entry in draft.stores.items() if "driver" not in entry.keys]
    unread = [
        *draft.unread,
        *_unread_connections(name, draft),
        *(_unread_stores(name, draft) if usable else ()),
    ]
    application = Application(
        name=name,
        connections=connections,
        failed_jobs=_table(FailedJobsTable, "failed_jobs", stores),
        batches=_table(BatchesTable, "batches", stores),
        cache=_cache("cache", stores),
        locks=_cache("locks", stores),
        horizon=HorizonStore(address=horizon.get("url"), prefix=horizon.get("prefix")) if horizon else None,
        named=named,
        lacks=frozenset(get_args(StoreKind) if draft.folder else ()).difference(stores, untold),
        maintenance_file=draft.maintenance_file,
        unread=tuple(unread),
        folder=draft.folder,
    )
    return application, origins


def store_identity(entry: Entry) -> tuple[object, ...]:
    """Equal for connections that keep their jobs in one place."""
    address = entry.get("url")
    parts = (getattr(address, name, None) for name in ("server_identity", "port", "database", "search_path"))
    sqs = (address, entry.get("suffix", "")) if isinstance(address, str) else ()
    return (*parts, *sqs, entry.get("prefix"), entry.get("table", "jobs"))


def _is_usable(entry: Entry) -> bool:
    return _essential_unknown(entry) is None and "url" in entry.keys


def _essential_unknown(entry: Entry) -> tuple[str, Unknown] | None:
    return next(
        ((key, doubt) for key in _ESSENTIAL if isinstance(doubt := entry.keys.get(key), Unknown)), None
    )


def _queues_by_connection(entries: Mapping[str, Entry]) -> dict[str, list[str]]:
    """A queue is theirs whose workers consume it, else theirs who list it. The user's word comes first."""
    owners: dict[tuple[object, str], str] = {}
    for key, given in (("workers", True), ("queues", True), ("queues", False), ("workers", False)):
        for name, entry in entries.items():
            listed = entry.get(key, ()) if entry.is_given(key) == given else ()
            for queue in listed if key == "queues" else (q for group in listed for q in group.queues):
                owners.setdefault((store_identity(entry), queue), name)
    return {name: [queue for (_, queue), owner in owners.items() if owner == name] for name in entries}


def _connection(name: str, entry: Entry, queues: list[str]) -> Connection:
    address = entry.get("url")
    if entry.get("driver") == "sqs":
        address = SqsAddress(prefix=address, **{key: entry.get(key) for key in _SQS_KEYS if entry.get(key)})
    return Connection(
        name=name,
        address=address,
        timers=Timers(
            retry_after=entry.get("retry_after"),
            worker_timeout=entry.get("worker_timeout"),
            worker_tries=entry.get("worker_tries"),
        ),
        queues=tuple(queues),
        workers=entry.get("workers", ()),
        prefix=entry.get("prefix"),
        table=entry.get("table", "jobs"),
        optional=entry.optional,
    )


def _table(make: type[Table], kind: StoreKind, stores: Mapping[StoreKind, Entry]) -> Table | None:
    if (entry := stores.get(kind)) is None:
        return None
    return make(address=entry.get("url"), table=entry.get("table", _TABLES[kind]), optional=entry.optional)


def _cache(kind: StoreKind, stores: Mapping[StoreKind, Entry]) -> CacheStore | None:
    if (entry := stores.get(kind)) is None:
        return None
    return CacheStore(
        address=entry.get("url"), prefix=entry.get("prefix"), table=entry.get("table", _TABLES[kind])
    )


def _unread_connections(application: str, draft: Draft) -> Iterator[Unread]:
    for name, entry in draft.connections.items():
        title, section = f"{application}/{name}", f"connections.{name}"
        if essential := _essential_unknown(entry):
            yield Unread(f"The queues of {title}", _advice(section, entry, *essential), name)
            continue
        for key, doubt in entry.keys.items():
            if isinstance(doubt, Unknown):
                subject = "configured prefix" if key == "prefix" else key
                yield Unread(f"The {subject} of {title}", _advice(section, entry, key, doubt))


def _unread_stores(application: str, draft: Draft) -> Iterator[Unread]:
    for kind, entry in draft.stores.items():
        if essential := _essential_unknown(entry):
            yield Unread(f"{_SUBJECTS[kind]} of {application}", _advice(kind, entry, *essential))
        elif isinstance(doubt := entry.keys.get("prefix"), Unknown):
            yield Unread(
                f"The configured {kind} prefix of {application}", _advice(kind, entry, "prefix", doubt)
            )


def _advice(section: str, entry: Entry, key: str, doubt: Unknown) -> str:
    if key == "driver":
        return describe_unknown(doubt)
    # Of a store's keys, only its url has a flag.
    has_flag = key == "url" or section.startswith("connections")
    flag = _FLAGS.get((entry.get("driver"), key)) if has_flag else None
    ways = ", or ".join(filter(None, (flag, f"`{section}.{key}` in the config file")))
    # This is shown for as long as the settings last, so it must hold once the prefix has been found.
    ask = "it is left to discovery unless you give" if key == "prefix" else "give"
    return f"{describe_unknown(doubt)}; {ask} {ways}"
