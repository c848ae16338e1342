"""The part of the status report on locks. Nothing else shows a lock's key."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from laravel_queue_exporter.model.locks import LockCount, LocksView
from laravel_queue_exporter.model.quantities import counted, duration
from laravel_queue_exporter.model.snapshot import Snapshot
from laravel_queue_exporter.terminal.layout import Paragraph, Table, heading, phrase, remark, words

_SHOWN = 10
_UNCONFIRMED_SHOWN = 3
_HEADER = ("JOB", "KIND", "STATE", "LOCKS", "SEEN FOR")
_ORDER = ("orphaned", "unconfirmed", "expiring")


def locks_section(snapshot: Snapshot) -> Iterator[RenderableType]:
    for view in snapshot.locks:
        if not view.counts:
            continue
        counts = sorted(view.counts, key=lambda count: (_ORDER.index(count.state), -count.locks))
        held = counted(sum(count.locks for count in counts), "lock")
        yield heading("Locks", f"{'at least ' * view.capped}{held} of {view.application} on {view.server}")
        yield Table(_HEADER, [_row(count) for count in counts[:_SHOWN]])
        if len(counts) > _SHOWN:
            yield remark(f"{counted(len(counts) - _SHOWN, 'more row')}, not shown.")
        yield from _keys(view)


def _row(count: LockCount) -> list[Text]:
    return [
        phrase(count.job_class),
        phrase(count.kind),
        phrase(count.state, "yellow" if count.state == "orphaned" else ""),
        phrase(f"{count.locks:,}"),
        phrase("-" if count.held_seconds is None else duration(count.held_seconds)),
    ]


def _keys(view: LocksView) -> Iterator[RenderableType]:
    orphans = sum(count.locks for count in view.counts if count.state == "orphaned")
    commands = [
        e.delete_command.text for e in view.examples if e.state == "orphaned" and e.delete_command.text
    ]
    if commands:
        yield Paragraph(
            words(
                "An orphaned lock has no expiry and no job. Check that no worker is still running the job. "
                "Then delete the key, with a login that can write:"
            )
        )
        yield from (Paragraph([phrase(command)], indent=4) for command in commands)
        if orphans > len(commands):
            yield remark(f"{counted(orphans - len(commands), 'more orphan')}, shown once these are deleted.")
    elif orphans:
        yield remark(
            "A daemon does not show lock keys. To see them, run status with the source options, not --url."
        )
    if any(count.state == "unconfirmed" for count in view.counts):
        yield remark("An unconfirmed lock has no expiry, but its job may be running, waiting or delayed.")
        keys = [each.key.text for each in view.examples if each.state == "unconfirmed" and each.key.text]
        yield from (Paragraph([phrase(key, "dim")], indent=4) for key in keys[:_UNCONFIRMED_SHOWN])
