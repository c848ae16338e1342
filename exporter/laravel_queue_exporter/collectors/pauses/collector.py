"""Collects the pauses that one cache store holds."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from laravel_queue_exporter.collectors.base.collector import Collector, CollectorContext, Subscription
from laravel_queue_exporter.collectors.base.facts import (
    ANYONE,
    QueueStalling,
    ScannedKeys,
    StoreFacts,
    WorkersByApplication,
)
from laravel_queue_exporter.collectors.base.ownership import Owner
from laravel_queue_exporter.collectors.base.read_log import POLL
from laravel_queue_exporter.collectors.base.run import Run
from laravel_queue_exporter.collectors.pauses.keys import cache_prefix_of, keys_to_probe, pauses_in
from laravel_queue_exporter.collectors.pauses.readers.control_keys import control_keys
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.settings import CacheStore
from laravel_queue_exporter.model.snapshot import QueueView, Report
from laravel_queue_exporter.model.workers import WorkerFacts

# A store that is only a guess, and has never answered, is probably not there.
_GUESS_RETRY_SECONDS = 600
# While a queue seems stalled and has not paged for it yet, a pause is worth a faster scan.
_FAST_SCAN_FROM, _FAST_SCAN_UNTIL = 10, 360
# Even a database that is left to sleep is asked this often then.
_STALL_RECHECK_SECONDS = 30


class CacheKeys(Protocol):
    """Reads the keys with which Laravel tells workers to pause."""

    def read(self, probes: Collection[str], *, fast: bool) -> frozenset[str]:
        """The control keys that exist, among `probes` and those that a paced scan has found."""

    def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class _StoreDown:
    """A fact: the configured applications for which a store does not answer. There are none while it does."""

    identity: str
    applications: frozenset[str]


class PauseCollector(Collector[CacheKeys]):
    """One cache store, with each application that may use it. The queues report its pauses."""

    quiet = True

    def __init__(
        self, key: str, stores: Mapping[str, Sequence[CacheStore]], context: CollectorContext
    ) -> None:
        self._key = key
        self._stores = stores
        self._context = context
        self._address = next(iter(stores.values()))[0].address
        self._prefixes = {
            store.prefix for own in stores.values() for store in own if store.prefix is not None
        }
        self._scanned_keys: set[str] = set()
        self._polled_at = -math.inf
        self.name = f"The cache on {self._address.server}"
        if given := [name for name, own in stores.items() if not all(store.guessed for store in own)]:
            self.unseen_when_down = (
                f"Pauses are not monitored for {', '.join(given)} on {self._address.server}"
            )

    def subscriptions(self) -> Iterable[Subscription[Any, CacheKeys]]:
        stalls = (Subscription(QueueStalling, name, self._look_for_pause) for name in self._stores)
        return [Subscription(ScannedKeys, self._key, self._note_keys), *stalls]

    def poll(self, run: Run[CacheKeys]) -> float | None:
        self._polled_at = run.started
        stores = self._context.shared.facts(StoreFacts, [*self._stores, ANYONE])
        owners, queues = self._owners_and_queues(stores)
        scanned_keys = self._scanned_keys.copy()
        probes = keys_to_probe(self._prefixes, queues) | scanned_keys
        fast = any(_FAST_SCAN_FROM < (queue.stalled_seconds or 0) < _FAST_SCAN_UNTIL for queue in queues)
        keys = run.read(lambda: run.reader.read(probes, fast=fast))
        self._scanned_keys -= scanned_keys
        self._prefixes |= set(map(cache_prefix_of, keys))
        facts = {owner.application: known for owner in owners if (known := self._facts(keys, owner, owners))}
        run.post(f"pauses {self._key}", WorkersByApplication(facts))
        run.post(self._key, _StoreDown(self._key, frozenset()))
        pending = any(store.pending for store in stores)
        return run.started + min(self._context.settings.interval, 1) if pending else None

    def note_failure(self, run: Run[CacheKeys]) -> float:
        run.post(self._key, _StoreDown(self._key, frozenset(self._stores)))
        unlikely = self.unseen_when_down is None and run.health.last_success_at is None
        _, queues = self._owners_and_queues(self._context.shared.facts(StoreFacts, [*self._stores, ANYONE]))
        return _GUESS_RETRY_SECONDS if unlikely and queues else 0

    def report(self) -> Report:
        return Report()

    def _note_keys(self, _run: Run[CacheKeys], scanned: ScannedKeys) -> None:
        self._scanned_keys.update(control_keys(scanned.keys))

    def _look_for_pause(self, run: Run[CacheKeys], _event: QueueStalling) -> None:
        if run.health.error is None:
            run.wake(POLL, self._polled_at + _STALL_RECHECK_SECONDS)

    def _owners_and_queues(self, stores: list[StoreFacts]) -> tuple[list[Owner], list[QueueView]]:
        owners = [owner for store in stores for owner in store.owners if owner.configured_as in self._stores]
        applications = {owner.application for owner in owners}
        queues = (queue for store in stores for queue in store.queues or ())
        return owners, [queue for queue in queues if queue.application in applications]

    def _facts(self, keys: Collection[str], owner: Owner, owners: list[Owner]) -> WorkerFacts | None:
        """None unless it holds a pause, or would show one of a queue."""
        down = {each.identity for each in self._context.shared.facts(_StoreDown, [owner.configured_as])}
        pauses, sees_pauses = [], False
        for store in self._stores[owner.configured_as]:
            prefixes = {prefix for prefix in self._prefixes if self._belongs(prefix, store, owner, owners)}
            if prefixes and down.issuperset(store.behind):
                found = pauses_in(key for key in keys if cache_prefix_of(key) in prefixes)
                pauses += [pause for pause in found if pause.cause in store.signals]
                sees_pauses |= "queue:pause" in store.signals
        return WorkerFacts(pauses=tuple(pauses)) if pauses or sees_pauses else None

    def _belongs(self, cache_prefix: str, store: CacheStore, owner: Owner, owners: list[Owner]) -> bool:
        if store.prefix is not None:
            return cache_prefix == store.prefix
        if not isinstance(self._address, RedisAddress):
            return True
        # A cache key starts with its app's Redis prefix, and apps may share a server.
        prefixed = [each for each in owners if each.connection.capabilities.has_prefixes]
        matches = [each.prefix for each in prefixed if cache_prefix.startswith(each.prefix)]
        if any(each.application == owner.application for each in prefixed):
            return owner.prefix == max(matches, key=len, default=None)
        return not matches
