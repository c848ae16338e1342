"""Where an application's cache store may be."""

from dataclasses import replace

from laravel_queue_exporter.model.settings import Application, CacheStore, RedisAddress, SqlAddress

_STOCK_CACHE_DATABASE = 1


def cache_stores_of(application: Application) -> list[CacheStore]:
    """The one that is given, else the stock places on the servers that are."""
    if "cache" in application.lacks:
        return []
    if application.cache:
        return [application.cache]
    stores = (connection.address for connection in application.connections)
    addresses = [address for address in stores if isinstance(address, RedisAddress | SqlAddress)]
    addresses += [application.failed_jobs.address] if application.failed_jobs else []
    addresses += [
        replace(a, database=_STOCK_CACHE_DATABASE) for a in addresses if isinstance(a, RedisAddress)
    ]
    return [CacheStore(address=address, guessed=True) for address in dict.fromkeys(addresses)]
