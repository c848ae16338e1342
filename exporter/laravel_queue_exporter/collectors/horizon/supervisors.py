"""The state of one Horizon's processes over time, and what it means for each queue."""

import math
from collections.abc import Iterator
from dataclasses import replace

from laravel_queue_exporter.collectors.horizon.readings import Processes
from laravel_queue_exporter.model.horizon import (
    HorizonState,
    SavedHorizon,
    SupervisorState,
    SupervisorView,
    total,
)
from laravel_queue_exporter.model.workers import Pause, WorkerGroup

# A deploy takes Horizon away, or one supervisor of several, for less than this.
DEPLOY_SECONDS = 120
FORGET_SECONDS = 86400
# Its workers have this long to boot and take a job, once it is back.
_RETURN_SECONDS = 60


class Supervisors:
    """Masters and supervisors. The pools of a supervisor that has gone are kept, with no workers."""

    def __init__(self, saved: SavedHorizon) -> None:
        self.processes: Processes | None = None
        self.state: HorizonState = "stopped"
        self.alive_at = saved.alive_at
        self.working_at = saved.working_at
        self.forgotten = False
        self.read_at = saved.seen_at
        # When it was first seen working after an absence.
        self.back_at = math.inf if saved.absent else -math.inf
        self._seen_at = dict.fromkeys(saved.pools, saved.working_at or 0)

    def observe(self, processes: Processes, *, work_stranded: bool, observed: float = math.inf) -> None:
        """Of the time since the last reading, only `observed` seconds count."""
        self.processes, self.state, now = processes, _state(processes), processes.at
        if self.read_at is not None and now - self.read_at > observed:
            self._leave_out(now - self.read_at - observed)
        self.back_at = min(self.back_at, now) if self.working else math.inf
        self.read_at = now
        ages = (m.heartbeat_age_seconds for m in processes.masters if m.heartbeat_age_seconds is not None)
        if self.has_master:
            self.alive_at = now
        elif self.alive_at is None:
            self.alive_at = now - min(ages, default=0)
        if self.working or self.working_at is None:
            self.working_at = self.alive_at
        self.forgotten = now - self.alive_at > FORGET_SECONDS and (self.forgotten or not work_stranded)
        if self.working:
            live = [replace(pool, processes=0) for each in self._live for pool in each.pools]
            served = {(pool.connection, queue) for pool in live for queue in pool.queues}
            self._seen_at = {
                pool: at
                for pool, at in self._seen_at.items()
                if now - at < DEPLOY_SECONDS and not served >= {(pool.connection, q) for q in pool.queues}
            } | dict.fromkeys(live, now)

    @property
    def has_master(self) -> bool:
        return self.state not in {"dead", "stopped"}

    @property
    def working(self) -> bool:
        return self.state in {"running", "paused"}

    @property
    def absent(self) -> bool:
        """It has no workers, or has only just started them."""
        return (self.read_at or 0) < self.back_at + _RETURN_SECONDS

    @property
    def down_seconds(self) -> float:
        """At least 1 in an outage, so that 0 always means there is none."""
        if self.working or self.processes is None:
            return 0
        return max(self.processes.at - (self.working_at or self.processes.at), 1)

    @property
    def known_pools(self) -> tuple[WorkerGroup, ...]:
        return tuple(self._seen_at)

    @property
    def groups(self) -> tuple[WorkerGroup, ...]:
        live = [pool for each in self._live for pool in each.pools]
        present = {replace(pool, processes=0) for pool in live}
        return (*live, *(pool for pool in self._seen_at if pool not in present))

    @property
    def pauses(self) -> tuple[Pause, ...]:
        """A queue is paused only if every supervisor that lists it is."""
        paused = self._queues_of("paused") - self._queues_of("running")
        return tuple(Pause("horizon", *queue) for queue in sorted(paused))

    @property
    def lists_all_queues(self) -> bool:
        """Whether a queue that is in no pool is known to have no supervisor."""
        return self.working and all(each.pools for each in self._live)

    def workers(self) -> dict[tuple[str, str], tuple[int | None, int | None]]:
        """For each connection and queue, its workers and the most that it can be given."""
        shares: dict[tuple[str, str], list[tuple[int | None, int | None]]] = {
            (pool.connection, queue): [] for pool in self._seen_at for queue in pool.queues
        }
        for supervisor in self._live:
            for pool in supervisor.pools:
                for queue in pool.queues:
                    share = (pool.processes, _max_workers_in_a_pool(supervisor))
                    shares.setdefault((pool.connection, queue), []).append(share)
        return {
            queue: (total([now for now, _ in each]), total([most for _, most in each]) if each else None)
            for queue, each in shares.items()
        }

    def _leave_out(self, seconds: float) -> None:
        self.alive_at = self.alive_at and self.alive_at + seconds
        self.working_at = self.working_at and self.working_at + seconds
        self._seen_at = {pool: at + seconds for pool, at in self._seen_at.items()}

    def _queues_of(self, state: SupervisorState) -> set[tuple[str, str]]:
        pools = (pool for each in self._live if each.state == state for pool in each.pools)
        return {(pool.connection, queue) for pool in pools for queue in pool.queues}

    @property
    def _live(self) -> Iterator[SupervisorView]:
        return (
            each for each in (self.processes.supervisors if self.processes else ()) if each.state != "dead"
        )


def _state(processes: Processes) -> HorizonState:
    if all(master.state == "dead" for master in processes.masters):
        return "dead" if processes.masters else "stopped"
    states = {supervisor.state for supervisor in processes.supervisors}
    if "running" in states:
        return "running"
    return "paused" if "paused" in states else "no_supervisors"


def _max_workers_in_a_pool(supervisor: SupervisorView) -> int | None:
    """Divides `maxProcesses` in the same way as Horizon's AutoScaler."""
    most, least, pools = supervisor.max_workers, supervisor.min_workers, len(supervisor.pools)
    if most is None or pools == 1:
        return most
    if supervisor.balance == "simple":
        return math.ceil(most / pools)
    return None if least is None else max(most - (pools - 1) * least, least)
