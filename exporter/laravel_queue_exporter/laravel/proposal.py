"""A timeout and `retry_after` for one queue, from the runs that were measured."""

from typing import NamedTuple

from laravel_queue_exporter.laravel.capacity import ProposedLadder, ladder_for_longest_run
from laravel_queue_exporter.model.snapshot import QueueView


class Proposal(NamedTuple):
    """The longest run, its class, and a ladder that fits it."""

    job_class: str
    longest_run_seconds: float
    ladder: ProposedLadder


def proposal_for(queue: QueueView) -> Proposal | None:
    """Returns None after an overrun, because it is unknown how long that job needed."""
    runs = [
        (each.longest_run_seconds, each.job_class) for each in queue.job_classes if each.longest_run_seconds
    ]
    if not runs or any(count.timeout != "safe" for count in queue.breach_counts):
        return None
    seconds, job_class = max(runs)
    return Proposal(job_class, seconds, ladder_for_longest_run(seconds))
