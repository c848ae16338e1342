"""The one application that flags describe: an app's folder, URLs, or URLs that override the folder."""

from collections.abc import Mapping
from pathlib import Path

from laravel_queue_exporter.model.addresses import SqlAddress
from laravel_queue_exporter.model.names import application_of_prefix
from laravel_queue_exporter.model.settings import Application, Origin, StoreKind
from laravel_queue_exporter.settings import values
from laravel_queue_exporter.settings.addresses import parse_database_url, parse_redis_url
from laravel_queue_exporter.settings.assembly import assemble
from laravel_queue_exporter.settings.draft import Draft, Entry, Value
from laravel_queue_exporter.settings.flags import Flags
from laravel_queue_exporter.settings.origins import DEFAULT

_RECORDS: tuple[StoreKind, ...] = ("failed_jobs", "batches")


def application_of_flags(flags: Flags) -> tuple[Application, list[Origin]]:
    draft = _read_folder(flags)
    _override_redis(draft, flags)
    if url := flags.value("database_url", parse_database_url):
        _override_database(draft, url)
    timers = _given(
        retry_after=flags.value("retry_after", values.parse_retry_after),
        worker_timeout=flags.value("worker_timeout", values.parse_worker_timeout),
        worker_tries=flags.value("worker_tries", values.parse_worker_tries),
    )
    named = [entry for driver in ("redis", "database") if (entry := _connection_for(draft, driver))]
    for entry in named or list(draft.connections.values())[:1]:
        entry.keys |= timers
    name = flags.value("name", values.parse_name) or draft.name or _name_in_prefix(draft)
    shown = name or _stand_in(draft)
    application, origins = assemble(shown.value, draft, named=name is not None)
    return application, [Origin("name", shown.value, shown.origin), *origins]


def _read_folder(flags: Flags) -> Draft:
    if "app" not in flags.given:
        flags.refuse_without("env_file", "--app")
        flags.refuse_without("workers", "--app")
        return Draft()
    from laravel_queue_exporter.settings.app.reader import draft_of_folder

    env_file = flags.read("env_file", values.parse_path)
    workers = flags.read("workers", lambda text: [values.parse_path(line) for line in text.split("\n")])
    return (
        flags.read("app", lambda text: draft_of_folder(values.parse_path(text), env_file, workers or ()))
        or Draft()
    )


def _connection_for(draft: Draft, driver: str) -> Entry | None:
    """The one with the driver's name, else the first with that driver."""
    entries = (draft.connections.get(driver), *draft.connections.values())
    return next((entry for entry in entries if entry and entry.get("driver") == driver), None)


def _override_redis(draft: Draft, flags: Flags) -> None:
    entry = _connection_for(draft, "redis")
    if entry is None and "redis_url" not in flags.given:
        flags.refuse_without("redis_prefix", "--redis-url")
        return
    url = flags.value("redis_url", parse_redis_url)
    prefix = flags.value("redis_prefix", values.parse_prefix)
    draft.override(
        entry or draft.connection("redis"), _given(driver=Value("redis", DEFAULT), url=url, prefix=prefix)
    )


def _override_database(draft: Draft, url: Value) -> None:
    given = {"driver": Value("database", DEFAULT), "url": url}
    entry = _connection_for(draft, "database")
    # Unless the app's files say where its queues are, whichever tables exist are watched.
    if entry is None and ("database" in draft.connections or not draft.knows_its_queues):
        entry = draft.connection("database")
        entry.optional = True
    if entry:
        draft.override(entry, given)
    for kind in _RECORDS:
        store = draft.store(kind)
        # A store that the app keeps in another database stays there.
        if entry is None or store.get("url") is None:
            entry = entry or store
            store.optional = True
            draft.override(store, given)


def _name_in_prefix(draft: Draft) -> Value | None:
    prefix = entry.keys.get("prefix") if (entry := _connection_for(draft, "redis")) else None
    return Value(application_of_prefix(prefix.value), prefix.origin) if isinstance(prefix, Value) else None


def _stand_in(draft: Draft) -> Value:
    for entry in (*draft.connections.values(), *draft.stores.values()):
        if isinstance(url := entry.keys.get("url"), Value) and isinstance(address := url.value, SqlAddress):
            name = Path(address.database).stem if address.dialect == "sqlite" else address.database
            return Value(name, url.origin)
    return Value("unnamed", DEFAULT)


def _given(**options: Value | None) -> Mapping[str, Value]:
    return {key: value for key, value in options.items() if value}
