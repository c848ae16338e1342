"""All that is known of one application's Horizon, and its part of the snapshot."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.ownership import Owner
from laravel_queue_exporter.collectors.base.store_clock import Timeline
from laravel_queue_exporter.collectors.horizon.apps import HorizonApp
from laravel_queue_exporter.collectors.horizon.counters import Counters, Rates
from laravel_queue_exporter.collectors.horizon.double_runs import Proofs
from laravel_queue_exporter.collectors.horizon.supervisors import DEPLOY_SECONDS, Supervisors
from laravel_queue_exporter.laravel.queue_owners import owner_of
from laravel_queue_exporter.model.horizon import (
    Completions,
    HorizonQueueView,
    HorizonView,
    Proof,
    ProofCount,
    SavedHorizon,
    total,
)
from laravel_queue_exporter.model.names import OTHER
from laravel_queue_exporter.model.snapshot import QueueView
from laravel_queue_exporter.model.workers import QueuePattern, WorkerFacts

_PROOFS_SHOWN = 100
_DEFAULT_CONNECTION = "redis"


class HorizonTracker:
    """Its parts are given readings, on the store's timeline. It joins them with the application's queues."""

    def __init__(self, saved: SavedHorizon, caps: LabelCaps, *, watched: bool) -> None:
        self.prefix = saved.prefix
        self.app = HorizonApp(saved.application, saved.configured_as)
        self._queue_cap = caps.queues(saved.application)
        self._class_cap = caps.job_classes(saved.application)
        self._folded: dict[tuple[str, str], bool] = {}
        self._metered_on: dict[str, str] = {}
        self.timeline = Timeline(saved.clock_offset)
        self.supervisors = Supervisors(saved)
        self.by_queue = Counters()
        self.by_class = Counters(self._class_cap.label)
        self.rates = Rates()
        self.proofs = Proofs(saved.proofs, self._proof_labels, watched=watched)

    def note_app(self, app: HorizonApp | None) -> None:
        """The last known queues are kept while their store cannot be read, so that no alert resolves."""
        if app and app.readable:
            self.app = app

    @property
    def work_stranded(self) -> bool:
        return any(queue.stranded_seconds for queue in self._queues())

    def worker_facts(self, *, fresh: bool) -> WorkerFacts:
        groups = self.supervisors.groups
        queues = dict.fromkeys(queue for group in groups for queue in group.queues if fresh)
        watched = {owner.connection.name for owner in self.app.owners}
        reported_groups = []
        connections: dict[tuple[str, str], frozenset[str]] = defaultdict(frozenset)
        for group in groups:
            names = {queue: self._as_reported(group.connection, queue) for queue in group.queues}
            for queue, name in names.items():
                connections[name, queue] |= {group.connection}
            for name in dict.fromkeys(names.values()):
                on_store = tuple(queue for queue in names if (names[queue] in watched) == (name in watched))
                reported_groups.append(replace(group, connection=name, queues=on_store))
        return WorkerFacts(
            groups=tuple(reported_groups),
            throughput=self.rates.of(queues),
            pauses=self.supervisors.pauses,
            worker_connections=dict(connections),
            left_unserved=self._own_queues() if self.supervisors.absent else frozenset(),
        )

    def view(self) -> HorizonView | None:
        if (processes := self.supervisors.processes) is None or self.supervisors.forgotten:
            return None
        return HorizonView(
            application=self.app.name,
            prefix=self.prefix,
            state=self.supervisors.state,
            down_seconds=self.supervisors.down_seconds,
            masters=processes.masters,
            supervisors=processes.supervisors,
            queues=tuple(self._queues()),
            job_classes=tuple(sorted(self.by_class.totals.items())),
            proof_counts=tuple(self._proof_counts(processes.at)),
            proofs=tuple(
                replace(proof, at=self.timeline.store_time(proof.at))
                for proof in self.proofs.latest(processes.at)[:_PROOFS_SHOWN]
            ),
        )

    def save(self) -> SavedHorizon:
        return SavedHorizon(
            application=self.app.name,
            configured_as=self.app.configured_as,
            prefix=self.prefix,
            clock_offset=self.timeline.offset,
            alive_at=self.supervisors.alive_at,
            working_at=self.supervisors.working_at,
            seen_at=self.supervisors.read_at,
            absent=self.supervisors.absent,
            pools=self.supervisors.known_pools,
            proofs=self.proofs.latest(self.supervisors.processes.at if self.supervisors.processes else 0),
        )

    def _queues(self) -> Iterator[HorizonQueueView]:
        reported = {(queue.connection, queue.queue): queue for queue in self.app.queues}
        served: dict[tuple[str, str], list[tuple[int | None, int | None]]] = {}
        for (connection, name), workers in self.supervisors.workers().items():
            served.setdefault((self._as_reported(connection, name), name), []).append(workers)
        own = self._own_queues()
        keys = dict.fromkeys([*served, *reported])
        # Horizon counts by queue name alone, so each count goes to one connection.
        connections = {name: connection for connection, name in reversed(keys)}
        for name in self.by_queue.totals:
            connection = connections.get(name) or self._metered_on.get(name, _DEFAULT_CONNECTION)
            self._metered_on[name] = connection
            keys[connection, name] = None
        for key in sorted(keys):
            connection, name = key
            queue, shares = reported.get(key), served.get(key, [])
            may_be_served = key in own or (None, name) in own
            metered = self._metered_on.get(name) == connection
            workers_known = shares or self.supervisors.lists_all_queues or not self.supervisors.working
            yield HorizonQueueView(
                connection=connection,
                queue=name,
                folded=queue.folded if queue else self._is_folded(key),
                workers=total([now for now, _ in shares]) if workers_known else None,
                max_workers=total([most for _, most in shares]) if shares else None,
                completed=self.by_queue.totals[name] if metered else Completions(),
                unserved_jobs=self._unserved(queue, served=may_be_served) if queue else None,
                stranded_seconds=self._stranded(queue, ours=may_be_served or not served) if queue else None,
            )

    def _unserved(self, queue: QueueView, *, served: bool) -> int:
        # Plain workers may serve it beside Horizon, and then it is not stalled.
        untaken = queue.unattended if queue.stalled_seconds is None else queue.stalled_seconds > 0
        return (
            queue.backlog
            if untaken and self.supervisors.lists_all_queues and not (served or queue.paused)
            else 0
        )

    def _stranded(self, queue: QueueView, *, ours: bool) -> float:
        if not ours or queue.paused:
            return 0
        if queue.stalled_seconds is None:  # A single run: nothing has been taken since the last heartbeat.
            down_seconds = self.supervisors.down_seconds
            return down_seconds if queue.unattended and down_seconds >= DEPLOY_SECONDS else 0
        return queue.stalled_seconds if queue.stranded else 0

    def _own_queues(self) -> frozenset[QueuePattern]:
        """A pool on a connection that the settings do not name may be on any store."""
        named = {owner.connection.name for owner in self.app.owners} | self.app.foreign_connections
        served = [(self._as_reported(*key), key[1]) for key in self.supervisors.workers()]
        if not served:
            return frozenset([(None, None)])
        return frozenset((connection if connection in named else None, name) for connection, name in served)

    def _proof_counts(self, now: float) -> Iterator[ProofCount]:
        """A proof's alert ends with that of the breach behind it, once the timers are known to be safe."""
        fixed = {(q.connection, q.queue, job_class) for q in self.app.queues for job_class in q.fixed_classes}
        for count in self.proofs.counts(now):
            is_fixed = (count.connection, count.queue, count.job_class) in fixed
            yield replace(count, recent=0) if is_fixed else count

    def _as_reported(self, connection: str, queue: str) -> str:
        """A queue's keys hold no connection, so a pool serves the queue of that name on its own store."""
        owners = self.app.owners
        if own := next((each for each in owners if each.connection.name == connection), None):
            return owner_of(
                queue, [each for each in owners if _store_of(each) == _store_of(own)]
            ).connection.name
        # Flags call their one connection `redis`, whatever the app calls it.
        if [each.connection.name for each in owners] != [
            _DEFAULT_CONNECTION
        ] or connection in self.app.foreign_connections:
            return connection
        pools = self.supervisors.known_pools
        taken = any(pool.connection == _DEFAULT_CONNECTION and queue in pool.queues for pool in pools)
        return connection if taken else _DEFAULT_CONNECTION

    def _is_folded(self, key: tuple[str, str]) -> bool:
        if key not in self._folded:
            self._folded[key] = not self._queue_cap.admits(key)
        return self._folded[key]

    def _proof_labels(self, proof: Proof) -> tuple[str, str, str]:
        connection = self._as_reported(proof.connection, proof.queue)
        queue = OTHER if self._is_folded((connection, proof.queue)) else proof.queue
        return connection, queue, self._class_cap.label(proof.job_class)


def _store_of(owner: Owner) -> tuple[str, str]:
    return owner.connection.address.store_identity(), owner.prefix
