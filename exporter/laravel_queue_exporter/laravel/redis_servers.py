"""Which of an application's Redis servers have their memory, eviction and persistence watched."""

from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.settings import Application


def redis_servers_of(application: Application) -> list[RedisAddress]:
    """Those that hold queues. For jobs on a foreign driver, Horizon's is the one that their workers need."""
    addresses = [connection.address for connection in application.connections]
    if application.horizon and application.foreign_connections:
        addresses.append(application.horizon.address)
    return [address for address in addresses if isinstance(address, RedisAddress)]
