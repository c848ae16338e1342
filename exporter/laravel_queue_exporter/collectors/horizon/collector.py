"""Runs the Horizons of one Redis database."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from laravel_queue_exporter.clients.redis.client import RedisClient
from laravel_queue_exporter.collectors.base.collector import CollectorContext, Source
from laravel_queue_exporter.collectors.base.health import POLL, SourceHealth
from laravel_queue_exporter.collectors.base.store_keys import key_for_user
from laravel_queue_exporter.collectors.horizon.apps import HorizonApp
from laravel_queue_exporter.collectors.horizon.discovery import HorizonFinder
from laravel_queue_exporter.collectors.horizon.instance import HorizonReader
from laravel_queue_exporter.daemon.scheduler import Task
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.horizon import SavedHorizon
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.settings import Application
from laravel_queue_exporter.model.snapshot import Report, SourceKind, Unseen

# The first polls follow each other quickly, as the queues' owners are not reported yet.
_QUICK_POLLS = 3


def horizon_sources(context: CollectorContext) -> list[Source]:
    """One for each database and user, where Horizon is said to be or a connection's queues are."""
    addresses: dict[str, RedisAddress] = {}
    applications: dict[str, dict[str, Application]] = defaultdict(dict)
    for app in context.settings.applications:
        for address in [app.horizon.address] if app.horizon else [each.address for each in app.connections]:
            if isinstance(address, RedisAddress):
                addresses.setdefault(_key_of(address), address)
                applications[_key_of(address)][app.name] = app
    return [
        HorizonSource(address, list(applications[key].values()), context)
        for key, address in addresses.items()
    ]


def _key_of(address: RedisAddress) -> str:
    return key_for_user(address.store_identity(), address.username)


