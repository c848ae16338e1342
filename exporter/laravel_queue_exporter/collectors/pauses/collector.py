"""Runs one cache store, for the pauses that it holds."""

import time
from collections.abc import Collection, Mapping
from typing import Protocol

from laravel_queue_exporter.collectors.base.collector import CollectorContext
from laravel_queue_exporter.collectors.base.health import POLL, SourceHealth
from laravel_queue_exporter.collectors.base.ownership import Owner
from laravel_queue_exporter.collectors.base.store_keys import is_swept
from laravel_queue_exporter.collectors.pauses.keys import cache_prefix_of, keys_to_probe, pauses_in
from laravel_queue_exporter.collectors.pauses.readers.control_keys import control_keys
from laravel_queue_exporter.daemon.scheduler import Task
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.settings import CacheStore
from laravel_queue_exporter.model.snapshot import Report, Unseen
from laravel_queue_exporter.model.workers import WorkerFacts

# A store that was only guessed at, and has never answered, is probably not there.
_GUESS_RETRY_SECONDS = 600
# While a queue looks stalled and has not paged for it yet, a pause is worth a costlier search.
_HURRY_FROM, _HURRY_UNTIL = 10, 360


class _CacheKeys(Protocol):
    def read(self, probes: Collection[str], *, hurry: bool) -> frozenset[str]:
        """The control keys that exist, among `probes` and those that a paced search has found."""

    def close(self) -> None: ...


class PauseSource:
    """One cache store, with each configured application that may use it."""

    def __init__(self, key: str, stores: Mapping[str, CacheStore], context: CollectorContext) -> None:
        self._key = key
        self._stores = stores
        self._context = context
        first = next(iter(stores.values()))
        self._address = first.address
        swept = is_swept(first.address, context.settings)
        self._backend = _open(first, swept=swept)
        self._prefixes = {store.prefix for store in stores.values() if store.prefix is not None}
        self._offered: set[str] = set()
        name = f"The cache on {self._address.server}"
        self.health = SourceHealth(name, context.changed, quiet=True)
        self.tasks = [Task(name, self._poll)]
        if swept:
            context.board.listen_for_keys(key, lambda keys, _: self._offered.update(control_keys(keys)))

    def run_once(self) -> None:
        self._poll()

    def report(self) -> Report:
        given = [name for name, store in self._stores.items() if not store.guessed]
        if given and (error := self.health.error):
            return Report(
                unseen=(Unseen(f"Pauses of {', '.join(given)}", f"{self._address.server}: {error}"),)
            )
        return Report()

    def remember(self, memory: SavedState) -> None:
        """Pauses are in the store."""

    def close(self) -> None:
        self._backend.close()

    def _poll(self) -> float:
        started, interval = time.monotonic(), self._context.settings.interval
        notices = self._context.board.stores
        owners = [
            owner for notice in notices for owner in notice.owners if owner.configured_as in self._stores
        ]
        applications = {owner.application for owner in owners}
        queues = [
            queue for notice in notices for queue in notice.queues or () if queue.application in applications
        ]
        offered = self._offered.copy()
        probes = keys_to_probe(self._prefixes, queues) | offered
        hurry = any(_HURRY_FROM < (queue.stalled_seconds or 0) < _HURRY_UNTIL for queue in queues)
        if (keys := self.health.attempt(POLL, lambda: self._backend.read(probes, hurry=hurry))) is None:
            unlikely = all(store.guessed for store in self._stores.values()) and not self.health.ever_answered
            return _GUESS_RETRY_SECONDS if unlikely and queues else self.health.retry_in(interval)
        self._offered -= offered
        self._prefixes |= set(map(cache_prefix_of, keys))
        notes = {}
        for owner in owners:
            if prefixes := {prefix for prefix in self._prefixes if self._belongs(prefix, owner, owners)}:
                pauses = pauses_in(key for key in keys if cache_prefix_of(key) in prefixes)
                notes[owner.application] = WorkerFacts(pauses=tuple(pauses))
        self._context.board.post_notes(f"pauses {self._key}", notes)
        self.health.note_polled(started)
        self._context.changed()
        return interval - (time.monotonic() - started) if notices else min(interval, 1)

    def _belongs(self, cache_prefix: str, owner: Owner, owners: list[Owner]) -> bool:
        if (given := self._stores[owner.configured_as].prefix) is not None:
            return cache_prefix == given
        if not isinstance(self._address, RedisAddress):
            return True
        # A cache key starts with its app's Redis prefix, and apps may share a server.
        starts = [
            o.prefix for o in owners if o.connection.driver == "redis" and cache_prefix.startswith(o.prefix)
        ]
        on_redis = any(o.connection.driver == "redis" and o.application == owner.application for o in owners)
        return owner.prefix == max(starts, key=len, default=None) if on_redis else not starts


def _open(store: CacheStore, *, swept: bool) -> _CacheKeys:
    if isinstance(store.address, RedisAddress):
        from laravel_queue_exporter.collectors.pauses.readers.redis import RedisCacheKeys

        return RedisCacheKeys(store.address, sweeps=not swept)
    from laravel_queue_exporter.collectors.pauses.readers.sql import DatabaseCacheKeys

    return DatabaseCacheKeys(store.address, store.table)
