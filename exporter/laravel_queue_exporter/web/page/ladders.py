"""Each connection's timers, compared with its `retry_after`."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from laravel_queue_exporter.alerting.rules.breach_text import raise_retry_after
from laravel_queue_exporter.laravel.timeouts import is_safe, is_unsafe
from laravel_queue_exporter.model.snapshot import QueueView

_MAX_CLASSES = 3


class Rung(NamedTuple):
    """One timer or run time. An unlimited timeout is infinity."""

    name: str
    job_class: str
    seconds: float


class Ladder(NamedTuple):
    """The timers of the queues of one connection that share a `retry_after`."""

    connection: str
    retry_after: int | None
    learned: bool
    rungs: list[Rung]
    longest_timeout: float | None

    @property
    def unsafe(self) -> bool:
        return is_unsafe(self.longest_timeout, self.retry_after)

    @property
    def safe(self) -> bool:
        return is_safe(self.longest_timeout, self.retry_after)

    def outlasts_lease(self, rung: Rung) -> bool:
        return is_unsafe(rung.seconds, self.retry_after)

    @property
    def fix(self) -> str:
        return raise_retry_after(0 if self.longest_timeout == math.inf else self.longest_timeout or 0)


def ladders_of(queues: Sequence[QueueView]) -> list[Ladder]:
    """Unsafe ladders come first.

    A connection can have several, as `retry_after` is learned for each queue.
    """
    groups: dict[tuple[str, int | None], list[QueueView]] = defaultdict(list)
    for queue in queues:
        groups[f"{queue.application}/{queue.connection}", queue.retry_after_seconds].append(queue)
    ladders = [_ladder(connection, retry_after, group) for (connection, retry_after), group in groups.items()]
    return sorted(ladders, key=lambda ladder: (not ladder.unsafe, ladder.connection))


def _ladder(connection: str, retry_after: int | None, queues: list[QueueView]) -> Ladder:
    of_workers = {queue.worker_timeout_seconds for queue in queues}
    workers = [
        Rung("Worker timeout", "", seconds or math.inf) for seconds in of_workers if seconds is not None
    ]
    timeouts = _longest(workers, 1) + _longest(list(_job_timeouts(queues)), _MAX_CLASSES)
    runs = [
        Rung("Longest run seen", each.job_class, round(each.longest_run_seconds))
        for queue in queues
        for each in queue.job_classes
        if each.longest_run_seconds and each.longest_run_seconds >= 1
    ]
    return Ladder(
        connection=connection,
        retry_after=retry_after,
        learned=any(queue.retry_after_learned for queue in queues),
        rungs=_longest(runs, 1) + timeouts,
        longest_timeout=max((rung.seconds for rung in timeouts), default=None),
    )


def _job_timeouts(queues: list[QueueView]) -> Iterator[Rung]:
    """The timeouts of the job classes. One that equals the worker's is left out, as that has a rung."""
    for queue in queues:
        for classes in (queue.timeout_margins, queue.job_classes):
            for each in classes:
                if each.timeout_seconds is not None and each.timeout_seconds != queue.worker_timeout_seconds:
                    yield Rung("Job timeout", each.job_class, each.timeout_seconds or math.inf)


def _longest(rungs: list[Rung], count: int) -> list[Rung]:
    return sorted(set(rungs), key=lambda rung: (rung.seconds, rung.job_class))[-count:]