class HorizonSource:
    """Reports nothing for an application whose Horizon is neither configured nor found."""

    def __init__(
        self, address: RedisAddress, applications: Sequence[Application], context: CollectorContext
    ) -> None:
        self._address = address
        self._key = _key_of(address)
        self._applications = {app.name: app for app in applications}
        self._context = context
        self._clients: dict[RedisAddress, RedisClient] = {}
        self._finder = HorizonFinder(address, applications, self._client_for, context)
        self._told = [app.name for app in applications if app.horizon]
        self._given = {
            app.name: app.horizon.prefix
            for app in context.settings.applications
            if app.horizon and app.horizon.prefix is not None
            if app.horizon.address.store_identity() == address.store_identity()
        }
        self._readers: dict[str, HorizonReader] = {}  # By application. Replaced whole.
        # A `source_up` stays once it has been shown: an alert whose source has vanished never resolves.
        self._shown: frozenset[tuple[str, SourceKind]] = frozenset((name, "horizon") for name in self._told)
        self._polls = 0
        self._restore()
        name = f"Horizon on {address.server}"
        self.health = SourceHealth(name, context.urgent, quiet=not self._told)
        self.tasks = [Task(name, self._poll)]

    def run_once(self) -> None:
        self._poll()

    def report(self) -> Report:
        error, readers = self.health.error, self._readers
        sources = tuple(
            self.health.view(name, "", self._address.server, kind, error)
            for name, kind in sorted(self._shown)
        )
        if error:
            return Report(sources=sources)
        tenants = self._tenants() if readers else {}
        reports = [readers[name].report(tenants.get(name)) for name in sorted(readers)]
        return Report(
            sources=sources,
            horizon=tuple(view for report in reports for view in report.horizon),
            failed_jobs=tuple(view for report in reports for view in report.failed_jobs),
            unseen=(*self._not_found(readers), *(unseen for report in reports for unseen in report.unseen)),
        )

    def remember(self, memory: SavedState) -> None:
        for reader in self._readers.values():
            reader.remember(memory, self._key)

    def close(self) -> None:
        for client in self._clients.values():
            client.close()

    def _not_found(self, found: Collection[str]) -> Iterator[Unseen]:
        server, advice = self._address.server, "give its `prefix` in the config file"
        if self._finder.found_closed and (not found or self._tenants().keys() - set(found)):
            why = f"this user may not read what may be its keys; {advice}, and run `grants` again"
            yield Unseen(f"A Horizon on {server}", why)
        for name in self._told:
            if name not in found:
                yield Unseen(f"Horizon of {name}", f"none was found on {server}; if it is there, {advice}")

    def _client_for(self, address: RedisAddress) -> RedisClient:
        if address not in self._clients:
            self._clients[address] = RedisClient(address)
        return self._clients[address]

    def _restore(self) -> None:
        seeks = any(c.prefix is None for app in self._applications.values() for c in app.connections)
        for key, kept in self._context.memory.horizon.items():
            ours = kept.configured_as in self._applications if kept.configured_as else seeks
            owner = next((name for name, prefix in self._given.items() if prefix == kept.prefix), None)
            as_given = owner == kept.application or (owner is None and kept.application not in self._given)
            if key == f"{self._key} {kept.prefix}" and ours and as_given:
                self._adopt(kept)
        for name in self._given.keys() & self._applications.keys() - self._readers.keys():
            self._adopt(SavedHorizon(application=name, configured_as=name, prefix=self._given[name]))

    def _adopt(self, memory: SavedHorizon) -> None:
        reader = HorizonReader(memory, self._address, self._client_for, self._context)
        others = {name: each for name, each in self._readers.items() if each.prefix != memory.prefix}
        self._readers = others | {memory.application: reader}
        kinds: list[SourceKind] = ["horizon", "failed_jobs"] if reader.counts_failures else ["horizon"]
        self._shown |= {(memory.application, kind) for kind in kinds}

    def _poll(self) -> float:
        started, interval = time.monotonic(), self._context.settings.interval
        read = self.health.attempt(POLL, self._read)
        notes = {name: reader.notes(fresh=bool(read)) for name, reader in self._readers.items()}
        self._context.board.post_notes(f"horizon {self._key}", notes)
        if not read:
            for reader in self._readers.values():
                reader.note_outage()
            return self.health.retry_in(interval)
        self.health.note_polled(started)
        if self._shown:
            self._context.changed()
        self._polls += 1
        return min(interval, 1) if self._polls <= _QUICK_POLLS else interval - (time.monotonic() - started)

    def _read(self) -> bool:
        tenants, polled = self._tenants(), self._readers
        for name, reader in polled.items():
            reader.poll(tenants.get(name))
        self._readers = {name: r for name, r in polled.items() if name in self._given or not r.forgotten}
        self._find(tenants)
        for name, reader in self._readers.items():
            if reader is not polled.get(name):
                reader.poll(tenants.get(name))
        return True

    def _find(self, tenants: dict[str, HorizonApp]) -> None:
        # An application whose Horizon has gone may have moved it to another prefix.
        settled = {*self._given, *(name for name, reader in self._readers.items() if reader.has_master)}
        seekers = [tenant for name, tenant in tenants.items() if name not in settled]
        taken = {*self._given.values(), *(r.prefix for name, r in self._readers.items() if name in tenants)}
        held = {reader.prefix for reader in self._readers.values()}
        for prefix, tenant in self._finder.find(seekers, taken):
            if tenant.name not in tenants and (prefix in held or tenant.name in self._readers):
                continue
            if tenant.name in self._readers and not self._finder.is_alive(prefix):
                continue
            self._adopt(
                SavedHorizon(application=tenant.name, configured_as=tenant.configured_as, prefix=prefix)
            )

    def _tenants(self) -> dict[str, HorizonApp]:
        tenants = {name: HorizonApp(name, name) for name, app in self._applications.items() if app.named}
        for notice in self._context.board.stores:
            for owner in notice.owners:
                address = owner.connection.address
                if isinstance(address, RedisAddress) and (
                    owner.configured_as in self._applications
                    or (not owner.configured_as and _key_of(address) == self._key)
                ):
                    tenant = tenants.setdefault(
                        owner.application, HorizonApp(owner.application, owner.configured_as)
                    )
                    tenant.owners.append(owner)
                    tenant.readable &= notice.queues is not None
                    tenant.queues += (
                        queue
                        for queue in notice.queues or ()
                        if (queue.application, queue.connection) == (owner.application, owner.connection.name)
                    )
        return tenants
