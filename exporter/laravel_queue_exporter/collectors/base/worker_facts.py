"""What other collectors know of the workers, applied to one queue."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from laravel_queue_exporter.collectors.base.ownership import Owner
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.horizon import total
from laravel_queue_exporter.model.settings import Timers
from laravel_queue_exporter.model.workers import Pause, PauseCause, Throughput, WorkerFacts, WorkerGroup


@dataclass(frozen=True, slots=True, kw_only=True)
class QueueWorkers:
    """The workers of one queue, as far as they are known."""

    timers: Timers
    paused: bool | None = None
    pause_cause: PauseCause | None = None
    processes: int | None = None
    throughput: Throughput | None = None
    other_queues: frozenset[str] = frozenset()  # That the same workers serve.
    # The longest normal gap between runs, if only a schedule starts its workers. Otherwise 0.
    schedule_gap_seconds: int = 0
    horizon_absent: bool | None = None  # None while nothing is known of a Horizon.


def workers_of(owner: Owner, queue: str, facts: Sequence[WorkerFacts]) -> QueueWorkers:
    name = owner.connection.name
    live = [
        group
        for each in facts
        for group in each.groups
        if queue in group.queues and refers_to(group.connection, name)
    ]
    # What is running outranks what the app's files say should run.
    groups = live or [group for group in owner.connection.workers if queue in group.queues]
    visible = [each.pauses for each in facts if each.pauses is not None]
    # A worker asks whether its own connection is paused.
    through = {real for each in facts for real in each.worker_connections.get((name, queue), ())} or {name}
    causes = [_pause_cause(visible, real, queue) for real in sorted(through)]
    cause = causes[0] if all(causes) else None
    return QueueWorkers(
        timers=_timers(owner.connection.timers, groups),
        paused=cause is not None if visible else None,
        pause_cause=cause,
        processes=total([group.processes for group in live]) if live else None,
        throughput=next(
            (rate for each in facts for rate in each.throughput if live and rate.queue == queue), None
        ),
        other_queues=frozenset(other for group in groups for other in group.queues if other != queue),
        schedule_gap_seconds=min((group.period for group in groups), default=0),
        horizon_absent=_is_left_unserved(owner, queue, facts),
    )


def refers_to(theirs: str | None, ours: str) -> bool:
    """Laravel compares connections exactly. None stands for every connection."""
    return theirs in {None, ours}


def _is_left_unserved(owner: Owner, queue: str, facts: Sequence[WorkerFacts]) -> bool | None:
    known = [each.left_unserved for each in facts if each.left_unserved is not None]
    if not (known and isinstance(owner.connection.address, RedisAddress)):
        return None
    patterns = {(owner.connection.name, queue), (None, queue), (None, None)}
    return any(patterns & each for each in known)


def _pause_cause(visible: Iterable[Iterable[Pause]], connection: str, queue: str) -> PauseCause | None:
    pauses = (pause for each in visible for pause in each)
    return next(
        (p.cause for p in pauses if p.queue in {None, queue} and refers_to(p.connection, connection)), None
    )


def _timers(given: Timers, groups: Sequence[WorkerGroup]) -> Timers:
    """The user's own settings win. Any of the workers may hold a job, so the longest timeout counts."""
    if not groups:
        return given
    longest = _longest(group.timeout for group in groups)
    tries = {group.tries for group in groups}
    return replace(
        given,
        worker_timeout=longest if given.worker_timeout is None else given.worker_timeout,
        worker_tries=tries.pop() if given.worker_tries is None and len(tries) == 1 else given.worker_tries,
        timeout_enforced=all(group.enforces_timeout for group in groups),
    )


def _longest(timeouts: Iterable[int | None]) -> int | None:
    distinct = set(timeouts)
    if 0 in distinct:
        return 0
    return None if None in distinct else max(filter(None, distinct))
