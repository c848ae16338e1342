"""One collector for each Redis database and user, that may hold a Horizon."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from laravel_queue_exporter.collectors.base.plan import Placement, Plan, Stage
from laravel_queue_exporter.collectors.base.store_keys import scanned_for_queues
from laravel_queue_exporter.collectors.horizon.collector import HorizonCollector, key_of
from laravel_queue_exporter.collectors.horizon.readers.database import HorizonDatabase
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.settings import Application, Settings


def plan_horizon(settings: Settings) -> Iterator[Plan[HorizonDatabase]]:
    candidates = [app for app in settings.applications if "horizon" not in app.lacks]
    addresses: dict[str, RedisAddress] = {}
    applications: dict[str, dict[str, Application]] = defaultdict(dict)
    for app in candidates:
        for address in [app.horizon.address] if app.horizon else [each.address for each in app.connections]:
            if isinstance(address, RedisAddress):
                addresses.setdefault(key_of(address), address)
                applications[key_of(address)][app.name] = app
    names = {name for here in applications.values() for name in here}
    on_redis = [app for app in candidates if app.name in names]
    scanned_stores = scanned_for_queues(settings)
    for key, address in addresses.items():
        scans = address.store_identity() not in scanned_stores
        yield Plan(
            name=f"horizon {key}",
            stage=Stage.AFTER_QUEUES,
            basis=(on_redis, scans),  # Any of these can rule out a match by its name or prefix.
            collector=partial(HorizonCollector, address, list(applications[key].values()), scans=scans),
            reader=partial(HorizonDatabase, address),
            placement=Placement(address=address, applications=applications[key].keys()),
        )
