"""Where an application's cache store, and its locks, may be."""

from dataclasses import replace

from laravel_queue_exporter.model.addresses import RedisAddress, SqlAddress
from laravel_queue_exporter.model.settings import Application, CacheStore

_DEFAULT_CACHE_DATABASE = 1


def cache_stores_of(application: Application) -> list[CacheStore]:
    """Every store that may hold a pause or maintenance mode."""
    return [*_default_stores_of(application), *application.other_caches]


def _default_stores_of(application: Application) -> list[CacheStore]:
    """The configured cache store, or else Laravel's default locations on the configured servers."""
    if "cache" in application.lacks:
        return []
    if application.cache:
        return [application.cache]
    stores = (connection.address for connection in application.connections)
    addresses = [address for address in stores if isinstance(address, RedisAddress | SqlAddress)]
    addresses += [application.failed_jobs.address] if application.failed_jobs else []
    addresses += [
        replace(a, database=_DEFAULT_CACHE_DATABASE) for a in addresses if isinstance(a, RedisAddress)
    ]
    return [CacheStore(address=address, guessed=True) for address in dict.fromkeys(addresses)]


def lock_stores_of(application: Application) -> list[CacheStore]:
    """The configured lock store, or else the default locations. Redis locks use the queues' database."""
    if "locks" in application.lacks:
        return []
    if application.locks:
        return [application.locks]
    parts = (*application.connections, application.failed_jobs, application.batches)
    addresses = [part.address for part in parts if part]
    return [
        CacheStore(address=address, table="cache_locks", guessed=True)
        for address in dict.fromkeys(addresses)
        if isinstance(address, RedisAddress | SqlAddress)
    ]
