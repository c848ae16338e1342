"""Builds each connection's worker groups from an app's files. A value that they disagree on is unknown."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from laravel_queue_exporter.laravel.app_usage import Consumer, store_of, why_unenforced
from laravel_queue_exporter.model.app_config import QueueConnection
from laravel_queue_exporter.model.app_facts import AppFacts
from laravel_queue_exporter.model.app_workers import Deployment, Worker
from laravel_queue_exporter.model.facts import Unknown, value_of
from laravel_queue_exporter.model.workers import WorkerGroup


def live_workers(facts: AppFacts, given: Iterable[Path]) -> tuple[Worker, ...]:
    """The workers that may be running: those in the files that the user gave, or all if none were given."""
    roots = [os.path.realpath(path) for path in given]

    def is_given(worker: Worker) -> bool:
        file = Path(os.path.realpath(facts.config.folder / worker.launch.place.file))
        return any(map(file.is_relative_to, roots))

    if not any(map(is_given, facts.workers)):
        return facts.workers
    return tuple(w for w in facts.workers if is_given(w) or w.launch.deployment.started_by_the_app)


class WorkerGroups:
    """The worker groups that take jobs from one connection's store."""

    def __init__(self, facts: AppFacts, consumers: Sequence[Consumer], connection: QueueConnection) -> None:
        self._facts = facts
        self._connection = connection.name
        self._workers = [c.worker for c in consumers if store_of(c.connection) == store_of(connection)]
        self._workers += (worker for worker in facts.workers if isinstance(worker.connection, Unknown))

    def serving(self, queues: Iterable[str]) -> Iterator[tuple[Worker, WorkerGroup]]:
        wanted = set(queues)
        for worker in self._workers:
            for served in self._priority_lists(worker) if value_of(worker.connection) else ():
                if wanted.intersection(served):
                    yield worker, self._without_conflicts(self._group(worker, served))

    def _priority_lists(self, worker: Worker) -> list[tuple[str, ...]]:
        """A Horizon supervisor that balances gives each queue workers of its own."""
        queues, horizon = value_of(worker.queues) or (), self._facts.config.horizon
        supervisors = (
            value_of(horizon.supervisors) if horizon and worker.command == "horizon:supervisor" else ()
        )
        balances = any(
            one.name == worker.name and value_of(one.balance) in {"simple", "auto"}
            for one in supervisors or ()
        )
        return [(queue,) for queue in queues] if balances else [queues]

    def _group(self, worker: Worker, queues: tuple[str, ...]) -> WorkerGroup:
        unenforced = why_unenforced(worker) or value_of(self._facts.kills_on_timeout) is False
        return WorkerGroup(
            connection=self._connection,
            queues=queues,
            timeout=value_of(worker.timeout),
            tries=value_of(worker.tries),
            enforces_timeout=not unenforced,
            period=worker.launch.period,
        )

    def _without_conflicts(self, group: WorkerGroup) -> WorkerGroup:
        for queue in group.queues:
            candidates = self._possible_worker_sets(queue)
            if _differ({(one.timeout, one.enforces_timeout) for one in workers} for workers in candidates):
                enforced = any(all(one.enforces_timeout for one in workers) for workers in candidates)
                group = replace(group, timeout=None, enforces_timeout=group.enforces_timeout or enforced)
            if _differ({one.tries for one in workers} for workers in candidates):
                group = replace(group, tries=None)
        return group

    def _possible_worker_sets(self, queue: str) -> list[list[WorkerGroup]]:
        """The sets of workers that could be serving a queue. Which set really runs is not known."""
        everywhere: list[WorkerGroup] = []
        uncertain: list[WorkerGroup] = []
        deployments: dict[Deployment, list[WorkerGroup]] = {}
        for worker in self._workers:
            queues, deployment = value_of(worker.queues), worker.launch.deployment
            if queues is not None and queue not in queues:
                continue
            group = self._group(worker, (queue,))
            if queues is None or isinstance(worker.connection, Unknown):
                uncertain.append(group)
            elif deployment.started_by_the_app:
                everywhere.append(group)
            else:
                deployments.setdefault(deployment, []).append(group)
        worker_sets = [[*workers, *everywhere] for workers in deployments.values()] or [everywhere]
        return [*worker_sets, *([*workers, *uncertain] for workers in worker_sets)]


def _differ(sets: Iterable[Iterable[object]]) -> bool:
    return len(set(map(frozenset, sets))) > 1
