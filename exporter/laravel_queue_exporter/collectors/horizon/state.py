"""All that is known of one application's Horizon, and its part of the snapshot."""

from collections.abc import Iterator
from dataclasses import replace

from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.worker_facts import means
from laravel_queue_exporter.collectors.horizon.apps import HorizonApp
from laravel_queue_exporter.collectors.horizon.counters import Counters, Rates
from laravel_queue_exporter.collectors.horizon.double_runs import Proofs
from laravel_queue_exporter.collectors.horizon.supervisors import DEPLOY_SECONDS, Supervisors
from laravel_queue_exporter.model.horizon import (
    Completions,
    HorizonQueueView,
    HorizonView,
    Proof,
    SavedHorizon,
    total,
)
from laravel_queue_exporter.model.names import OTHER
from laravel_queue_exporter.model.snapshot import QueueView
from laravel_queue_exporter.model.workers import WorkerFacts

_PROOFS_SHOWN = 100
_DEFAULT_CONNECTION = "redis"


class HorizonTracker:
    """Is given readings through its parts, and joins them with the application's queues."""

    def __init__(self, memory: SavedHorizon, caps: LabelCaps, *, watched: bool) -> None:
        self.prefix = memory.prefix
        self.tenant = HorizonApp(memory.application, memory.configured_as)
        self._queue_cap = caps.queues(memory.application)
        self._class_cap = caps.job_classes(memory.application)
        self._folded: dict[tuple[str, str], bool] = {}
        self._metered_on: dict[str, str] = {}
        self.fleet = Supervisors(memory)
        self.by_queue = Counters()
        self.by_class = Counters(self._class_cap.label)
        self.rates = Rates()
        self.proofs = Proofs(memory.proofs, self._proof_labels, watched=watched)

    def note_tenant(self, tenant: HorizonApp | None) -> None:
        """The last queues stand while their store cannot be read, so that a page does not resolve."""
        if tenant and tenant.readable:
            self.tenant = tenant

    @property
    def work_stranded(self) -> bool:
        return any(queue.stranded_seconds for queue in self._queues())

    def notes(self, *, fresh: bool) -> WorkerFacts:
        groups = self.fleet.groups
        queues = dict.fromkeys(queue for group in groups for queue in group.queues if fresh)
        pauses = self.fleet.pauses
        if name := self._stand_in:
            groups = tuple(replace(group, connection=name) for group in groups)
            pauses = tuple(replace(pause, connection=name) for pause in pauses)
        return WorkerFacts(groups=groups, throughput=self.rates.of(queues), pauses=pauses)

    def view(self) -> HorizonView | None:
        if (processes := self.fleet.processes) is None or self.fleet.forgotten:
            return None
        return HorizonView(
            application=self.tenant.name,
            prefix=self.prefix,
            state=self.fleet.state,
            down_seconds=self.fleet.down_seconds,
            masters=processes.masters,
            supervisors=processes.supervisors,
            queues=tuple(self._queues()),
            job_classes=tuple(sorted(self.by_class.totals.items())),
            proof_counts=self.proofs.counts(processes.at),
            proofs=self.proofs.latest(processes.at)[:_PROOFS_SHOWN],
        )

    def memory(self) -> SavedHorizon:
        return SavedHorizon(
            application=self.tenant.name,
            configured_as=self.tenant.configured_as,
            prefix=self.prefix,
            alive_at=self.fleet.alive_at,
            working_at=self.fleet.working_at,
            seen_at=self.fleet.read_at,
            unreadable=self.fleet.unreadable,
            pools=self.fleet.known_pools,
            proofs=self.proofs.latest(self.fleet.processes.at if self.fleet.processes else 0),
        )

    @property
    def _stand_in(self) -> str | None:
        """The one connection that is watched, if Horizon knows it by another name: flags say `redis`."""
        names = [owner.connection.name for owner in self.tenant.owners]
        if names != [_DEFAULT_CONNECTION] or any(
            means(p.connection, names[0]) for p in self.fleet.known_pools
        ):
            return None
        return _DEFAULT_CONNECTION

    def _queues(self) -> Iterator[HorizonQueueView]:
        reported = {(queue.connection, queue.queue): queue for queue in self.tenant.queues}
        served: dict[tuple[str, str], list[tuple[int | None, int | None]]] = {}
        for (connection, name), workers in self.fleet.workers().items():
            served.setdefault((self._as_reported(connection, name), name), []).append(workers)
        listed = {name for _, name in served}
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
            metered = self._metered_on.get(name) == connection
            workers_known = shares or self.fleet.lists_all_queues or not self.fleet.working
            yield HorizonQueueView(
                connection=connection,
                queue=name,
                folded=queue.folded if queue else self._is_folded(key),
                workers=total([now for now, _ in shares]) if workers_known else None,
                max_workers=total([most for _, most in shares]) if shares else None,
                completed=self.by_queue.totals[name] if metered else Completions(),
                unserved_jobs=self._unserved(queue, served=name in listed) if queue else None,
                stranded_seconds=self._stranded(queue, ours=name in listed or not listed) if queue else None,
            )

    def _unserved(self, queue: QueueView, *, served: bool) -> int:
        # Plain workers may serve it beside Horizon, and then it is not stalled.
        untaken = queue.unattended if queue.stalled_seconds is None else queue.stalled_seconds > 0
        return (
            queue.backlog if untaken and self.fleet.lists_all_queues and not (served or queue.paused) else 0
        )

    def _stranded(self, queue: QueueView, *, ours: bool) -> float:
        if not ours or queue.paused or self.fleet.down_seconds < DEPLOY_SECONDS:
            return 0
        if queue.stalled_seconds is None:  # One look: nothing has been taken since the last heartbeat.
            return self.fleet.down_seconds if queue.unattended else 0
        return queue.stalled_seconds

    def _as_reported(self, connection: str, queue: str) -> str:
        names = [owner.connection.name for owner in self.tenant.owners]
        if len(names) > 1:
            names = [each.connection for each in self.tenant.queues if each.queue == queue]
        return max(
            (name for name in names if means(connection, name)), key=len, default=self._stand_in or connection
        )

    def _is_folded(self, key: tuple[str, str]) -> bool:
        if key not in self._folded:
            self._folded[key] = not self._queue_cap.admits(key)
        return self._folded[key]

    def _proof_labels(self, proof: Proof) -> tuple[str, str, str]:
        connection = self._as_reported(proof.connection, proof.queue)
        queue = OTHER if self._is_folded((connection, proof.queue)) else proof.queue
        return connection, queue, self._class_cap.label(proof.job_class)
