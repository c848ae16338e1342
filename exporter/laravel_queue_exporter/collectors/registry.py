"""Works out from the settings what to poll, so that a store or a server is read once."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial

from laravel_queue_exporter.collectors.base.collector import CollectorContext, Source
from laravel_queue_exporter.collectors.base.ownership import ConfiguredConnection
from laravel_queue_exporter.collectors.base.store_keys import is_swept, key_for_user
from laravel_queue_exporter.collectors.batches.collector import batches_sources
from laravel_queue_exporter.collectors.failed_jobs.collector import FailedJobsSource
from laravel_queue_exporter.collectors.horizon.collector import horizon_sources
from laravel_queue_exporter.collectors.locks.collector import locks_sources
from laravel_queue_exporter.collectors.pauses.collector import PauseSource
from laravel_queue_exporter.collectors.pauses.maintenance import MaintenanceSource
from laravel_queue_exporter.collectors.queues.collector import QueueSource
from laravel_queue_exporter.collectors.redis_server.collector import RedisServerSource
from laravel_queue_exporter.laravel.cache_stores import cache_stores_of
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.readings import QueueCount, QueueKey
from laravel_queue_exporter.model.settings import CacheStore, Settings

# The sources that are open now, by the name of their plan. A reload changes them.
Running = Mapping[str, Sequence[Source]]
_INFO = "INFO "


class Stage(IntEnum):
    """The order of a single look."""

    HINTS = 1  # These name queues that are empty.
    QUEUES = 2
    WORKERS = 3  # These need the queues on the noticeboard.


@dataclass(frozen=True, slots=True)
class Plan:
    """Sources that are opened together. Through a reload they run on if `basis` is still equal."""

    name: str
    stage: Stage
    basis: object
    open: Callable[[CollectorContext], Source | Sequence[Source]]


def plan_sources(settings: Settings, running: Running) -> list[Plan]:
    """`running` is consulted only once the sources run."""
    stores: dict[str, list[ConfiguredConnection]] = defaultdict(list)
    servers: dict[str, RedisAddress] = {}
    for application in settings.applications:
        for connection in application.connections:
            stores[connection.address.store_identity(connection.table)].append(
                ConfiguredConnection(application, connection)
            )
            if isinstance(connection.address, RedisAddress):
                servers.setdefault(connection.address.server_identity, connection.address)
    batches = [(app.name, app.batches) for app in settings.applications if app.batches]
    return [
        *(plan for key, claims in stores.items() for plan in _queue_plans(key, claims, settings, running)),
        *_failed_jobs_plans(settings, running),
        *(Plan(_INFO + key, Stage.HINTS, at, partial(RedisServerSource, at)) for key, at in servers.items()),
        *_pause_plans(settings),
        _plan_of("horizon", horizon_sources, settings),
        _plan_of("locks", locks_sources, settings),
        Plan("batches", Stage.WORKERS, batches, batches_sources),
    ]


def _queue_plans(
    key: str, claims: list[ConfiguredConnection], settings: Settings, running: Running
) -> Iterator[Plan]:
    # An ACL may confine each app's user to its own prefix, so a prefix is read as the first user to name it.
    readers: dict[str | None, str | None] = {}
    by_user: dict[str | None, list[ConfiguredConnection]] = defaultdict(list)
    for claim in claims:
        address = claim.connection.address
        user = address.username if isinstance(address, RedisAddress) else None
        by_user[readers.setdefault(claim.connection.prefix, user)].append(claim)

    def note_sizes(store: str, started: float, ended: float, counts: Mapping[QueueKey, QueueCount]) -> None:
        address = claims[0].connection.address
        for server in running.get(_INFO + address.server_identity, ()):
            if isinstance(server, RedisServerSource) and isinstance(address, RedisAddress):
                server.note_sizes(store, address.database, started, ended, counts)

    on_redis = claims[0].connection.driver == "redis"
    # A discovered prefix must not take the name of any application.
    names = {app.name for app in settings.applications} if on_redis and None in readers else None
    for index, (user, own) in enumerate(by_user.items()):
        name = key_for_user(key, user) if index else key
        others = [prefix for prefix, reader in readers.items() if reader != user and prefix is not None]
        basis = ([(app.name, app.named, connection) for app, connection in own], others, names)
        opener = partial(
            QueueSource, name, own, others_prefixes=others, note_sizes=note_sizes if on_redis else None
        )
        yield Plan(f"queues {name}", Stage.QUEUES, basis, opener)


def _failed_jobs_plans(settings: Settings, running: Running) -> Iterator[Plan]:
    def hint(application: str, connection: str, queue: str) -> None:
        for sources in list(running.values()):
            for source in sources:
                if isinstance(source, QueueSource):
                    source.hint(application, connection, queue)

    for app in settings.applications:
        if table := app.failed_jobs:
            opener = partial(FailedJobsSource, app.name, table, hint=partial(hint, app.name))
            yield Plan(f"failed_jobs {app.name}", Stage.HINTS, table, opener)


def _pause_plans(settings: Settings) -> Iterator[Plan]:
    caches: dict[str, dict[str, CacheStore]] = defaultdict(dict)
    for app in settings.applications:
        for cache in cache_stores_of(app):
            caches[cache.address.store_identity(cache.table)][app.name] = cache
        if file := app.maintenance_file:
            yield Plan(
                f"maintenance {app.name}", Stage.WORKERS, file, partial(MaintenanceSource, app.name, file)
            )
    for key, stores in caches.items():
        swept = is_swept(next(iter(stores.values())).address, settings)
        yield Plan(f"pauses {key}", Stage.WORKERS, (stores, swept), partial(PauseSource, key, stores))


def _plan_of(kind: str, open_all: Callable[[CollectorContext], list[Source]], settings: Settings) -> Plan:
    """For sources that choose their own stores. They are not shown the apps that are known to have none."""
    having = tuple(app for app in settings.applications if kind not in app.lacks)
    shown = replace(settings, applications=having)
    return Plan(kind, Stage.WORKERS, having, lambda context: open_all(replace(context, settings=shown)))
