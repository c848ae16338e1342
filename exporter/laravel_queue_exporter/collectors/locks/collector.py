"""Collects the job locks that one cache store holds."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from laravel_queue_exporter.collectors.base.application_queues import queues_of
from laravel_queue_exporter.collectors.base.collector import Collector, CollectorContext, Source, Subscription
from laravel_queue_exporter.collectors.base.facts import ANYONE, ScannedKeys, StoreFacts, all_answered
from laravel_queue_exporter.collectors.base.health import Health, NotReadyError
from laravel_queue_exporter.collectors.base.job_absence import QueueEvidence
from laravel_queue_exporter.collectors.base.observed_time import ObservedTime
from laravel_queue_exporter.collectors.base.run import Run
from laravel_queue_exporter.collectors.locks.names import LockUser, holders_of
from laravel_queue_exporter.collectors.locks.state import LockTracker
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.locks import MAX_LOCKS, LocksReading, LocksView, SavedLocks, lock_name
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.snapshot import Report, Unseen

# A store that is only a guess, and has never answered, is probably not there.
_GUESS_RETRY_SECONDS = 60
# The queues' first answers are waited for this long.
_START_SECONDS = 5
# After a restart a scan must find the saved locks again. They are waited for this long.
_FIRST_SCAN_SECONDS = 900


class LocksReader(Protocol):
    """Reads one store's locks."""

    @property
    def scanned_once(self) -> bool:
        """Whether a scan has passed every key once."""

    @property
    def spacing(self) -> float:
        """The least number of seconds between reads."""

    def offer(self, keys: Iterable[str], scan_ended: bool) -> None:  # noqa: FBT001
        """Accepts keys that another collector's scan has found. It does no I/O."""

    def read(self) -> LocksReading: ...

    def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class _StoreInUse:
    """A fact: the configured applications of a store that is known to hold locks."""

    applications: frozenset[str]


class LocksCollector(Collector[LocksReader]):
    """One store. If it is a guess, it is reported only once it has held a lock.

    An application can have several guesses. If none is in use, the one that `speaks_for` it reports that.
    """

    def __init__(
        self, key: str, users: Sequence[LockUser], speaks_for: Collection[str], context: CollectorContext
    ) -> None:
        self._key = key
        self._users = users
        self._names = frozenset(user.application.name for user in users)
        self._speaks_for = speaks_for
        self._context = context
        self._store = users[0].store
        self._server = self._store.address.server
        given = [user.application.name for user in users if not user.store.guessed]
        saved = context.saved.locks.get(key, SavedLocks())
        saved = replace(saved, applications=list(dict.fromkeys([*given, *saved.applications])))
        self._tracker = LockTracker(self._store, context.caps, saved, watched=context.watched)
        self._evidence: dict[str, QueueEvidence] = {}
        self._observed = ObservedTime()
        self._views: tuple[LocksView, ...] = ()
        self._scanned = False
        self._started_at = self._judged_at = -math.inf
        self.name = f"The locks on {self._server}"
        self.quiet = not self._in_use

    def subscriptions(self) -> Iterable[Subscription[ScannedKeys, LocksReader]]:
        return [Subscription(ScannedKeys, self._store.address.store_identity(), _offer_keys)]

    def start(self, run: Run[LocksReader]) -> None:
        self._started_at = run.started
        self._post_use(run)

    def poll(self, run: Run[LocksReader]) -> float:
        due_at = self._poll(run, self._observed.take()) or run.pacer.next_poll(
            run.started, self.idle_intervals
        )
        return self._observed.note_polled(run.started, due_at)

    def _poll(self, run: Run[LocksReader], observed: float) -> float | None:
        # On Redis, the prefix of a lock can be that of any application's queues.
        names = None if isinstance(self._store.address, RedisAddress) else [*self._names, ANYONE]
        stores = self._context.shared.facts(StoreFacts, names)
        for name, evidence in self._evidence.items():
            evidence.observe(
                queues_of(name, self._context.shared, self._context.settings), run.started, observed
            )
        if run.started < self._judged_at + run.reader.spacing:
            return None
        scanned_before = run.reader.scanned_once
        reading = run.read(run.reader.read)
        self._scanned = run.reader.scanned_once
        waited = run.started - self._started_at
        owners_known = all_answered(stores) or not self._context.watched or waited > _START_SECONDS
        # Judging before the scan has ended would drop the saved locks that it has not reached.
        has_saved_locks = self._tracker.saved.sightings and not self._views and waited < _FIRST_SCAN_SECONDS
        if has_saved_locks and not (owners_known and scanned_before):
            raise NotReadyError("the first scan of its keys has not ended")
        if not owners_known:
            return run.started + min(self._context.settings.interval, 0.5)
        self._judged_at = run.started
        self._judge(reading, stores, run.answered_at)
        self._post_use(run)
        if (
            any(count.state == "unconfirmed" for view in self._views for count in view.counts)
            or not self._scanned
        ):
            run.note_activity()
        return None

    def note_failure(self, run: Run[LocksReader]) -> float:
        return 0 if self._in_use or run.health.last_success_at else _GUESS_RETRY_SECONDS

    def sources(self) -> Iterable[Source]:
        return [Source(name, "", self._server, "locks") for name in self._tracker.saved.applications]

    def report(self) -> Report:
        if any(view.capped for view in self._views):
            why = f"At most {MAX_LOCKS:,} locks are read. Those with no expiry are read first."
        elif self._in_use and not self._scanned:
            why = "The first scan of its keys has not finished."
        else:
            return Report(locks=self._views)
        unseen = Unseen(f"Some locks may be missed on {self._server}", why)
        return Report(locks=self._views, unseen=(unseen,))

    def blind_spots(self) -> Iterator[Unseen]:
        served = {
            name
            for store in self._context.shared.facts(_StoreInUse, self._speaks_for)
            for name in store.applications
        }
        for application, _ in self._users:
            if application.name in self._speaks_for and application.name not in served:
                whose = f" for {application.name}" if application.named else ""
                yield Unseen(
                    f"Job locks are not monitored{whose}",
                    "No lock was found on the queues' server, and a file cache cannot be read. "
                    "Set --app, or `locks` in the config file.",
                )

    def save(self, _health: Health) -> SavedState:
        return SavedState(locks={self._key: self._tracker.saved})

    @property
    def _in_use(self) -> bool:
        return bool(self._tracker.saved.applications)

    def _post_use(self, run: Run[LocksReader]) -> None:
        run.post(self._key, _StoreInUse(self._names if self._in_use else frozenset()))

    def _judge(self, reading: LocksReading, stores: Sequence[StoreFacts], now: float) -> None:
        owners = [owner for store in stores for owner in store.owners]
        prefixes = {parts.prefix for lock in reading.locks if (parts := lock_name(lock.key))}
        holders = holders_of(prefixes, self._users, owners)
        current = self._names | {owner.application for owner in owners}
        names = {holder.application for holder in holders.values()}
        names |= current.intersection(self._tracker.saved.applications)
        for name in names - self._evidence.keys():
            self._evidence[name] = QueueEvidence(watched=self._context.watched)
            self._evidence[name].observe(queues_of(name, self._context.shared, self._context.settings), now)
        self._evidence = {name: self._evidence[name] for name in sorted(names)}
        self._views = self._tracker.observe(reading, holders, self._evidence, now)


def _offer_keys(run: Run[LocksReader], scanned: ScannedKeys) -> None:
    run.reader.offer(scanned.keys, scanned.scan_ended)
