"""Counts a store's locks, and finds those with no expiry that have outlived their job."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.job_absence import NEVER, QueueEvidence, judge
from laravel_queue_exporter.collectors.locks.delete_command import delete_command
from laravel_queue_exporter.collectors.locks.names import Holder, lock_class
from laravel_queue_exporter.model.first_seen import FirstSeen
from laravel_queue_exporter.model.locks import (
    EndlessLock,
    HeldLock,
    LockCount,
    LockKind,
    LocksReading,
    LockState,
    LocksView,
    SavedLocks,
    TerminalOnly,
    lock_name,
)
from laravel_queue_exporter.model.names import UNKNOWN_CLASS
from laravel_queue_exporter.model.settings import CacheStore

_EXAMPLES = 10


class _Judged(NamedTuple):
    job_class: str
    kind: LockKind
    state: LockState
    since: float
    key: str


class LockTracker:
    """One lock store."""

    def __init__(self, store: CacheStore, caps: LabelCaps, saved: SavedLocks, *, watched: bool) -> None:
        self._store = store
        self._caps = caps
        self._watched = watched
        self.saved = saved

    def observe(
        self,
        reading: LocksReading,
        holders: Mapping[str, Holder],
        evidence: Mapping[str, QueueEvidence],
        now: float,
    ) -> tuple[LocksView, ...]:
        """A view for each application in `evidence`, which must be from before the reading."""

        @cache
        def no_job_since(application: str, kind: LockKind, job_class: str | None) -> float:
            queues = evidence[application]
            # A listener's or a mail's lock names another class than its payload does.
            seen_as = job_class if job_class in queues.job_classes else None
            return (queues.none_running_since if kind == "overlap" else queues.none_queued_since)(seen_as)

        before, saved = self.saved, SavedLocks()
        seconds = {application: queues.take_observed_seconds() for application, queues in evidence.items()}
        judged: dict[str, list[_Judged]] = {application: [] for application in evidence}
        for lock in reading.locks:
            if (name := lock_name(lock.key)) is None or (holder := holders.get(name.prefix)) is None:
                continue
            known, identity = evidence[holder.application].job_classes, _identity(lock)
            job_class = before.job_classes.get(identity) or lock_class(
                name, known, colon_after_class=holder.colon_after_class
            )
            state: LockState = "expiring"
            first_seen = before.sightings.get(identity, FirstSeen(now))
            # A table's 24-hour lock looks like any other once it has run down.
            if lock.endless or identity in before.sightings:
                limit = no_job_since(holder.application, name.kind, job_class)
                too_new = lock.just_taken and not self._watched
                observed = (
                    before.observed[identity] + seconds[holder.application]
                    if identity in before.observed
                    else 0
                )
                saved.observed[identity] = observed
                saved.sightings[identity], jobless = judge(
                    first_seen, observed, NEVER if too_new else limit, now
                )
                state = "orphaned" if jobless else "unconfirmed"
                if job_class:
                    saved.job_classes[identity] = job_class
            judged[holder.application].append(
                _Judged(job_class or UNKNOWN_CLASS, name.kind, state, first_seen.since, lock.key)
            )
        saved.applications.extend(judged)
        self.saved = saved
        return tuple(self._view(name, locks, now, capped=reading.capped) for name, locks in judged.items())

    def _view(self, application: str, locks: list[_Judged], now: float, *, capped: bool) -> LocksView:
        label = cache(self._caps.job_classes(application).label)
        groups: dict[tuple[str, LockKind, LockState], list[float]] = defaultdict(list)
        for lock in locks:
            groups[label(lock.job_class), lock.kind, lock.state].append(now - lock.since)
        endless = [lock for lock in locks if lock.state != "expiring"]
        endless.sort(key=lambda lock: (lock.state != "orphaned", lock.since, lock.key))
        return LocksView(
            application=application,
            server=self._store.address.server,
            capped=capped,
            counts=tuple(
                LockCount(
                    job_class=job_class,
                    kind=kind,
                    state=state,
                    locks=len(held),
                    held_seconds=max(held) if self._watched and state != "expiring" else None,
                )
                for (job_class, kind, state), held in sorted(groups.items())
            ),
            examples=tuple(
                EndlessLock(
                    job_class=label(lock.job_class),
                    kind=lock.kind,
                    state=lock.state,
                    key=TerminalOnly.of(lock.key),
                    delete_command=TerminalOnly.of(delete_command(self._store, lock.key)),
                )
                for lock in endless[:_EXAMPLES]
            ),
        )


def _identity(lock: HeldLock) -> str:
    return hashlib.blake2b(f"{lock.owner} {lock.key}".encode(), digest_size=12).hexdigest()
