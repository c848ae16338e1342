"""Runs one cache store, for the job locks that it holds."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from laravel_queue_exporter.collectors.base.application_queues import queues_of
from laravel_queue_exporter.collectors.base.collector import CollectorContext, Source
from laravel_queue_exporter.collectors.base.health import POLL, SourceHealth
from laravel_queue_exporter.collectors.base.job_absence import QueueEvidence
from laravel_queue_exporter.collectors.base.shared_state import StoreFacts
from laravel_queue_exporter.collectors.base.store_keys import is_swept, key_for_user
from laravel_queue_exporter.collectors.locks.names import LockUser, holders_of
from laravel_queue_exporter.collectors.locks.state import LockTracker
from laravel_queue_exporter.daemon.scheduler import Task
from laravel_queue_exporter.laravel.cache_stores import lock_stores_of
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.locks import MAX_LOCKS, LocksReading, LocksView, SavedLocks, lock_name
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.settings import CacheStore
from laravel_queue_exporter.model.snapshot import Report, Unseen

# A store that was only guessed at, and has never answered, is probably not there.
_GUESS_RETRY_SECONDS = 60
_START_SECONDS = 5
# After a restart, the locks that were known are waited for this long: a sweep must find them again.
_SEARCH_PATIENCE_SECONDS = 900


class _LockStore(Protocol):
    @property
    def searched(self) -> bool:
        """Whether every key has been passed once."""

    @property
    def spacing(self) -> float:
        """The least rest between reads."""

    def read(self) -> LocksReading: ...

    def close(self) -> None: ...


def locks_sources(context: CollectorContext) -> list[Source]:
    stores: dict[str, list[LockUser]] = defaultdict(list)
    for application in context.settings.applications:
        for store in lock_stores_of(application):
            # An ACL may confine each app's user to its own keys.
            user = store.address.username if isinstance(store.address, RedisAddress) else None
            key = key_for_user(store.address.store_identity(store.table), user)
            if application not in (each.application for each in stores[key]):
                stores[key].append(LockUser(application, store))
    sources: list[LocksSource] = []
    # Each is given this list as its peers, and reads it only once it is whole.
    sources.extend(LocksSource(key, users, context, sources) for key, users in stores.items())
    return list(sources)


class LocksSource:
    """One store. A guessed one is reported only once it has been seen to hold a lock."""

    def __init__(
        self, key: str, users: Sequence[LockUser], context: CollectorContext, peers: Sequence["LocksSource"]
    ) -> None:
        self._key = key
        self._users = users
        self._context = context
        self._peers = peers
        store = users[0].store
        self._server = store.address.server
        self._backend = _open(store, context)
        self._given = [user.application.name for user in users if not user.store.guessed]
        memory = context.memory.locks.get(key, SavedLocks())
        memory = replace(memory, applications=list(dict.fromkeys([*self._given, *memory.applications])))
        self._watch = LockTracker(store, context.caps, memory, watched=context.watched)
        self._evidence: dict[str, QueueEvidence] = {}
        self._views: tuple[LocksView, ...] = ()
        self._started_at = time.monotonic()
        self._read_at = float("-inf")
        name = f"The locks on {self._server}"
        self.health = SourceHealth(name, context.changed, quiet=not memory.applications)
        self.tasks = [Task(name, self._poll)]

    def run_once(self) -> None:
        self._poll()

    def report(self) -> Report:
        error, applications = self.health.error, self._watch.memory.applications
        if error is None and self._awaiting_search:
            error = "the first sweep of its keys has not ended"
        return Report(
            sources=tuple(self.health.view(name, "", self._server, "locks", error) for name in applications),
            locks=() if error else self._views,
            unseen=tuple(self._unseen()),
        )

    def remember(self, memory: SavedState) -> None:
        memory.locks[self._key] = self._watch.memory

    def close(self) -> None:
        self._backend.close()

    @property
    def in_use(self) -> bool:
        return bool(self._watch.memory.applications)

    def may_serve(self, application: str) -> bool:
        return any(user.application.name == application for user in self._users)

    @property
    def _awaiting_search(self) -> bool:
        waited = time.monotonic() - self._started_at
        return bool(self._watch.memory.sightings) and not self._views and waited < _SEARCH_PATIENCE_SECONDS

    def _unseen(self) -> list[Unseen]:
        what, unseen = f"Further locks on {self._server}", []
        if any(view.capped for view in self._views):
            unseen.append(Unseen(what, f"at most {MAX_LOCKS:,} are read, those with no expiry first"))
        elif self.in_use and not self._backend.searched and self.health.error is None:
            unseen.append(Unseen(what, "no sweep of its keys has ended yet"))
        for user in self._users:
            stores = [peer for peer in self._peers if peer.may_serve(user.application.name)]
            if stores[0] is self and not any(peer.in_use for peer in stores):
                why = "none was found beside its queues, and a file cache cannot be read; give --app, or "
                whose = f"The job locks of {user.application.name}" if user.application.named else "Job locks"
                unseen.append(Unseen(whose, why + "`locks` in the config file"))
        return unseen

    def _poll(self) -> float:
        started, interval = time.monotonic(), self._context.settings.interval
        notices = self._context.board.stores
        for name, evidence in self._evidence.items():
            evidence.observe(queues_of(name, notices), time.time())
        if started < self._read_at + self._backend.spacing:
            return interval
        searched = self._backend.searched
        if (reading := self.health.attempt(POLL, self._backend.read)) is None:
            unlikely = not (self.in_use or self.health.ever_answered)
            return _GUESS_RETRY_SECONDS if unlikely else self.health.retry_in(interval)
        # Until the queues have reported, it is not known whose prefix is whose.
        posted = bool(notices) or not self._context.watched or started > self._started_at + _START_SECONDS
        if posted and (searched or not self._awaiting_search):
            self._read_at = started
            self._judge(reading, notices)
        self.health.note_polled(started)
        self._context.changed()
        return interval - (time.monotonic() - started) if posted else min(interval, 0.5)

    def _judge(self, reading: LocksReading, notices: Sequence[StoreFacts]) -> None:
        now = time.time()
        owners = [owner for notice in notices for owner in notice.owners]
        prefixes = {parts.prefix for lock in reading.locks if (parts := lock_name(lock.key))}
        holders = holders_of(prefixes, self._users, owners)
        current = {user.application.name for user in self._users} | {owner.application for owner in owners}
        names = {holder.application for holder in holders.values()}
        names |= current.intersection(self._watch.memory.applications)
        for name in names - self._evidence.keys():
            self._evidence[name] = QueueEvidence(watched=self._context.watched)
            self._evidence[name].observe(queues_of(name, notices), now)
        self._evidence = {name: self._evidence[name] for name in sorted(names)}
        self._views = self._watch.observe(reading, holders, self._evidence, now)


def _open(store: CacheStore, context: CollectorContext) -> _LockStore:
    if isinstance(store.address, RedisAddress):
        from laravel_queue_exporter.collectors.locks.readers.redis import RedisLocks

        swept = is_swept(store.address, context.settings)
        locks = RedisLocks(store.address, sweeps=not swept)
        if swept:
            context.board.listen_for_keys(store.address.store_identity(), locks.offer)
        return locks
    from laravel_queue_exporter.collectors.locks.readers.sql import DatabaseLocks

    return DatabaseLocks(store.address, store.table)
