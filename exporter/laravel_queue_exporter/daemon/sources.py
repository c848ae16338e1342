"""Works out from the settings what to poll, so that a store or a server is read once."""

from collections import defaultdict
from functools import partial

from laravel_queue_exporter.analysis.cache_stores import cache_stores_of
from laravel_queue_exporter.analysis.ownership import Claim
from laravel_queue_exporter.daemon.batches_source import batches_sources
from laravel_queue_exporter.daemon.failed_jobs_source import FailedJobsSource
from laravel_queue_exporter.daemon.horizon_source import horizon_sources
from laravel_queue_exporter.daemon.locks_source import locks_sources
from laravel_queue_exporter.daemon.pause_source import PauseSource
from laravel_queue_exporter.daemon.queue_source import QueueSource
from laravel_queue_exporter.daemon.redis_server_source import RedisServerSource
from laravel_queue_exporter.daemon.source import Source, Surroundings
from laravel_queue_exporter.daemon.store_keys import store_key
from laravel_queue_exporter.model.settings import CacheStore, RedisAddress


def open_sources(surroundings: Surroundings) -> list[Source]:
    stores: dict[str, list[Claim]] = defaultdict(list)
    for application in surroundings.settings.applications:
        for connection in application.connections:
            stores[store_key(connection.address, connection.table)].append(Claim(application, connection))
    servers: dict[str, RedisServerSource] = {}
    queue_sources: list[QueueSource] = []
    for key, claims in stores.items():
        if isinstance(address := claims[0].connection.address, RedisAddress):
            if address.server_identity not in servers:
                servers[address.server_identity] = RedisServerSource(address, surroundings)
            queue_sources += _redis_sources(key, claims, surroundings, servers[address.server_identity])
        else:
            queue_sources.append(QueueSource(key, claims, surroundings))
    return [
        *queue_sources,
        *_failed_jobs_sources(surroundings, queue_sources),
        *servers.values(),
        *_pause_sources(surroundings),
        *horizon_sources(surroundings),
        *locks_sources(surroundings),
        *batches_sources(surroundings),
    ]


def _pause_sources(surroundings: Surroundings) -> list[Source]:
    caches: dict[str, dict[str, CacheStore]] = defaultdict(dict)
    for application in surroundings.settings.applications:
        for cache in cache_stores_of(application):
            caches[store_key(cache.address, cache.table)][application.name] = cache
    return [PauseSource(key, stores, surroundings) for key, stores in caches.items()]


def _redis_sources(
    key: str, claims: list[Claim], surroundings: Surroundings, server: RedisServerSource
) -> list[QueueSource]:
    # An ACL may confine each app's user to its own prefix, so a prefix is read as the first user to name it.
    readers: dict[str | None, str | None] = {}
    by_user: dict[str | None, list[Claim]] = defaultdict(list)
    for claim in claims:
        if isinstance(address := claim.connection.address, RedisAddress):
            by_user[readers.setdefault(claim.connection.prefix, address.username)].append(claim)
    return [
        QueueSource(
            f"{key} {user}" if index else key,
            own,
            surroundings,
            [prefix for prefix, reader in readers.items() if reader != user and prefix is not None],
            server.note_sizes,
        )
        for index, (user, own) in enumerate(by_user.items())
    ]


def _failed_jobs_sources(surroundings: Surroundings, queue_sources: list[QueueSource]) -> list[Source]:
    tables = [(app.name, app.failed_jobs) for app in surroundings.settings.applications if app.failed_jobs]

    def hint(application: str, connection: str, queue: str) -> None:
        for source in queue_sources:
            source.hint(application, connection, queue)

    return [FailedJobsSource(name, table, surroundings, partial(hint, name)) for name, table in tables]
