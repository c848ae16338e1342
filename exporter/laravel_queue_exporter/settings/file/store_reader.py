"""Reads where a store is. Each key overrides what the app's folder says."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from laravel_queue_exporter.model.addresses import RedisAddress, SqlAddress
from laravel_queue_exporter.model.settings import StoreKind
from laravel_queue_exporter.settings import values
from laravel_queue_exporter.settings.addresses import parse_database_url, parse_redis_url
from laravel_queue_exporter.settings.drafts.store import StoreDraft
from laravel_queue_exporter.settings.file.document import Section

UrlParser = Callable[[str, Path], RedisAddress | SqlAddress]


def read_store(section: Section, kind: StoreKind, old: StoreDraft) -> StoreDraft:
    """Reads an application's `failed_jobs`, `batches`, `cache`, `locks` or `horizon`."""
    if old.url is None:
        section.require("url")
    # Slowing the polls of a table that the app may lack does not say that it exists.
    is_only_paced = section.node is not None and section.node.entries.keys() == {"interval"}
    return replace(_READERS[kind](section, old), optional=old.optional and is_only_paced)


def read_redis_store(section: Section, old: StoreDraft) -> StoreDraft:
    return _with_prefix(section, _with_url(section, old, parse_redis_url))


def read_sql_store(section: Section, old: StoreDraft) -> StoreDraft:
    return _with_table(section, _with_url(section, old, parse_database_url))


def _read_records(section: Section, old: StoreDraft) -> StoreDraft:
    store = read_sql_store(section, old)
    return replace(store, interval=section.setting("interval", values.parse_table_interval))


def _read_cache_store(section: Section, old: StoreDraft) -> StoreDraft:
    store = _with_table(section, _with_prefix(section, _with_url(section, old, _parse_cache_url)))
    if section.is_valid and store.driver == "redis":
        section.refuse_key("table", "applies only to a store in a database")
    return store


def _with_url(section: Section, old: StoreDraft, parse: UrlParser) -> StoreDraft:
    url = section.setting("url", lambda text: parse(text, section.document.folder), is_url=True)
    return replace(old.with_driver(url.value.driver), url=url) if url else old


def _with_prefix(section: Section, old: StoreDraft) -> StoreDraft:
    return replace(old, prefix=section.setting("prefix", values.parse_prefix) or old.prefix)


def _with_table(section: Section, old: StoreDraft) -> StoreDraft:
    return replace(old, table=section.setting("table", values.parse_name) or old.table)


def _parse_cache_url(url: str, folder: Path) -> RedisAddress | SqlAddress:
    is_sql = url.strip().lower().startswith(("my", "maria", "pg", "postgres", "sql"))
    return (parse_database_url if is_sql else parse_redis_url)(url, folder)


_READERS: Mapping[StoreKind, Callable[[Section, StoreDraft], StoreDraft]] = {
    "failed_jobs": _read_records,
    "batches": _read_records,
    "cache": _read_cache_store,
    "locks": _read_cache_store,
    "horizon": read_redis_store,
}
