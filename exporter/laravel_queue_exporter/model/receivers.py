"""Where the daemon sends alerts. Any of these URLs may hold a secret."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

ReceiverType = Literal["pagerduty", "alertmanager", "webhook", "apprise"]
DEFAULT_HEARTBEAT_SECONDS: float = 60


@dataclass(frozen=True, slots=True, kw_only=True)
class Receiver:
    """One destination. An entry with several URLs gives one of these for each."""

    name: str
    type: ReceiverType
    url: str = field(repr=False)
    token: str | None = field(default=None, repr=False)  # PagerDuty's routing key, or a bearer token.
    severities: tuple[str, ...] = ("critical", "warning", "info")
    match: Mapping[str, str] = field(default_factory=dict)
    group_by: tuple[str, ...] | None = None  # None sends each alert by itself.
    group_interval: float = 0
    repeat_interval: float | None = (
        None  # None repeats only critical alerts, at the default. 0 never repeats.
    )
    send_resolved: bool = True

    @property
    def mirrors_alerts(self) -> bool:
        """Whether it holds the open alerts, drops one that is not sent again, and decides when to notify."""
        return self.type == "alertmanager"


@dataclass(frozen=True, slots=True, kw_only=True)
class Heartbeat:
    """A URL that the daemon calls regularly, so that another service notices when the daemon stops."""

    url: str = field(repr=False)
    interval: float = DEFAULT_HEARTBEAT_SECONDS
