"""A cache that shares a Redis database or a Redis server with the queues."""

from collections.abc import Iterator
from typing import Literal

from laravel_queue_exporter.audit.audited_app import AuditedApp
from laravel_queue_exporter.audit.violation import CheckResults, Violation, place_of
from laravel_queue_exporter.model.app_config import CacheStore, RedisStore
from laravel_queue_exporter.model.facts import Unknown, value_of
from laravel_queue_exporter.model.findings import Gap, Location

_Shared = Literal["database", "server", "nothing", "unknown"]
_WHAT = "whether the cache shares Redis with the queues"


def cache_shares_queue_database(app: AuditedApp) -> CheckResults:
    cache = app.default_cache
    unknown = cache if isinstance(cache, Unknown) else cache.driver
    if isinstance(unknown, Unknown) and any(
        isinstance(one.store, RedisStore) for one in app.usage.connections
    ):
        yield Gap(_WHAT, unknown.why, (Location(place_of(unknown), "cache"),))
    for store, entries, connection, shared in _redis_pairs(app):
        at = Location(place_of(entries.name, store, app.config.default_cache_store), connection)
        if shared == "unknown":
            yield Gap(_WHAT, "the address of the cache or of the queue is not known", (at,))
        elif shared == "database":
            address = value_of(entries.address)
            database = f"Redis database {address.database}" if address else "one Redis database"
            yield Violation(
                cause=f"cache store {store.name}",
                at=at,
                message=f"Cache store {store.name} and queue connection {connection} both use {database} of "
                "one server. cache:clear flushes the whole database, and so deletes every queued job.",
                fix="Give the cache store its own Redis connection, with another database number or server.",
                numbers={"database": address.database} if address else {},
            )


def cache_shares_queue_server(app: AuditedApp) -> CheckResults:
    for store, entries, connection, shared in _redis_pairs(app):
        if shared == "server":
            yield Violation(
                cause=f"cache store {store.name}",
                at=Location(place_of(entries.name, store, app.config.default_cache_store), connection),
                message=f"Cache store {store.name} and queue connection {connection} use one Redis server. "
                "They share its memory and eviction policy, so a full cache can evict jobs or block pushes.",
                fix="Move the cache to another server, or use noeviction on this one and keep memory free.",
            )


def _redis_pairs(app: AuditedApp) -> Iterator[tuple[CacheStore, RedisStore, str, _Shared]]:
    """Only the default store is checked, because it is the one that `cache:clear` flushes."""
    cache = app.default_cache
    if isinstance(cache, CacheStore) and isinstance(cache.entries, RedisStore):
        for connection in app.usage.connections:
            if isinstance(connection.store, RedisStore):
                yield cache, cache.entries, connection.name, _shared(cache.entries, connection.store)


def _shared(cache: RedisStore, queue: RedisStore) -> _Shared:
    if value_of(cache.name) is not None and value_of(cache.name) == value_of(queue.name):
        return "database"
    first, second = value_of(cache.full_address), value_of(queue.full_address)
    if first is None or second is None:
        return "unknown"
    if first.store_identity() == second.store_identity():
        return "database"
    return "server" if first.server_identity == second.server_identity else "nothing"
