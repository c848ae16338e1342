"""How many connections each server gets. All applications and collectors on a server share them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from laravel_queue_exporter.model.addresses import QueueAddress, RedisAddress, SqlAddress
from laravel_queue_exporter.model.settings import Application, Settings
from laravel_queue_exporter.model.tenants import MAX_TENANTS, with_templates

# One for lease checks, and two so that a slow count does not hold up everything else.
_SQL_CONNECTIONS_OF_AN_APP = 3
REDIS_CONNECTIONS = 10


class ServerBudget(NamedTuple):
    """What the settings allow on one Redis or SQL server. The server's own limit can lower it."""

    address: RedisAddress | SqlAddress  # The first that names the server.
    applications: int
    connections: int
    has_tenants: bool = False  # They are not all among `applications` until they are listed.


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
    for app in with_templates(settings):
        for address in _addresses_of(app):
            if (key := server_key(address)) and isinstance(address, RedisAddress | SqlAddress):
                addresses.setdefault(key, address)
                applications[key].add(app.name)
    templates = {group.template.name for group in settings.tenant_groups}
    budgets = {}
    for key, address in addresses.items():
        count, has_tenants = len(applications[key] - templates), not templates.isdisjoint(applications[key])
        sharing = MAX_TENANTS if has_tenants else count
        on_sql = min(settings.limits.sql_connections, _SQL_CONNECTIONS_OF_AN_APP * sharing)
        budgets[key] = ServerBudget(
            address, count, on_sql if isinstance(address, SqlAddress) else REDIS_CONNECTIONS, has_tenants
        )
    return budgets


def _addresses_of(app: Application) -> Iterator[QueueAddress]:
    """The default places of pauses and locks are on these servers too."""
    parts = (
        *app.connections,
        app.failed_jobs,
        app.batches,
        app.cache,
        *app.other_caches,
        app.locks,
        app.horizon,
    )
    return (part.address for part in parts if part)
