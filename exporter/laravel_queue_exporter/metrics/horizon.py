"""The metrics of Horizon. No label holds a master's name, which changes at every start."""

from collections.abc import Callable, Iterable, Iterator
from operator import add
from typing import get_args

from laravel_queue_exporter.metrics.metric import PREFIX, Merge, Metric, Sample
from laravel_queue_exporter.metrics.queues import QUEUE_LABELS, queue_labels
from laravel_queue_exporter.model.horizon import (
    HorizonQueueView,
    HorizonView,
    MasterState,
    ProofCount,
    ProofKind,
    SupervisorState,
)
from laravel_queue_exporter.model.names import OTHER
from laravel_queue_exporter.model.snapshot import Snapshot


def _of_horizon(
    name: str,
    text: str,
    labels: tuple[str, ...],
    parts: Callable[[HorizonView], Iterable[Sample]],
    merge: Merge = add,
) -> Metric:
    def samples(snapshot: Snapshot) -> Iterator[Sample]:
        for view in snapshot.horizon:
            for more, value in parts(view):
                yield (view.application, *more), value

    return Metric(PREFIX + name, text, ("application", *labels), samples, merge)


def _of_queue(
    name: str, text: str, value: Callable[[HorizonQueueView], float | None], merge: Merge = add
) -> Metric:
    def parts(view: HorizonView) -> Iterator[Sample]:
        return (((q.connection, OTHER if q.folded else q.queue), value(q)) for q in view.queues)

    return _of_horizon(name, text, QUEUE_LABELS[1:], parts, merge)


def _stranded(snapshot: Snapshot) -> Iterator[Sample]:
    """A queue and its Horizon are read apart. Either gives the series, so that no stall pages beside it."""
    for view in snapshot.horizon:
        for each in view.queues:
            yield (
                (view.application, each.connection, OTHER if each.folded else each.queue),
                each.stranded_seconds,
            )
    yield from ((queue_labels(queue), queue.stalled_seconds) for queue in snapshot.queues if queue.stranded)


def _of_proofs(name: str, text: str, kind: ProofKind, value: Callable[[ProofCount], int]) -> Metric:
    def parts(view: HorizonView) -> Iterator[Sample]:
        return (((c.connection, c.queue, c.job_class), value(c)) for c in view.proof_counts if c.kind == kind)

    return _of_horizon(name, text, (*QUEUE_LABELS[1:], "job_class"), parts)


def _by_state(states: Iterable[str], seen: list[str]) -> list[Sample]:
    return [((state,), seen.count(state)) for state in states]


def _clock_skew(view: HorizonView) -> float | None:
    skews = (master.clock_skew_seconds for master in view.masters)
    return max((skew for skew in skews if skew is not None), key=abs, default=None)


DOWN = _of_horizon(
    "horizon_down_seconds",
    "How long Horizon has had no master or no supervisor, in seconds.",
    (),
    lambda view: [((), view.down_seconds)],
    min,
)
STRANDED = Metric(
    PREFIX + "horizon_stranded_seconds",
    "How long a queue that Horizon served has been stalled, in seconds, if Horizon's absence is the cause.",
    QUEUE_LABELS,
    _stranded,
    max,
)
UNSERVED = _of_queue(
    "horizon_unserved_jobs",
    "Number of jobs that wait, with none being taken, on a queue that no Horizon supervisor lists.",
    lambda queue: queue.unserved_jobs,
)
RECENT_DOUBLE_RUNS = _of_proofs(
    "recent_double_runs",
    "Number of jobs that Horizon's records showed, in the last hour, to have run twice.",
    "double_run",
    lambda c: c.recent,
)
RECENT_FAILED_BUT_FINISHED = _of_proofs(
    "recent_failed_but_finished",
    "Number of jobs found in the last hour that finished after they were recorded as failed.",
    "failed_but_finished",
    lambda count: count.recent,
)

HORIZON_METRICS = (
    _of_horizon(
        "horizon_up",
        "Whether a Horizon master is alive (1) or not (0).",
        (),
        lambda view: [((), view.up)],
        max,
    ),
    DOWN,
    _of_horizon(
        "horizon_masters",
        "Number of Horizon masters, by state.",
        ("state",),
        lambda view: _by_state(get_args(MasterState), [each.state for each in view.masters]),
    ),
    _of_horizon(
        "horizon_supervisors",
        "Number of Horizon supervisors, by state.",
        ("state",),
        lambda view: _by_state(get_args(SupervisorState), [each.state for each in view.supervisors]),
    ),
    _of_horizon(
        "horizon_clock_skew_seconds",
        "A Horizon master's clock minus Redis's clock, in seconds, for the master with the largest "
        "difference.",
        (),
        lambda view: [((), _clock_skew(view))],
        max,
    ),
    _of_horizon(
        "horizon_supervisor_info",
        "The balance strategy of a Horizon supervisor, as a label. The value is always 1.",
        ("supervisor", "balance"),
        lambda view: [((each.name, each.balance), 1) for each in view.supervisors if each.balance],
        max,
    ),
    _of_horizon(
        "horizon_supervisor_workers",
        "Number of workers of the Horizon supervisors with this name, on all hosts.",
        ("supervisor",),
        lambda view: [((each.name,), each.workers) for each in view.supervisors],
    ),
    _of_horizon(
        "horizon_supervisor_max_workers",
        "Maximum number of workers (maxProcesses) of the Horizon supervisors with this name, on all hosts.",
        ("supervisor",),
        lambda view: [((each.name,), each.max_workers) for each in view.supervisors],
    ),
    _of_queue(
        "horizon_workers",
        "Number of Horizon workers that serve the queue. "
        "A worker that serves several queues counts for each.",
        lambda queue: queue.workers,
    ),
    _of_queue(
        "horizon_max_workers",
        "Maximum number of workers that Horizon can give the queue.",
        lambda q: q.max_workers,
    ),
    UNSERVED,
    STRANDED,
    _of_queue(
        "horizon_completed_jobs_total",
        "Total number of jobs that Horizon completed on the queue.",
        lambda q: q.completed.jobs,
    ),
    _of_queue(
        "horizon_run_seconds_total",
        "Total run time of jobs that Horizon completed on the queue, in seconds.",
        lambda q: q.completed.seconds,
    ),
    _of_horizon(
        "horizon_class_completed_jobs_total",
        "Total number of jobs of this class that Horizon completed.",
        ("job_class",),
        lambda view: [((name,), completed.jobs) for name, completed in view.job_classes],
    ),
    _of_horizon(
        "horizon_class_run_seconds_total",
        "Total run time of jobs of this class that Horizon completed, in seconds.",
        ("job_class",),
        lambda view: [((name,), completed.seconds) for name, completed in view.job_classes],
    ),
    _of_proofs(
        "double_runs_total",
        "Total number of jobs that ran twice, as proven by Horizon's records.",
        "double_run",
        lambda c: c.total,
    ),
    RECENT_DOUBLE_RUNS,
    _of_proofs(
        "failed_but_finished_total",
        "Total number of jobs that finished after they were recorded as failed.",
        "failed_but_finished",
        lambda count: count.total,
    ),
    RECENT_FAILED_BUT_FINISHED,
)
