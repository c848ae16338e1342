"""Parses single values of the `alerts` section. An error never quotes the text, which may be a secret."""

import logging
import re
from datetime import datetime
from importlib.util import find_spec
from urllib.parse import urlsplit

from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.settings.urls import parse_port, split_host_and_port
from laravel_queue_exporter.settings.values import parse_duration

_NUMBER = r"-?(?:0|[1-9][0-9]{0,8})(?:\.[0-9]+)?"
_MAX_SPAN_SECONDS = 365 * 24 * 3600


def parse_boolean(text: str) -> bool:
    if text.lower() not in {"true", "false", "yes", "no", "on", "off"}:
        raise SettingsError("must be true or false")
    return text.lower() in {"true", "yes", "on"}


def parse_span(text: str) -> float:
    if not 0 <= (seconds := parse_duration(text)) <= _MAX_SPAN_SECONDS:
        raise SettingsError("must be from 0 to a year")
    return seconds


def parse_period(text: str) -> float:
    if (seconds := parse_span(text)) < 1:
        raise SettingsError("must be 1s or more")
    return seconds


def parse_threshold(text: str, unit: str | None) -> float:
    if unit is None:
        raise SettingsError("this alert has no threshold")
    if unit == "seconds":
        return parse_duration(text)
    if unit == "ratio":
        match = re.fullmatch(rf"({_NUMBER}) ?(%?)", text.strip())
        if not match or not 0 <= (ratio := float(match[1]) / (100 if match[2] else 1)) <= 1:
            raise SettingsError("must be a share from 0 to 1, such as 0.8 or 80%")
        return ratio
    if not re.fullmatch(_NUMBER, text.strip()) or float(text) < 0:
        raise SettingsError("must be a number, 0 or more")
    return float(text)


def parse_time(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        moment = None
    # The daemon and Prometheus may be in different zones.
    if moment is None or moment.tzinfo is None:
        raise SettingsError("must be a time with its zone, such as 2027-03-01T06:00:00Z")
    return moment.timestamp()


def parse_label_value(text: str) -> str:
    if not text:
        raise SettingsError("must not be empty")
    return text


def parse_http_url(text: str) -> str:
    url = text.strip()
    if not url.lower().startswith(("http://", "https://")):
        raise SettingsError("must start with http:// or https://")
    if not url.isprintable() or " " in url or "\\" in url:
        raise SettingsError("must be one line, with no spaces or backslashes")
    try:
        authority = urlsplit(url).netloc
    except ValueError:
        authority = ""
    host, port = split_host_and_port(authority.rpartition("@")[2])
    if not host:
        raise SettingsError("has no host")
    if port is not None:
        parse_port(port)
    return url


def parse_external_url(text: str) -> str:
    url = parse_http_url(text)
    if set(url) & set("@?#"):
        raise SettingsError("goes into every alert as the start of links, so it can have no login, ? or #")
    return url.rstrip("/")


def parse_apprise_url(text: str) -> str:
    if find_spec("apprise") is None:
        raise SettingsError("needs the notify extra; in the project's folder run: pip install '.[notify]'")
    import apprise

    # Apprise's log messages can quote a part of the URL.
    logging.getLogger("apprise").setLevel(logging.CRITICAL + 1)
    if apprise.Apprise.instantiate(text.strip()) is None:
        raise SettingsError("is not a URL that apprise accepts, such as slack://... or mailtos://...")
    return text.strip()
