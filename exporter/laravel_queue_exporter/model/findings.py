"""What an audit of an app's files found, and what it could not evaluate."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from laravel_queue_exporter.model.facts import Place

Level = Literal["error", "warning", "info"]

# Seconds or counts, by name. The margin of a timeout of 0 is -inf.
Numbers = Mapping[str, float]


@dataclass(frozen=True, slots=True, order=True)
class Location:
    """A line that a finding points to. The subject names its class, worker or setting, even if it moves."""

    place: Place
    subject: str
    note: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """One cause, and every location that it affects.

    The message and numbers describe the first, worst one.
    """

    check: str
    severity: Level
    cause: str
    message: str
    fix: str
    numbers: Numbers
    locations: tuple[Location, ...]


@dataclass(frozen=True, slots=True)
class Gap:
    """Something that could not be evaluated. Ignore files match on `what`, so its wording must not change."""

    what: str
    why: str
    locations: tuple[Location, ...] = ()
    # Whether the lease of a connection in use is unknown. Then no timeout on it can be checked.
    hides_lease: bool = False
    # The reason that the app's ignore file gives for accepting it.
    accepted: str | None = None


@dataclass(frozen=True, slots=True)
class Rung:
    """One timer. None is unknown, and a timeout of 0 is infinite."""

    name: str
    seconds: float | None
    place: Place | None = None
    fault: Level | None = None


@dataclass(frozen=True, slots=True)
class Ladder:
    """The timers of one connection in one deployment, or with no workers if `deployment` is None."""

    deployment: str | None
    rungs: tuple[Rung, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class ConnectionSummary:
    """One queue connection. None is unknown, or not a setting of its driver."""

    name: str
    driver: str | None
    queue: str | None
    retry_after: int | None
    prefix: str | None
    in_use: bool
    ladders: tuple[Ladder, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class AuditResult:
    """The result of an audit. The worst findings come first."""

    default_connection: str | None
    connections: tuple[ConnectionSummary, ...]
    findings: tuple[Finding, ...]
    unknown: tuple[Gap, ...]
    # Locations that were left out of the findings.
    ignored: int = 0
    baselined: int = 0
    # Entries of the ignore file that matched nothing.
    unused_ignores: tuple[Place, ...] = ()
