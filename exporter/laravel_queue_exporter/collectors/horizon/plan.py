"""One collector for each Redis database and user, that may hold a Horizon."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from laravel_queue_exporter.collectors.base.plan import Plan, Stage
from laravel_queue_exporter.collectors.base.store_keys import is_scanned_for_queues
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
    for key, address in addresses.items():
        scans = not is_scanned_for_queues(address, settings)
        yield Plan(
            name=f"horizon {key}",
            stage=Stage.AFTER_QUEUES,
            basis=(candidates, scans),  # Any application's name or prefix can rule out a match.
            collector=partial(HorizonCollector, address, list(applications[key].values()), scans=scans),
            reader=partial(HorizonDatabase, address),
        )
