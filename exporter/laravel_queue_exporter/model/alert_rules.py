"""How a user changes the alerts. The daemon and the Prometheus rule file both obey this."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True, kw_only=True)
class Override:
    """Applies where every label in `match` is equal. Of an alert's overrides, the first that matches wins."""

    alert: str
    match: Mapping[str, str] = field(default_factory=dict)
    threshold: float | None = None
    hold: float | None = None
    enabled: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class Silence:
    """Mutes the alerts whose labels, `alertname` and `severity` included, equal all of `match`."""

    match: Mapping[str, str]
    until: float
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class AlertRules:
    """The user's changes to the catalogue."""

    overrides: tuple[Override, ...] = ()
    silences: tuple[Silence, ...] = ()
