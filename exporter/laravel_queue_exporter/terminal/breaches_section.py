"""The latest lease breaches, with what Laravel does about each, and the leases that were not verified."""

from collections.abc import Iterator

from rich.console import RenderableType

from laravel_queue_exporter.model.quantities import timer, utc
from laravel_queue_exporter.model.snapshot import Snapshot
from laravel_queue_exporter.presentation.leases import (
    latest_breaches,
    latest_unverified,
    outcome,
    recent_breaches,
    why_unverified,
)
from laravel_queue_exporter.presentation.queue_names import QueueNames
from laravel_queue_exporter.terminal.job_details import job_title, timeout, uuid
from laravel_queue_exporter.terminal.layout import Paragraph, heading, phrase, remark, words

_SHOWN = 5


def breaches_section(snapshot: Snapshot, names: QueueNames) -> Iterator[RenderableType]:
    breaches = latest_breaches(snapshot.queues)
    if not breaches:
        return
    recent, shown = recent_breaches(snapshot.queues), breaches[:_SHOWN]

    yield heading("Lease breaches", f"{recent:,} in the last hour; times in UTC")
    for queue, breach in shown:
        title = job_title(breach.job_class, names.of(queue), breach.attempt)
        retry_after = phrase(f"{timer('retry_after', breach.retry_after_seconds)},")
        yield Paragraph([phrase(f"{utc(breach.at):%H:%M:%S}", "red"), *title], hang=2)
        yield Paragraph([uuid(breach.uuid), retry_after, timeout(breach)], indent=4)
        yield Paragraph(words(outcome(breach)), indent=4)
    if recent > len(shown):
        yield remark(f"{recent - len(shown):,} more, not shown.")


def unverified_section(snapshot: Snapshot, names: QueueNames) -> Iterator[RenderableType]:
    if not (leases := latest_unverified(snapshot.queues)):
        return
    yield heading("Unverified leases", "the latest of the last hour; times in UTC")
    for queue, lease in leases[:_SHOWN]:
        title = job_title(lease.job_class, names.of(queue), lease.attempt)
        yield Paragraph(
            [phrase(f"{utc(lease.at):%H:%M:%S}", "yellow" if lease.is_suspect else ""), *title], hang=2
        )
        yield Paragraph([uuid(lease.uuid)], indent=4)
        yield Paragraph(words(why_unverified(lease)), indent=4)
    if len(leases) > _SHOWN:
        yield remark("The exporter's log has them all.")
