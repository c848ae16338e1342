"""How a user changes the alerts. The daemon and the Prometheus rule file both obey this."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True, kw_only=True)
class Override:
    """Changes an alert whose labels equal all of `match`. The first override that matches wins."""

    alert: str
    match: Mapping[str, str] = field(default_factory=dict)
    threshold: float | None = None
    hold: float | None = None  # The `for` of the config file, in seconds.
    enabled: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class Silence:
    """Mutes the alerts whose labels, `alertname` and `severity` included, equal all of `match`."""

    match: Mapping[str, str]
    until: float
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class AlertRules:
    """The user's changes to the built-in alerts."""

    overrides: tuple[Override, ...] = ()
    silences: tuple[Silence, ...] = ()
