"""The text form of `status`: what is wrong first, then the evidence, then how it was obtained."""

from collections.abc import Iterator

from rich.console import Group, NewLine, RenderableType

from laravel_queue_exporter.model.quantities import duration, utc
from laravel_queue_exporter.model.snapshot import Snapshot
from laravel_queue_exporter.model.text import reason_text
from laravel_queue_exporter.presentation.long_lists import (
    applications_with_details,
    unseen_in_brief,
    with_details_of,
)
from laravel_queue_exporter.presentation.queue_names import QueueNames
from laravel_queue_exporter.terminal.audit_section import audit_section
from laravel_queue_exporter.terminal.batches_section import batches_section
from laravel_queue_exporter.terminal.breaches_section import breaches_section, unverified_section
from laravel_queue_exporter.terminal.capacity_section import capacity_section
from laravel_queue_exporter.terminal.failures_section import failures_section
from laravel_queue_exporter.terminal.horizon_section import horizon_section
from laravel_queue_exporter.terminal.layout import Paragraph, heading, left_out, listed, phrase, words
from laravel_queue_exporter.terminal.leases_section import leases_section
from laravel_queue_exporter.terminal.locks_section import locks_section
from laravel_queue_exporter.terminal.problems_section import problems_section
from laravel_queue_exporter.terminal.queues_section import queues_section
from laravel_queue_exporter.terminal.redis_section import redis_section
from laravel_queue_exporter.terminal.sources_section import down_sources_section, readable_sources_section

_MAX_APPLICATIONS, _MAX_SETTINGS = 10, 200


def status_report(snapshot: Snapshot, explained: int | None = None) -> RenderableType:
    """The report, with a summary and fix for the worst `explained` problems, or for all.

    Print it with `crop=False`: in a pipe, a name may be wider than the console.
    """
    names, applications = QueueNames(snapshot), applications_with_details(snapshot)
    snapshot = with_details_of(snapshot, applications[:_MAX_APPLICATIONS])
    sections = [
        down_sources_section(snapshot),
        problems_section(snapshot, names, len(snapshot.problems) if explained is None else explained),
        queues_section(snapshot, names),
        leases_section(snapshot, names),
        breaches_section(snapshot, names),
        unverified_section(snapshot, names),
        capacity_section(snapshot, names),
        failures_section(snapshot, names),
        horizon_section(snapshot),
        locks_section(snapshot),
        batches_section(snapshot),
        redis_section(snapshot),
        audit_section(snapshot),
        left_out(len(applications) - _MAX_APPLICATIONS, "application"),
        readable_sources_section(snapshot),
        _settings_section(snapshot),
        _unseen_section(snapshot),
    ]
    parts: list[RenderableType] = [_title(snapshot)]
    for section in sections:
        if lines := list(section):
            parts += [NewLine(), *lines]
    return Group(*parts)


def _title(snapshot: Snapshot) -> Paragraph:
    watched = snapshot.watched_seconds
    facts = [
        f"laravel-queue-exporter {snapshot.version}",
        f"{utc(snapshot.generated_at):%Y-%m-%d %H:%M:%S} UTC",
        "single run" if watched is None else f"watching for {duration(watched)}",
    ]
    return Paragraph(listed(facts, "dim"), indent=0)


def _settings_section(snapshot: Snapshot) -> Iterator[RenderableType]:
    if snapshot.settings:
        yield heading("Settings")
    for setting in snapshot.settings[:_MAX_SETTINGS]:
        name, origin = phrase(f"{setting.name}:"), phrase(f"({setting.origin})", "dim")
        yield Paragraph([name, phrase(setting.value), origin], hang=2)
    yield from left_out(len(snapshot.settings) - _MAX_SETTINGS, "setting")


def _unseen_section(snapshot: Snapshot) -> Iterator[RenderableType]:
    if snapshot.unseen:
        yield heading("Unknown or not monitored")
    for unseen in unseen_in_brief(snapshot):
        yield Paragraph([*words(f"{unseen.what}."), *words(reason_text(unseen.why), "dim")], hang=2)
