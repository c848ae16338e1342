"""How many connections each server gets. All applications and collectors on a server share them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from laravel_queue_exporter.model.addresses import QueueAddress, RedisAddress, SqlAddress
from laravel_queue_exporter.model.settings import Application, Settings

# One for lease checks, and two so that a slow count does not hold up everything else.
_SQL_CONNECTIONS_OF_AN_APP = 3
REDIS_CONNECTIONS = 10


class ServerBudget(NamedTuple):
    """What the settings allow on one Redis or SQL server. The server's own limit can lower it."""

    address: RedisAddress | SqlAddress  # The first that names the server.
    applications: int
    connections: int


def server_key(address: QueueAddress) -> str | None:
    """Equal for all databases and users of one server. None where there is no budget to share."""
    if isinstance(address, RedisAddress):
        return redis_key(address)
    if isinstance(address, SqlAddress) and address.dialect != "sqlite":
        # One folder can hold the sockets of several PostgreSQL servers.
        return f"{address.dialect} {address.server_identity} {address.port}"
    return None


def redis_key(address: RedisAddress) -> str:
    return f"redis {address.server_identity}"


def plan_budgets(settings: Settings) -> dict[str, ServerBudget]:
    """By `server_key`."""
    addresses: dict[str, RedisAddress | SqlAddress] = {}
    applications: dict[str, set[str]] = defaultdict(set)
    for app in settings.applications:
        for address in _addresses_of(app):
            if (key := server_key(address)) and isinstance(address, RedisAddress | SqlAddress):
                addresses.setdefault(key, address)
                applications[key].add(app.name)
    budgets = {}
    for key, address in addresses.items():
        count = len(applications[key])
        on_sql = min(settings.limits.sql_connections, _SQL_CONNECTIONS_OF_AN_APP * count)
        budgets[key] = ServerBudget(
            address, count, on_sql if isinstance(address, SqlAddress) else REDIS_CONNECTIONS
        )
    return budgets


def _addresses_of(app: Application) -> Iterator[QueueAddress]:
    """The default places of pauses and locks are on these servers too."""
    parts = (*app.connections, app.failed_jobs, app.batches, app.cache, app.locks, app.horizon)
    return (part.address for part in parts if part)
