"""Cache stores, which hold the queue's locks and its pause and restart signals."""

from laravel_queue_exporter.app_folder.config.redis_stores import RedisStores
from laravel_queue_exporter.app_folder.config.section import Section, joined
from laravel_queue_exporter.app_folder.config.sql_tables import SqlTables
from laravel_queue_exporter.model.app_config import CacheStore
from laravel_queue_exporter.model.facts import Fact, Known, Unknown, value_of


def cache_store(
    name: str, cache: Section, redis: RedisStores, sql: SqlTables, *, before_laravel_11: bool | None
) -> CacheStore:
    config = cache["stores"][Known(name)]
    driver = config["driver"].text("null")
    kind = value_of(driver)
    prefix = (config["prefix"] | cache["prefix"]).text()
    connection = config["connection"]
    lock_connection = config["lock_connection"] | connection
    if kind == "redis":
        entries, locks = (
            redis.store(one.non_empty_text(Known("default"))) for one in (connection, lock_connection)
        )
        prefix = _with_colon(prefix, before_laravel_11=before_laravel_11)
        return CacheStore(
            name=name,
            places=config.places,
            driver=driver,
            entries=entries,
            locks=locks,
            key_prefix=joined(entries.prefix, prefix),
            lock_key_prefix=joined(locks.prefix, prefix),
        )
    in_tables = kind == "database"
    return CacheStore(
        name=name,
        places=config.places,
        driver=driver,
        entries=sql.table(connection, config["table"].text("cache")) if in_tables else None,
        locks=sql.table(lock_connection, config["lock_table"].text("cache_locks")) if in_tables else None,
        key_prefix=prefix,
        lock_key_prefix=prefix,
        failover=config["stores"].texts() if kind == "failover" else Known(()),
    )


def _with_colon(prefix: Fact[str], *, before_laravel_11: bool | None) -> Fact[str]:
    if isinstance(prefix, Unknown) or not prefix.value or before_laravel_11 is False:
        return prefix
    if before_laravel_11 is None:
        return Unknown(
            "the cache prefix depends on Laravel's version, which is in no composer.lock", prefix.places
        )
    return Known(f"{prefix.value}:", prefix.places)
