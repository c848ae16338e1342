"""One collector for each Redis server that jobs depend on."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from laravel_queue_exporter.collectors.base.plan import Placement, Plan, Stage
from laravel_queue_exporter.collectors.redis_server.collector import RedisServerCollector
from laravel_queue_exporter.laravel.redis_servers import redis_servers_of
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.settings import Settings

if TYPE_CHECKING:
    from laravel_queue_exporter.collectors.redis_server.readers import RedisServers


def plan_redis_servers(settings: Settings) -> Iterator[Plan["RedisServers"]]:
    servers: dict[str, RedisAddress] = {}
    for app in settings.applications:
        for address in redis_servers_of(app):
            servers.setdefault(address.server_identity, address)
    for identity, address in servers.items():
        yield Plan(
            name=f"INFO {identity}",
            stage=Stage.BEFORE_QUEUES,
            basis=address,
            collector=partial(RedisServerCollector, address),
            reader=partial(_open, address),
            placement=Placement(address=address),
        )


def _open(address: RedisAddress) -> "RedisServers":
    from laravel_queue_exporter.collectors.redis_server.readers import RedisServers

    return RedisServers(address)
