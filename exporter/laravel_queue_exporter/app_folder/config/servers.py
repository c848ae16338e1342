"""What Redis and SQL connections have in common: a URL that overrides their keys, a host and a port."""

import re
from pathlib import Path
from urllib.parse import parse_qsl, unquote

from laravel_queue_exporter.app_folder.config.section import Section, require, section_of
from laravel_queue_exporter.app_folder.php import PhpArray
from laravel_queue_exporter.app_folder.php.urls import MALFORMED_URL, MAX_PORT, decode_json, parse_url
from laravel_queue_exporter.app_folder.php.values import Scalar, UndecidableError
from laravel_queue_exporter.model.facts import Known, Unknown

_DRIVERS = {
    "mysql2": "mysql",
    "postgres": "pgsql",
    "postgresql": "pgsql",
    "sqlite3": "sqlite",
    "redis": "tcp",
    "rediss": "tls",
}
_KEYS = {"host": "host", "port": "port", "user": "username", "pass": "password"}
_SET_BY_A_URL = ("driver", "database", *_KEYS.values())


def with_url(config: Section) -> Section:
    """Overrides the config with the parts of its `url`, as Laravel's ConfigurationUrlParser does."""
    if isinstance(config.value, Unknown):
        return config
    url = config["url"] if config.array else config
    base = config if config.array else section_of({}, config.places)
    try:
        return (
            base.overridden_by(section_of(_url_keys(require(url.text())), url.places))
            if require(url.flag())
            else base
        )
    except UndecidableError as error:
        cause = Unknown(error.unknown.why, error.unknown.places or url.places)
        return base.overridden_by(Section(Known(PhpArray(dict.fromkeys(_SET_BY_A_URL, cause)))))


def _url_keys(url: str) -> dict[str, Scalar]:
    parts = {
        name: str(part) for name, part in parse_url(re.sub(r"^(sqlite3?):///", r"\1://null/", url)).items()
    }
    # A password with a raw / ? or # ends the login early, and its pieces would be shown as host and database.
    rest = (parts.get("path", ""), re.sub(r"=[^&]*", "", parts.get("query", "")), parts.get("fragment", ""))
    if "@" in "".join(rest) and not url.startswith("sqlite"):
        raise UndecidableError(MALFORMED_URL)
    keys = {key: _native(unquote(parts[name])) for name, key in _KEYS.items() if name in parts}
    keys["driver"] = _DRIVERS.get(parts["scheme"], parts["scheme"])
    keys["database"] = unquote(parts.get("path", ""))[1:] or None
    options = {
        name: _native(item) for name, item in parse_qsl(parts.get("query", ""), keep_blank_values=True)
    }
    return {key: item for key, item in keys.items() if item is not None} | options


def _native(text: str) -> Scalar:
    """Laravel reads each part of a URL as JSON where it can, so that `null` is no password."""
    try:
        data = decode_json(text)
    except (ValueError, RecursionError, UndecidableError):
        return text
    return data if data is None or isinstance(data, int | float | str) else text


def host_and_port(host: Section, port: Section, default_port: int, host_text: str) -> tuple[str, int]:
    """`host_text` is the host without any scheme. It may end in a port."""
    match = re.fullmatch(
        r"\[([0-9a-fA-F:.]+)\](?::([0-9]{1,5}))?|([\w.-]+)(?::([0-9]{1,5}))?|([0-9a-fA-F:]+)", host_text
    )
    if not match:
        # A URL given as the host could put a password into labels and logs.
        raise UndecidableError(Unknown("the host is not a name or an address", host.places))
    number = int(match[2] or match[4] or require(port.number(default_port))) or default_port
    if not 0 < number <= MAX_PORT:
        raise UndecidableError(Unknown(f"the port is not a number from 1 to {MAX_PORT}", port.places))
    return (match[1] or match[3] or match[5]).lower(), number


def optional_text(setting: Section) -> str | None:
    return require(setting.text()) or None


def optional_path(setting: Section, folder: Path) -> str | None:
    """Workers run in the app's folder, so a relative path starts there."""
    path = optional_text(setting)
    return path and str(folder / path)
