"""The latest lease breaches, and what Laravel does about each."""

from collections.abc import Iterator

from rich.console import RenderableType

from laravel_queue_exporter.model.snapshot import Breach, NextStep, Snapshot
from laravel_queue_exporter.terminal.job_details import job_title, timeout, uuid
from laravel_queue_exporter.terminal.layout import Paragraph, heading, phrase, remark, words
from laravel_queue_exporter.terminal.quantities import timer, utc
from laravel_queue_exporter.terminal.queue_names import QueueNames

_SHOWN = 5

# Storage cannot tell a slow worker from a dead one, so none of these says that a job ran twice.
_IF_WORKER_MAY_BE_ALIVE: dict[NextStep, str] = {
    "run_again": "Laravel hands it to the next worker, so it may run twice.",
    "fail": "Laravel records a false failure while it may still be running. Check before you retry it.",
    "unknown": "Laravel runs it again or records a false failure: the worker's --tries is unknown.",
}
# A safe timeout would have ended the run before its lease.
_IF_TIMEOUT_IS_SAFE: dict[NextStep, str] = {
    "run_again": "Its worker is probably dead. Laravel hands it to the next worker.",
    "fail": "Its worker is probably dead. Laravel records it as failed.",
    "unknown": "Its worker is probably dead. Laravel runs it again or fails it: --tries is unknown.",
}


def breaches_section(snapshot: Snapshot, names: QueueNames) -> Iterator[RenderableType]:
    breaches = [(queue, breach) for queue in snapshot.queues for breach in queue.breaches]
    if not breaches:
        return
    recent = max(len(breaches), sum(n.recent for queue in snapshot.queues for n in queue.breach_counts))
    shown = sorted(breaches, key=lambda pair: -pair[1].at)[:_SHOWN]

    yield heading("Lease breaches", f"{recent:,} in the last hour; times in UTC")
    for queue, breach in shown:
        title = job_title(breach.job_class, names.of(queue), breach.attempt)
        retry_after = phrase(f"{timer('retry_after', breach.retry_after_seconds)},")
        yield Paragraph([phrase(f"{utc(breach.at):%H:%M:%S}", "red"), *title], hang=2)
        yield Paragraph([uuid(breach.uuid), retry_after, timeout(breach)], indent=4)
        yield Paragraph(words(_next_step(breach)), indent=4)
    if recent > len(shown):
        yield remark(f"{recent - len(shown):,} more, not shown.")


def _next_step(breach: Breach) -> str:
    return (_IF_TIMEOUT_IS_SAFE if breach.timeout == "safe" else _IF_WORKER_MAY_BE_ALIVE)[breach.next_step]
