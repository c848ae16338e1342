"""What the listing tells the daemon."""

from dataclasses import dataclass

from laravel_queue_exporter.collectors.base.shared_state import SharedState


@dataclass(frozen=True, slots=True)
class TenantsFound:
    """A fact: the tenants of one entry. It is kept in an outage, which drops no tenant."""

    key: str
    names: tuple[str, ...]
    applications: tuple[str, ...] = ()  # It is always read whole, so it needs no index.


def tenants_found(shared: SharedState) -> dict[str, tuple[str, ...]]:
    """By each group's key."""
    return {found.key: found.names for found in shared.facts(TenantsFound)}
