"""The keys that `alerts` and its entries may have."""

from typing import Annotated, Any, get_args

from pydantic import create_model

from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.snapshot import Severity
from laravel_queue_exporter.settings.file import alert_values as values
from laravel_queue_exporter.settings.file.document import Document, Section, value, value_in_document
from laravel_queue_exporter.settings.file.schema import Name
from laravel_queue_exporter.settings.file.variables import substitute_in_url
from laravel_queue_exporter.settings.values import one_of, parse_token

SEVERITIES: tuple[str, ...] = get_args(Severity)


def _http_url(text: str, document: Document) -> str:
    return values.parse_http_url(substitute_in_url(text, document.environment))


def _apprise_url(text: str, document: Document) -> str:
    return values.parse_apprise_url(substitute_in_url(text, document.environment))


def _type(text: str) -> str:
    if text in {"slack", "mail", "email", "teams", "discord", "telegram"}:
        raise SettingsError("must be apprise, which reaches chat and mail")
    return one_of(RECEIVER_TYPES)(text)


HttpUrl = Annotated[str, value_in_document(_http_url)]
Token = Annotated[str, value(parse_token)]
Span = Annotated[float, value(values.parse_span)]
Flag = Annotated[bool, value(values.parse_flag)]
Severities = tuple[Annotated[str, value(one_of(SEVERITIES))], ...]


class AlertsSection(Section):
    """`alerts`."""

    overrides: object = None
    silences: object = None
    receivers: object = None
    heartbeat: object = None


# Not a class statement, in which `for` could not be a name.
_OVERRIDE_KEYS: dict[str, Any] = {
    "alert": (Name, ...),
    "match": (object, None),
    "threshold": (object, None),
    "for": (Span, None),
    "enabled": (Flag, True),
}
OverrideSection = create_model("OverrideSection", __base__=Section, **_OVERRIDE_KEYS)


class SilenceSection(Section):
    """One entry of `silences`."""

    match: object
    until: Annotated[float, value(values.parse_time)]
    reason: Name


class HeartbeatSection(Section):
    """`heartbeat`."""

    url: HttpUrl
    interval: Annotated[float, value(values.parse_period)] = 60


class ReceiverSection(Section):
    """What the receivers of every type have."""

    type: Annotated[str, value(_type)]
    name: Name = ""
    severities: Severities = SEVERITIES
    match: object = None

    @classmethod
    def refusal_of(cls, key: str) -> str:
        types = [name for name, section in RECEIVER_TYPES.items() if key in section.model_fields]
        if types and key not in {"url", "urls"}:
            return f"applies only to the type {' or '.join(types)}"
        return super().refusal_of(key)

    def destinations(self) -> list[dict[str, Any]]:
        """For each URL, the fields of a Receiver that depend on the type."""
        raise NotImplementedError


class AlertmanagerSection(ReceiverSection):
    """A receiver that does its own grouping and repeating."""

    urls: tuple[HttpUrl, ...]
    bearer_token: Token = ""

    def destinations(self) -> list[dict[str, Any]]:
        # It forgets an alert that is not sent again.
        common = {"token": self.bearer_token or None, "group_by": (), "repeat_interval": 60}
        return [common | {"url": url} for url in self.urls]


class _GroupingSection(ReceiverSection):
    group_by: tuple[Name, ...] = ("alertname", "application", "server")
    group_interval: Span = 30
    repeat_interval: Annotated[float | None, value(values.parse_span)] = None
    send_resolved: Flag = True

    def _grouping(self) -> dict[str, Any]:
        keys = ("group_by", "group_interval", "repeat_interval", "send_resolved")
        return {key: getattr(self, key) for key in keys}


class PagerDutySection(_GroupingSection):
    """A receiver with one incident for each alert, unless it is told to group them."""

    routing_key: Token
    url: HttpUrl = "https://events.pagerduty.com/v2/enqueue"
    severities: Severities = ("critical",)
    group_interval: Span = 0

    def destinations(self) -> list[dict[str, Any]]:
        alone = {} if "group_by" in self.model_fields_set else {"group_by": None}
        return [self._grouping() | alone | {"url": self.url, "token": self.routing_key}]


class WebhookSection(_GroupingSection):
    """A receiver of Alertmanager's webhook body."""

    url: HttpUrl
    bearer_token: Token = ""

    def destinations(self) -> list[dict[str, Any]]:
        return [self._grouping() | {"url": self.url, "token": self.bearer_token or None}]


class AppriseSection(_GroupingSection):
    """Chat, mail and the rest."""

    urls: tuple[Annotated[str, value_in_document(_apprise_url)], ...]

    def destinations(self) -> list[dict[str, Any]]:
        return [self._grouping() | {"url": url} for url in self.urls]


class UnknownTypeSection(_GroupingSection):
    """A receiver whose type is missing or wrong: checks what can be checked without it."""

    url: object = None
    urls: object = None
    routing_key: object = None
    bearer_token: object = None


RECEIVER_TYPES: dict[str, type[ReceiverSection]] = {
    "pagerduty": PagerDutySection,
    "alertmanager": AlertmanagerSection,
    "webhook": WebhookSection,
    "apprise": AppriseSection,
}
