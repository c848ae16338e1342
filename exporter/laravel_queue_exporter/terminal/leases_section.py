"""Reserved jobs against `retry_after`, worst first."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from laravel_queue_exporter.model.quantities import UNKNOWN
from laravel_queue_exporter.model.snapshot import Snapshot
from laravel_queue_exporter.presentation.leases import lease_risk, ranked_leases, reserved_jobs, time_used
from laravel_queue_exporter.presentation.queue_names import QueueNames
from laravel_queue_exporter.terminal.job_details import job_title, timeout, uuid
from laravel_queue_exporter.terminal.layout import Paragraph, heading, phrase, remark

_SHOWN = 5
_BAR_CELLS = 10
# The last is for a lease with nothing wrong.
_RISK_STYLES = {"expired": "bold red", "near expiry": "red", "unsafe timeout": "yellow", "": "green"}


def leases_section(snapshot: Snapshot, names: QueueNames) -> Iterator[RenderableType]:
    reserved = reserved_jobs(snapshot.queues)
    if not reserved:
        return
    shown = ranked_leases(snapshot.queues)[:_SHOWN]

    yield heading("Leases", "reserved jobs, and how much of retry_after each has used")
    for queue, lease in shown:
        risk = lease_risk(lease)
        style = _RISK_STYLES[risk]
        title = job_title(lease.job_class, names.of(queue), lease.attempt)
        verdict = [phrase(f"({risk})", style)] if risk else []
        yield Paragraph([_bar(lease.used_ratio, style), *title, *verdict], hang=2)
        yield Paragraph([uuid(lease.uuid), phrase(f"{time_used(queue, lease)},"), timeout(lease)], indent=4)
    if reserved > len(shown):
        yield remark(f"{reserved - len(shown):,} {'more ' if shown else ''}reserved, not shown.")


def _bar(used_ratio: float | None, style: str) -> Text:
    if used_ratio is None:
        return phrase(f"[{'unknown':^{_BAR_CELLS}}] {UNKNOWN:>4}", "dim")
    filled = "#" * min(_BAR_CELLS, int(used_ratio * _BAR_CELLS))
    return phrase(f"[{filled:.<{_BAR_CELLS}}] {used_ratio:4.0%}", style)
