"""One collector for each store of queues, and on Redis for each user of that store."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from laravel_queue_exporter.collectors.base.ownership import ConfiguredConnection
from laravel_queue_exporter.collectors.base.plan import Placement, Plan, Stage
from laravel_queue_exporter.collectors.base.store_keys import acl_user, key_for_user
from laravel_queue_exporter.collectors.queues.collector import QueueCollector
from laravel_queue_exporter.collectors.queues.drivers.registry import QueueDriver, open_store
from laravel_queue_exporter.model.settings import Settings


def plan_queues(settings: Settings) -> Iterator[Plan[QueueDriver]]:
    stores: dict[str, list[ConfiguredConnection]] = defaultdict(list)
    for app in settings.applications:
        for connection in app.connections:
            key = connection.address.store_identity(connection.table)
            stores[key].append(ConfiguredConnection(app, connection))
    for key, connections in stores.items():
        yield from _plan_store(key, connections, settings)


def _plan_store(
    key: str, connections: list[ConfiguredConnection], settings: Settings
) -> Iterator[Plan[QueueDriver]]:
    # Each prefix is read as the first user that names it.
    user_of_prefix: dict[str | None, str | None] = {}
    by_user: dict[str | None, list[ConfiguredConnection]] = defaultdict(list)
    for each in connections:
        user = user_of_prefix.setdefault(each.connection.prefix, acl_user(each.connection.address))
        by_user[user].append(each)

    # A discovered prefix must not take the name of any application, so the names are part of the basis.
    discovers = connections[0].connection.capabilities.has_prefixes and None in user_of_prefix
    names = {app.name for app in settings.applications if not app.entry} if discovers else None
    for index, (user, own) in enumerate(by_user.items()):
        name = key_for_user(key, user) if index else key
        given = {prefix: reader for prefix, reader in user_of_prefix.items() if prefix is not None}
        others = [prefix for prefix, reader in given.items() if reader != user]
        yield Plan(
            name=f"queues {name}",
            stage=Stage.QUEUES,
            basis=([(app.name, app.named, connection) for app, connection in own], others, names),
            collector=partial(QueueCollector, name, own, others),
            reader=partial(open_store, own[0].connection, frozenset(given).difference(others)),
            placement=Placement(address=own[0].connection.address),
        )
