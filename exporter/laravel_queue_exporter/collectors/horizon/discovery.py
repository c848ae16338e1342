"""Works out which Horizon in a Redis database belongs to which application."""

from collections.abc import Callable, Collection, Mapping, Sequence

from laravel_queue_exporter.clients.redis.client import RedisClient
from laravel_queue_exporter.clients.redis.hash_tags import stored_key
from laravel_queue_exporter.collectors.base.collector import CollectorContext
from laravel_queue_exporter.collectors.base.store_keys import is_swept
from laravel_queue_exporter.collectors.horizon.apps import (
    HorizonApp,
    application_of_horizon,
    default_prefixes,
    is_named_after,
)
from laravel_queue_exporter.collectors.horizon.readers.prefixes import HorizonSearch, newest_waiting
from laravel_queue_exporter.collectors.horizon.supervisors import FORGET_SECONDS
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.settings import Application

_STEPS_A_SECOND = 4
_STEPS_OF_ONE_LOOK = 1000
_MAX_SAMPLED = 3


class HorizonFinder:
    """Goes by names first, then by whose jobs a Horizon has recorded."""

    def __init__(
        self,
        address: RedisAddress,
        applications: Sequence[Application],
        client_for: Callable[[RedisAddress], RedisClient],
        context: CollectorContext,
    ) -> None:
        self._applications = applications
        self._client_for = client_for
        self._context = context
        self._search = HorizonSearch(client_for(address))
        self._sweeps = not is_swept(address, context.settings)
        self._swept = self._sweeps or not context.watched
        self._unclaimed: set[str] = set()
        self._first = True
        context.board.listen_for_keys(address.store_identity(), self._note_keys)

    def find(self, seekers: Collection[HorizonApp], taken: Collection[str]) -> list[tuple[str, HorizonApp]]:
        """The prefixes, other than `taken`, that belong to a seeker or are an application's only trace."""
        unnamed = next((app for app in self._applications if not (app.named or app.horizon)), None)
        if not seekers and not unnamed:
            return []
        if self._sweeps:
            self._sweep(seekers)
        names = [name for tenant in seekers for name in (*tenant.prefix_names, tenant.name)]
        stock = (p for name in (*names, *([unnamed.name] if unnamed else [])) for p in default_prefixes(name))
        silences = self._search.silences({*stock, *self._search.candidates}.difference(taken))
        free = sorted((p for p in silences if silences[p] < FORGET_SECONDS), key=silences.__getitem__)
        found: dict[str, tuple[str, HorizonApp]] = {}
        for claim in (self._by_redis_prefix, self._by_name, self._by_jobs, self._as_the_only_one):
            for tenant in seekers:
                if free and tenant.name not in found and (prefix := claim(tenant, free)) is not None:
                    found[tenant.name] = (prefix, tenant)
                    free.remove(prefix)
        return [*found.values(), *(self._on_their_own(free, unnamed).items() if unnamed else ())]

    @property
    def found_closed(self) -> bool:
        return self._search.found_closed

    def is_alive(self, prefix: str) -> bool:
        return self._search.silences([prefix]).get(prefix) == 0

    def _note_keys(self, keys: frozenset[str], scan_ended: bool) -> None:  # noqa: FBT001 - a callback
        self._search.offer(keys)
        self._swept |= scan_ended

    def _sweep(self, seekers: Collection[HorizonApp]) -> None:
        told = {app.name for app in self._applications if app.horizon}
        if any(each.name in told or any(queue.backlog for queue in each.queues) for each in seekers):
            paced = max(round(min(self._context.settings.interval, 10) * _STEPS_A_SECOND), 1)
            self._search.sweep(paced if self._context.watched else _STEPS_OF_ONE_LOOK)
        elif self._first:
            self._search.glance()
        self._first = False

    def _by_redis_prefix(self, tenant: HorizonApp, free: Sequence[str]) -> str | None:
        return next((p for p in free for name in tenant.prefix_names if is_named_after(p, name)), None)

    def _by_name(self, tenant: HorizonApp, free: Sequence[str]) -> str | None:
        return next((prefix for prefix in free if is_named_after(prefix, tenant.name)), None)

    def _by_jobs(self, tenant: HorizonApp, free: Sequence[str]) -> str | None:
        uuids = [lease.uuid for queue in tenant.queues for lease in queue.leases[-1:] if lease.uuid]
        waiting = [(address, key) for queue, address, key in tenant.places() if queue.ready]
        for address, key in waiting[:_MAX_SAMPLED]:
            client = self._client_for(address)
            uuids += newest_waiting(client, [stored_key(client, key)])
        return self._search.recorder_of(uuids[-2 * _MAX_SAMPLED :], free)

    def _as_the_only_one(self, tenant: HorizonApp, free: Sequence[str]) -> str | None:
        """Where the user said that Horizon is here, or named the one app whose prefix is yet to be found."""
        application, *others = self._applications
        if others or len(free) > 1 or application.name != tenant.name or not self._settled:
            return None
        seeking = any(each.driver == "redis" and each.prefix is None for each in application.connections)
        return free[0] if application.horizon or (seeking and not self._reported_owners()) else None

    def _on_their_own(self, free: Sequence[str], unnamed: Application) -> Mapping[str, HorizonApp]:
        """An idle app has no queue keys. A second sight gives the queues' own names time to be reported."""
        waited, self._unclaimed = self._unclaimed, set(free) if self._settled else set()
        named = {app.name for app in self._context.settings.applications if app.named}
        taken = named | self._reported_owners()
        return {
            prefix: HorizonApp(name, unnamed.name)
            for prefix in free
            if (prefix in waited or not self._context.watched)
            and (name := application_of_horizon(prefix)) not in taken
        }

    @property
    def _settled(self) -> bool:
        return self._swept and bool(self._context.board.stores)

    def _reported_owners(self) -> set[str]:
        owners = (owner for notice in self._context.board.stores for owner in notice.owners)
        return {owner.application for owner in owners if owner.connection.driver == "redis"}
