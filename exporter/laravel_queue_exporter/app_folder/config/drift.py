"""Where a cached config differs from what `config:cache` would write now."""

from collections.abc import Iterator

from laravel_queue_exporter.model.addresses import RedisAddress, SqlAddress
from laravel_queue_exporter.model.app_config import (
    AppConfig,
    Drift,
    QueueConnection,
    RedisStore,
    SqlTable,
)
from laravel_queue_exporter.model.facts import Fact, Known, value_of

_Settings = Iterator[tuple[str, Fact[object]]]


def find_drift(cached: AppConfig, sources: AppConfig) -> tuple[Drift, ...]:
    """Compares only the settings that affect queues and are known on both sides."""
    before, now = dict(_settings(cached)), dict(_settings(sources))
    drift = []
    for setting, old in before.items():
        new = now.get(setting)
        if isinstance(old, Known) and isinstance(new, Known) and _compared(old.value) != _compared(new.value):
            shown, source = _shown(old.value), _shown(new.value)
            if shown == source:
                source += " with other credentials or TLS settings"
            drift.append(
                Drift(setting=setting, cached=shown, source=source, places=new.places + old.places[-1:])
            )
    if isinstance(cached.connections, Known) and isinstance(sources.connections, Known):
        drift += [
            Drift(setting=f"queue.connections.{name}", cached="absent", source="defined", places=added.places)
            for name, added in sources.connections.value.items()
            if name not in cached.connections.value and added.places
        ]
    return tuple(drift)


def _settings(config: AppConfig) -> _Settings:
    yield "app.env", config.environment
    yield "queue.default", config.default_connection
    yield "queue.failed.driver", config.failed_jobs.driver
    yield from _store("queue.failed", config.failed_jobs.table)
    yield "cache.default", config.default_cache_store
    for connection in (value_of(config.connections) or {}).values():
        yield from _connection(connection)
    if not config.horizon:
        return
    yield from _store("horizon", config.horizon.redis)
    supervisors = config.horizon.supervisors
    if isinstance(supervisors, Known):
        yield (
            "horizon supervisors",
            Known(tuple(sorted(one.name for one in supervisors.value)), supervisors.places),
        )
        for one in supervisors.value:
            yield f"horizon.{one.name}.connection", one.connection
            yield f"horizon.{one.name}.queue", one.queues
            yield f"horizon.{one.name}.timeout", one.timeout
            yield f"horizon.{one.name}.tries", one.tries
            yield f"horizon.{one.name}.maxProcesses", one.max_processes


def _connection(connection: QueueConnection) -> _Settings:
    key = f"queue.connections.{connection.name}"
    yield f"{key}.driver", connection.driver
    yield f"{key}.queue", connection.queue
    yield f"{key}.retry_after", connection.retry_after.seconds
    yield f"{key}.after_commit", connection.after_commit
    yield from _store(key, connection.store)


def _store(key: str, store: object) -> _Settings:
    if isinstance(store, RedisStore):
        yield f"{key} server", store.address
        yield f"{key} prefix", store.prefix
    elif isinstance(store, SqlTable):
        yield f"{key} server", store.address
        yield f"{key} table", store.table


def _compared(value: object) -> object:
    """The value to compare. Folders are left out, as a cache holds paths of the machine that wrote it."""
    if isinstance(value, RedisAddress | SqlAddress):
        return _shown(value), value.username, value.password, value.tls is None
    return value


def _shown(value: object) -> str:
    if isinstance(value, RedisAddress | SqlAddress):
        is_file = isinstance(value, SqlAddress) and value.dialect == "sqlite"
        return value.server if is_file else f"{value.server}/{value.database}"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return (",".join(value) if isinstance(value, tuple) else str(value)) or "empty"
