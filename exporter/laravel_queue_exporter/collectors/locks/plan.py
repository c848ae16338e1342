"""One collector for each store that may hold job locks."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from laravel_queue_exporter.collectors.base.plan import Placement, Plan, Stage
from laravel_queue_exporter.collectors.base.store_keys import (
    acl_user,
    interval_of_guess,
    key_for_user,
    scanned_for_queues,
)
from laravel_queue_exporter.collectors.locks.collector import LocksCollector, LocksReader
from laravel_queue_exporter.collectors.locks.names import LockUser
from laravel_queue_exporter.laravel.cache_stores import lock_stores_of
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.settings import CacheStore, Settings


def plan_locks(settings: Settings) -> Iterator[Plan[LocksReader]]:
    stores: dict[str, dict[str, LockUser]] = defaultdict(dict)
    for app in settings.applications:
        for store in lock_stores_of(app):
            key = key_for_user(store.address.store_identity(store.table), acl_user(store.address))
            stores[key].setdefault(app.name, LockUser(app, store))
    seen: set[str] = set()
    scanned_stores = scanned_for_queues(settings)
    for key, by_name in stores.items():
        users, speaks_for = list(by_name.values()), by_name.keys() - seen
        seen |= speaks_for
        scanned = users[0].store.address.store_identity() in scanned_stores
        interval = min(interval_of_guess(store, app) or 0 for app, store in users) or None
        yield Plan(
            name=f"locks {key}",
            stage=Stage.AFTER_QUEUES,
            basis=(users, speaks_for, scanned),
            collector=partial(LocksCollector, key, users, speaks_for),
            reader=partial(_open, users[0].store, scans=not scanned),
            placement=Placement(
                address=users[0].store.address, applications=by_name.keys(), interval=interval
            ),
        )


def _open(store: CacheStore, *, scans: bool) -> LocksReader:
    if isinstance(store.address, RedisAddress):
        from laravel_queue_exporter.collectors.locks.readers.redis import RedisLocks

        return RedisLocks(store.address, scans=scans)
    from laravel_queue_exporter.collectors.locks.readers.sql import DatabaseLocks

    return DatabaseLocks(store.address, store.table)
