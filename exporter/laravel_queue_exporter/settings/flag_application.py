"""The one application that flags describe: an app's folder, URLs, or URLs that override the folder."""

from dataclasses import replace
from pathlib import Path

from laravel_queue_exporter.model.addresses import SqlAddress
from laravel_queue_exporter.model.drivers import Driver
from laravel_queue_exporter.model.names import application_of_prefix
from laravel_queue_exporter.model.settings import Application, Origin, StoreKind
from laravel_queue_exporter.settings import values
from laravel_queue_exporter.settings.addresses import parse_database_url, parse_redis_url
from laravel_queue_exporter.settings.assembly import assemble
from laravel_queue_exporter.settings.drafts.application import ApplicationDraft
from laravel_queue_exporter.settings.drafts.setting import Setting, known
from laravel_queue_exporter.settings.flags import Flags
from laravel_queue_exporter.settings.origins import DEFAULT

_TABLES: tuple[StoreKind, ...] = ("failed_jobs", "batches")
_DRIVERS_WITH_FLAGS: tuple[Driver, ...] = ("redis", "database")


def application_of_flags(flags: Flags) -> tuple[Application, list[Origin]]:
    draft = _with_redis(_read_folder(flags), flags)
    if url := flags.setting("database_url", parse_database_url):
        draft = _with_database(draft, url)
    draft = _with_timers(draft, flags)
    name = flags.setting("name", values.parse_name) or draft.name or _name_in_prefix(draft)
    shown = name or _placeholder_name(draft)
    application, origins = assemble(shown.value, draft, named=name is not None)
    return application, [Origin("name", shown.value, shown.origin), *origins]


def _read_folder(flags: Flags) -> ApplicationDraft:
    if "app" not in flags.given:
        flags.refuse_without("env_file", "--app")
        flags.refuse_without("workers", "--app")
        return ApplicationDraft()
    from laravel_queue_exporter.settings.app.reader import draft_of_folder

    env_file = flags.read("env_file", values.parse_path)
    workers = flags.read("workers", lambda text: [values.parse_path(line) for line in text.split("\n")])
    return (
        flags.read("app", lambda text: draft_of_folder(values.parse_path(text), env_file, workers or ()))
        or ApplicationDraft()
    )


def _connection_for(draft: ApplicationDraft, driver: Driver) -> str | None:
    """The name of the connection that a driver's flags apply to: the driver's own name, else the first."""
    names = [name for name, connection in draft.connections.items() if connection.store.driver == driver]
    return driver if driver in names else next(iter(names), None)


def _with_redis(draft: ApplicationDraft, flags: Flags) -> ApplicationDraft:
    name = _connection_for(draft, "redis")
    if name is None and "redis_url" not in flags.given:
        flags.refuse_without("redis_prefix", "--redis-url")
        return draft
    name = "redis" if name is None else name
    connection = draft.connection(name).with_driver("redis")
    store = replace(
        connection.store,
        url=flags.setting("redis_url", parse_redis_url) or connection.store.url,
        prefix=flags.setting("redis_prefix", values.parse_prefix) or connection.store.prefix,
    )
    return draft.with_connection_moved(name, replace(connection, store=store))


def _with_database(draft: ApplicationDraft, url: Setting[SqlAddress]) -> ApplicationDraft:
    name = _connection_for(draft, "database")
    # Unless the app's files say where its queues are, whichever tables exist are watched.
    optional = name is None and ("database" in draft.connections or not draft.knows_default_connection)
    name = "database" if optional else name
    if name is not None:
        connection = draft.connection(name).with_driver("database")
        store = replace(connection.store, url=url, optional=optional)
        draft = draft.with_connection_moved(name, replace(connection, store=store))
    url_is_used = name is not None
    for kind in _TABLES:
        store = draft.store(kind)
        # A table that the app keeps in another database stays there.
        if not url_is_used or known(store.url) is None:
            url_is_used = True
            draft = draft.with_store_moved(
                kind, replace(store.with_driver("database"), url=url, optional=True)
            )
    return draft


def _with_timers(draft: ApplicationDraft, flags: Flags) -> ApplicationDraft:
    retry_after = flags.setting("retry_after", values.parse_retry_after)
    worker_timeout = flags.setting("worker_timeout", values.parse_worker_timeout)
    worker_tries = flags.setting("worker_tries", values.parse_worker_tries)
    names = [name for driver in _DRIVERS_WITH_FLAGS if (name := _connection_for(draft, driver)) is not None]
    for name in names or list(draft.connections)[:1]:
        old = draft.connections[name]
        new = replace(
            old,
            retry_after=retry_after or old.retry_after,
            worker_timeout=worker_timeout or old.worker_timeout,
            worker_tries=worker_tries or old.worker_tries,
        )
        draft = draft.with_connection(name, new)
    return draft


def _name_in_prefix(draft: ApplicationDraft) -> Setting[str] | None:
    name = _connection_for(draft, "redis")
    prefix = None if name is None else draft.connections[name].store.prefix
    return (
        Setting(application_of_prefix(prefix.value), prefix.origin) if isinstance(prefix, Setting) else None
    )


def _placeholder_name(draft: ApplicationDraft) -> Setting[str]:
    for store in (*(connection.store for connection in draft.connections.values()), *draft.stores.values()):
        if isinstance(store.url, Setting) and isinstance(address := store.url.value, SqlAddress):
            name = Path(address.database).stem if address.dialect == "sqlite" else address.database
            return Setting(name, store.url.origin)
    return Setting("unnamed", DEFAULT)
