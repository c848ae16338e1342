"""Reserved jobs against `retry_after`, worst first."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from laravel_queue_exporter.model.snapshot import LeaseView, QueueView, Snapshot
from laravel_queue_exporter.terminal.job_details import job_title, timeout, uuid
from laravel_queue_exporter.terminal.layout import Paragraph, heading, phrase, remark
from laravel_queue_exporter.terminal.quantities import UNKNOWN, duration, timer
from laravel_queue_exporter.terminal.queue_names import QueueNames

_SHOWN = 5
_BAR_CELLS = 10
# Worst first. The last is for a lease with nothing wrong.
_RISK_STYLES = {"expired": "bold red", "near expiry": "red", "unsafe timeout": "yellow", "": "green"}


def leases_section(snapshot: Snapshot, names: QueueNames) -> Iterator[RenderableType]:
    leases = [(queue, lease) for queue in snapshot.queues for lease in queue.leases]
    reserved = sum(max(queue.reserved, len(queue.leases)) for queue in snapshot.queues)
    if not reserved:
        return
    shown = sorted(leases, key=lambda pair: _urgency(pair[1]))[:_SHOWN]

    yield heading("Leases", "reserved jobs, and how much of retry_after each has used")
    for queue, lease in shown:
        risk = _risk(lease)
        style = _RISK_STYLES[risk]
        title = job_title(lease.job_class, names.of(queue), lease.attempt)
        verdict = [phrase(f"({risk})", style)] if risk else []
        yield Paragraph([_bar(lease.used_ratio, style), *title, *verdict], hang=2)
        yield Paragraph([uuid(lease.uuid), phrase(f"{_time_used(queue, lease)},"), timeout(lease)], indent=4)
    if reserved > len(shown):
        yield remark(f"{reserved - len(shown):,} {'more ' if shown else ''}reserved, not shown.")


def _urgency(lease: LeaseView) -> tuple[float, ...]:
    return list(_RISK_STYLES).index(_risk(lease)), -(lease.used_ratio or 0), -(lease.age_seconds or 0)


def _risk(lease: LeaseView) -> str:
    if lease.remaining_seconds is not None and lease.remaining_seconds <= 0:
        return "expired"
    return (lease.risk or "").replace("_", " ")


def _bar(used_ratio: float | None, style: str) -> Text:
    if used_ratio is None:
        return phrase(f"[{'unknown':^{_BAR_CELLS}}] {UNKNOWN:>4}", "dim")
    filled = "#" * min(_BAR_CELLS, int(used_ratio * _BAR_CELLS))
    return phrase(f"[{filled:.<{_BAR_CELLS}}] {used_ratio:4.0%}", style)


def _time_used(queue: QueueView, lease: LeaseView) -> str:
    """Without `retry_after`, a database knows only when a lease began and Redis only when it ends."""
    if lease.age_seconds is not None and queue.retry_after_seconds is not None:
        return f"{int(lease.age_seconds)}s of {queue.retry_after_seconds}s"
    if lease.age_seconds is not None:
        return f"held {duration(lease.age_seconds)}"
    if lease.remaining_seconds is not None:
        return f"{duration(abs(lease.remaining_seconds))} {'left' if lease.remaining_seconds > 0 else 'over'}"
    return timer("retry_after", queue.retry_after_seconds)
