"""Splits a connection URL. It is stricter than urllib, which can read part of a password as the host."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import takewhile
from urllib.parse import unquote

from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.settings.values import did_you_mean

MAX_PORT = 65535

_PARTS = re.compile(r"(?P<authority>[^/?]*)(?P<path>[^?]*)\??(?P<query>.*)")
_HOST_AND_PORT = re.compile(r"(?:\[(?P<ipv6>[0-9a-fA-F:.]+)\]|(?P<host>[\w.-]*))(?::(?P<port>[^:]*))?")
_ENCODE = "in a password write / as %2F, ? as %3F, # as %23 and @ as %40"


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Url:
    """The decoded parts of a URL."""

    scheme: str
    username: str | None
    password: str | None
    host: str
    port: int | None
    # Every host and port, the first included. Only a scheme such as redis+cluster may have several.
    hosts: tuple[tuple[str, int | None], ...]
    path: str
    options: dict[str, str] = field(default_factory=dict)

    def allow_options(self, known: Collection[str]) -> None:
        """Refuse any other option: ignoring one could mean reading the wrong data, or without TLS."""
        unknown = [name for name in self.options if name not in known]
        if not unknown:
            return
        name = unknown[0]
        # What follows a raw & in ?password= is the rest of that password.
        earlier = takewhile(lambda option: option != name, self.options)
        if any("pass" in option for option in earlier):
            raise SettingsError("has an unknown option after the password; in a password write & as %26")
        if not re.fullmatch(r"[\w\[\].-]{1,40}", name):
            raise SettingsError("has an option that is not written as name=value")
        raise SettingsError(f"has the unknown option {name}{did_you_mean(name, known)}")

    def without_option(self, name: str) -> "Url":
        return replace(self, options={key: value for key, value in self.options.items() if key != name})

    def credential(self, name: str) -> str | None:
        return _credential(self.option(name))

    def option(self, *names: str) -> str | None:
        """The value of an option that has different names in different clients."""
        values = {self.options[name] for name in names if self.options.get(name)}
        if len(values) > 1:
            given = " and ".join(name for name in names if name in self.options)
            raise SettingsError(f"has the options {given}, which disagree")
        return values.pop() if values else None


def split_url(text: str, schemes: Collection[str], expected: str) -> Url:
    """Split a URL of one of `schemes`; `expected` lists them for the user."""
    scheme, separator, rest = text.strip().partition("://")
    if not separator or scheme.lower() not in schemes:
        raise SettingsError(f"must start with {expected}")
    parts = _PARTS.fullmatch(rest)
    if not parts or not rest.isprintable():
        raise SettingsError("must be printable text on one line")
    if "#" in rest or (parts["authority"] and "@" in parts["path"] + parts["query"]):
        raise SettingsError(f"has a character that must be percent-encoded; {_ENCODE}")
    credentials, _, server = parts["authority"].rpartition("@")
    username, _, password = credentials.partition(":")
    listed = map(split_host_and_port, server.split(",") if "+" in scheme else [server])
    hosts = tuple((host, None if port is None else parse_port(port)) for host, port in listed)
    options = _split_query(parts["query"])
    return Url(
        scheme=scheme.lower(),
        username=_credential(unquote(username) or options.get("username") or options.get("user")),
        password=_credential(unquote(password) or options.get("password")),
        host=hosts[0][0],
        port=hosts[0][1],
        hosts=hosts,
        path=unquote(parts["path"]),
        options=options,
    )


def split_host_and_port(text: str) -> tuple[str, str | None]:
    match = _HOST_AND_PORT.fullmatch(text)
    if not match:
        raise SettingsError("must have one host, written as name:port or [IPv6]:port")
    return (match["ipv6"] or match["host"]).lower(), match["port"]


def parse_port(text: str, lowest: int = 1) -> int:
    if not re.fullmatch(r"[0-9]{1,5}", text) or not lowest <= int(text) <= MAX_PORT:
        raise SettingsError(f"has a port that is not a number from {lowest} to {MAX_PORT}")
    return int(text)


def _split_query(query: str) -> dict[str, str]:
    # parse_qsl would turn a + in a password or a path into a space.
    options: dict[str, str] = {}
    for pair in filter(None, query.split("&")):
        name, _, value = map(unquote, pair.partition("="))
        if options.setdefault(name, value) != value:
            raise SettingsError("has the same option twice")
    return options


def _credential(text: str | None) -> str | None:
    # Laravel reads the word as no value, and a new app's .env has REDIS_PASSWORD=null.
    return None if text in {"", "null"} else text
