"""Reads the keys of a receiver that depend on its type."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.receivers import Receiver, ReceiverType
from laravel_queue_exporter.settings.file import alert_values as values
from laravel_queue_exporter.settings.file.document import Document, Section
from laravel_queue_exporter.settings.values import one_of, parse_token

_PAGERDUTY_URL = "https://events.pagerduty.com/v2/enqueue"
_DEFAULT_GROUP_BY = ("alertname", "application", "server")
_DEFAULT_GROUP_INTERVAL = 30


def parse_receiver_type(text: str) -> ReceiverType:
    if text in {"slack", "mail", "email", "teams", "discord", "telegram"}:
        raise SettingsError("must be apprise, which reaches chat and mail")
    return one_of(_TYPES)(text)


def read_destinations(section: Section, common: Receiver, labels: Collection[str]) -> list[Receiver]:
    """One copy of `common` for each URL. `labels` are those that alerts can be grouped by."""
    return _TYPES[common.type](section, common, labels)


def check_without_type(section: Section, labels: Collection[str]) -> None:
    """Checks what can be checked of a receiver whose type is missing or wrong."""
    _with_grouping(section, Receiver(name="", type="webhook", url=""), labels)
    for each in _TYPES:
        section.allow(_keys_of(section.document, each))


def receiver_key_hint(document: Document, key: str) -> str | None:
    types = [each for each in _TYPES if key in _keys_of(document, each)]
    return f"applies only to the type {' or '.join(types)}" if types and key not in {"url", "urls"} else None


def _read_pagerduty(section: Section, common: Receiver, labels: Collection[str]) -> list[Receiver]:
    """Opens one incident for each alert, unless `group_by` is given."""
    section.require("routing_key")
    receiver = replace(
        _with_grouping(section, common, labels, group_by=None, interval=0),
        token=section.read("routing_key", parse_token),
        url=section.read("url", values.parse_http_url, is_url=True) or _PAGERDUTY_URL,
        severities=common.severities if "severities" in section else ("critical",),
    )
    return [receiver]


def _read_alertmanager(section: Section, common: Receiver, _labels: Collection[str]) -> list[Receiver]:
    urls = _read_urls(section, values.parse_http_url)
    token = section.read("bearer_token", parse_token)
    # Alertmanager does its own grouping, and it forgets an alert that is not sent again.
    return [replace(common, url=url, token=token, group_by=(), repeat_interval=60) for url in urls]


def _read_webhook(section: Section, common: Receiver, labels: Collection[str]) -> list[Receiver]:
    section.require("url")
    receiver = replace(
        _with_grouping(section, common, labels),
        url=section.read("url", values.parse_http_url, is_url=True) or "",
        token=section.read("bearer_token", parse_token),
    )
    return [receiver]


def _read_apprise(section: Section, common: Receiver, labels: Collection[str]) -> list[Receiver]:
    grouped = _with_grouping(section, common, labels)
    return [replace(grouped, url=url) for url in _read_urls(section, values.parse_apprise_url)]


def _read_urls(section: Section, parse: Callable[[str], str]) -> tuple[str, ...]:
    section.require("urls")
    section.refuse_empty("urls")
    return section.read_list("urls", parse, is_url=True, example='["https://example.com"]') or ()


def _with_grouping(
    section: Section,
    receiver: Receiver,
    labels: Collection[str],
    group_by: tuple[str, ...] | None = _DEFAULT_GROUP_BY,
    interval: float = _DEFAULT_GROUP_INTERVAL,
) -> Receiver:
    given = section.read_list("group_by", one_of(labels), example="[alertname, application]")
    return replace(
        receiver,
        group_by=group_by if given is None else given,
        group_interval=section.read_or("group_interval", values.parse_span, interval),
        repeat_interval=section.read("repeat_interval", values.parse_span),
        send_resolved=section.read_or("send_resolved", values.parse_boolean, default=True),
    )


_TYPES: Mapping[ReceiverType, Callable[[Section, Receiver, Collection[str]], list[Receiver]]] = {
    "pagerduty": _read_pagerduty,
    "alertmanager": _read_alertmanager,
    "webhook": _read_webhook,
    "apprise": _read_apprise,
}


def _keys_of(document: Document, receiver_type: ReceiverType) -> list[str]:
    empty = Section(document)
    read_destinations(empty, Receiver(name="", type=receiver_type, url=""), ())
    return empty.known_keys
