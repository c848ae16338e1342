"""One collector for each cache store that may hold pauses, and one for each app folder's maintenance file."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from laravel_queue_exporter.collectors.base.plan import Placement, Plan, Stage
from laravel_queue_exporter.collectors.base.store_keys import interval_of_guess, scanned_for_queues
from laravel_queue_exporter.collectors.pauses.collector import CacheKeys, PauseCollector
from laravel_queue_exporter.collectors.pauses.maintenance import MaintenanceCollector
from laravel_queue_exporter.collectors.pauses.readers.maintenance_file import MaintenanceFile
from laravel_queue_exporter.laravel.cache_stores import cache_stores_of
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.settings import CacheStore, Settings


def plan_pauses(settings: Settings) -> Iterator[Plan[CacheKeys] | Plan[MaintenanceFile]]:
    caches: dict[str, dict[str, list[CacheStore]]] = defaultdict(dict)
    intervals: dict[str, list[float]] = defaultdict(list)
    for app in settings.applications:
        for cache in cache_stores_of(app):
            caches[cache.identity].setdefault(app.name, []).append(cache)
            intervals[cache.identity].append(interval_of_guess(cache, app) or 0)
        if file := app.maintenance_file:
            yield Plan[MaintenanceFile](
                name=f"maintenance {app.name}",
                stage=Stage.AFTER_QUEUES,
                basis=file,
                collector=partial(MaintenanceCollector, app.name),
                reader=partial(MaintenanceFile, file),
                placement=Placement(interval=settings.interval),  # It costs no server anything.
            )
    scanned_stores = scanned_for_queues(settings)
    for key, stores in caches.items():
        first = next(iter(stores.values()))[0]
        scanned = first.address.store_identity() in scanned_stores
        interval = min(intervals[key]) or None
        yield Plan[CacheKeys](
            name=f"pauses {key}",
            stage=Stage.AFTER_QUEUES,
            basis=(stores, scanned, interval),
            collector=partial(PauseCollector, key, stores),
            reader=partial(_open, first, scans=not scanned),
            placement=Placement(address=first.address, applications=stores.keys(), interval=interval),
        )


def _open(store: CacheStore, *, scans: bool) -> CacheKeys:
    if isinstance(store.address, RedisAddress):
        from laravel_queue_exporter.collectors.pauses.readers.redis import RedisCacheKeys

        return RedisCacheKeys(store.address, scans=scans)
    from laravel_queue_exporter.collectors.pauses.readers.sql import DatabaseCacheKeys

    return DatabaseCacheKeys(store.address, store.table)
