"""Sorts queues with the worst first, and puts their capacity into words."""

from collections import Counter
from typing import NamedTuple, get_args

from laravel_queue_exporter.laravel.proposal import Proposal, proposal_for
from laravel_queue_exporter.model.quantities import UNKNOWN, duration
from laravel_queue_exporter.model.snapshot import Problem, QueueView, Severity, Snapshot

_QueueKey = tuple[str, str, str]
_SEVERITIES = get_args(Severity)
_STATES = ("firing", "pending", "silenced")
# Runs are timed by polls, so the measurement of a shorter one is too rough to use.
_MIN_USEFUL_RUN_SECONDS = 10
_LONG_JOB_SECONDS = 60
_SHORT_WAIT_SECONDS = 60


class RankedQueue(NamedTuple):
    """A queue, its worst problem, and its failures of the last ten minutes if they are known."""

    view: QueueView
    problem: Problem | None
    failed: int | None

    @property
    def idle(self) -> bool:
        view = self.view
        return not (view.ready or view.delayed or view.reserved or self.failed or self.problem)


def problem_urgency(problem: Problem) -> tuple[int, int]:
    return _STATES.index(problem.state), _SEVERITIES.index(problem.severity)


def ranked_queues(snapshot: Snapshot) -> list[RankedQueue]:
    failures = _recent_failures(snapshot)
    worst: dict[tuple[str | None, ...], Problem] = {}
    for problem in sorted(snapshot.problems, key=problem_urgency):
        worst.setdefault(tuple(map(problem.labels.get, ("application", "connection", "queue"))), problem)
    queues = (RankedQueue(view, worst.get(_key(view)), failures.get(_key(view))) for view in snapshot.queues)
    return sorted(queues, key=_urgency)


def may_be_stalled(queue: QueueView) -> bool:
    unwatched = queue.stalled_seconds is None and queue.unattended
    return unwatched or (not queue.stalled_seconds and queue.possible_stall_seconds >= _LONG_JOB_SECONDS)


def working_queues(queues: tuple[QueueView, ...]) -> list[QueueView]:
    """The queues with measured work. The one that needs the most workers comes first."""
    active = [queue for queue in queues if queue.flow.workers_needed or queue.flow.completions_per_second]
    return sorted(active, key=lambda queue: -(queue.flow.workers_needed or 0))


def short_of_workers(queue: QueueView) -> bool:
    return queue.workers is not None and (queue.flow.workers_needed or 0) > queue.workers


def drain_time(queue: QueueView) -> str:
    if queue.flow.drain_seconds is not None:
        return duration(queue.flow.drain_seconds)
    if queue.flow.completions_per_second is None:
        return UNKNOWN
    # A busy queue always holds a few jobs, though none of them stays for long.
    keeps_up = queue.flow.completions_per_second and (queue.wait_seconds or 0) < _SHORT_WAIT_SECONDS
    return "keeping up" if keeps_up and not queue.flow.growing_seconds else "never"


def proposals(queues: tuple[QueueView, ...]) -> list[tuple[Proposal, QueueView]]:
    """The timers that the measured runs need, with the longest run first."""
    found = [(proposal, queue) for queue in queues if (proposal := proposal_for(queue))]
    useful = [pair for pair in found if pair[0].longest_run_seconds >= _MIN_USEFUL_RUN_SECONDS]
    return sorted(useful, key=lambda pair: -pair[0].longest_run_seconds)


def proposal_text(proposal: Proposal) -> str:
    """The rest of a sentence that starts with the job class's name."""
    return (
        f"ran for {duration(proposal.longest_run_seconds)}, its longest run. It needs a timeout of "
        f"at least {proposal.ladder.timeout}s and a retry_after of {proposal.ladder.retry_after}s."
    )


def _urgency(ranked: RankedQueue) -> tuple[tuple[float, ...], _QueueKey]:
    queue = ranked.view
    figures = (
        *(problem_urgency(ranked.problem) if ranked.problem else (len(_STATES), 0)),
        -(queue.stalled_seconds or 0),
        -may_be_stalled(queue),
        -(queue.wait_seconds or 0),
        -(ranked.failed or 0),
        -queue.backlog,
        ranked.idle,
    )
    return figures, _key(queue)


def _key(queue: QueueView) -> _QueueKey:
    return queue.application, queue.connection, queue.queue


def _recent_failures(snapshot: Snapshot) -> dict[_QueueKey, int]:
    """Leaves out the queues whose failures are unknown: no history, or no readable `failed_jobs`."""
    if snapshot.watched_seconds is None:
        return {}
    recent: Counter[_QueueKey] = Counter()
    for view in snapshot.failed_jobs:
        for failure in view.failures:
            recent[view.application, failure.connection, failure.queue] += failure.recent
    readable = {view.application for view in snapshot.failed_jobs}
    watched = {(queue.application, queue.connection) for queue in snapshot.queues}
    # The app may call a connection by another name than the monitor was given.
    ambiguous = {(app, queue) for app, connection, queue in +recent if (app, connection) not in watched}
    return {
        _key(queue): recent[_key(queue)]
        for queue in snapshot.queues
        if queue.application in readable
        and (recent[_key(queue)] or (queue.application, queue.queue) not in ambiguous)
    }
