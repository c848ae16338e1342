"""The audit of an app's folder, as the monitor shows it."""

from dataclasses import dataclass

from laravel_queue_exporter.model.findings import Level


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckCount:
    """The number of findings of one check, with the message and place of the first."""

    check: str
    severity: Level
    count: int
    message: str
    place: str


@dataclass(frozen=True, slots=True, kw_only=True)
class AuditView:
    """One application's part of the snapshot."""

    application: str
    findings: tuple[CheckCount, ...]  # Worst first.
    unknown: int  # Things that could not be evaluated.
