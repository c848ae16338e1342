"""Reads the TLS options of a URL, under the names that redis-py, libpq and MySQL's clients use."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, TypeVar

from laravel_queue_exporter.model.addresses import Tls
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.settings.urls import Url
from laravel_queue_exporter.settings.values import parse_path

T = TypeVar("T")
_Level = Literal["optional", "encrypted", "certificate", "hostname"]

REDIS_TLS_OPTIONS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile", "ssl_cert_reqs", "ssl_check_hostname")

_MODE = ("sslmode", "ssl_mode", "ssl-mode")
_CA = ("sslrootcert", "ssl_ca", "ssl-ca", "sslca")
_CERT = ("sslcert", "ssl_cert", "ssl-cert")
_KEY = ("sslkey", "ssl_key", "ssl-key")
_IDENTITY = ("ssl_verify_identity", "ssl_check_hostname")
SQL_TLS_OPTIONS = (*_MODE, *_CA, *_CERT, *_KEY, *_IDENTITY, "ssl_verify_cert", "ssl")

_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_CERT_REQS = {"required": True, "optional": True, "none": False}
_LEVELS: dict[str, _Level] = {
    "disable": "optional",
    "allow": "optional",
    "prefer": "optional",
    "require": "encrypted",
    "verify-ca": "certificate",
    "verify-full": "hostname",
    "disabled": "optional",
    "preferred": "optional",
    "required": "encrypted",
    "verify_ca": "certificate",
    "verify_identity": "hostname",
}


def redis_tls(url: Url, folder: Path | None) -> Tls | None:
    if url.scheme.partition("+")[0] not in {"rediss", "tls"}:
        for name in REDIS_TLS_OPTIONS:
            if name in url.options:
                raise SettingsError(f"has the option {name}, which needs rediss://")
        return None
    verify = _choice(url, _CERT_REQS, "ssl_cert_reqs") is not False
    return _checked(
        Tls(
            verify=verify,
            check_hostname=_choice(url, _BOOLEANS, "ssl_check_hostname") is not False and verify,
            ca_file=_file(url, folder, "ssl_ca_certs"),
            cert_file=_file(url, folder, "ssl_certfile"),
            key_file=_file(url, folder, "ssl_keyfile"),
        )
    )


def sentinel_tls(url: Url, folder: Path | None) -> Tls | None:
    """Sentinels use TLS when their master does, unless the URL says otherwise."""
    wanted = _choice(url, _BOOLEANS, "sentinel_ssl")
    tls = redis_tls(url, folder)
    return None if wanted is False else tls or (Tls() if wanted else None)


def refuses_tls(url: Url) -> bool:
    mode = (url.option(*_MODE) or "").lower()
    return mode in {"disable", "disabled"} or _choice(url, _BOOLEANS, "ssl") is False


def sql_tls(url: Url, folder: Path | None) -> Tls | None:
    """None when the URL does not insist on TLS."""
    level = _choice(url, _LEVELS, *_MODE)
    # TLS is tried in these modes too, and a client certificate is of no use without it.
    if level == "optional" and url.option(*_CERT) and not refuses_tls(url):
        level = "encrypted"
    switch = _choice(url, _BOOLEANS, "ssl")
    certificate = _choice(url, _BOOLEANS, "ssl_verify_cert")
    hostname = _choice(url, _BOOLEANS, *_IDENTITY)
    wanted = any((switch, certificate, hostname, *(url.option(*file) for file in (_CA, _CERT, _KEY))))
    if level == "optional" or switch is False:
        if wanted or level not in {None, "optional"}:
            raise SettingsError("has TLS options but does not require TLS; use sslmode=verify-full")
        return None
    if level is None and not wanted:
        return None
    # As in libpq and mysql, `require` checks the certificate once it is given an authority.
    verify = certificate
    if verify is None:
        verify = level != "encrypted" or bool(url.option(*_CA))
    return _checked(
        Tls(
            verify=verify,
            check_hostname=verify and (hostname if hostname is not None else level in {None, "hostname"}),
            ca_file=None if url.option(*_CA) == "system" else _file(url, folder, *_CA),
            cert_file=_file(url, folder, *_CERT),
            key_file=_file(url, folder, *_KEY),
        )
    )


def _checked(tls: Tls) -> Tls:
    if tls.key_file and not tls.cert_file:
        raise SettingsError("has a client key but no client certificate")
    return tls


def _choice(url: Url, choices: Mapping[str, T], *names: str) -> T | None:
    text = url.option(*names)
    if text is None:
        return None
    if text.lower() not in choices:
        name = next(name for name in names if name in url.options)
        raise SettingsError(f"has a wrong {name}; use one of {', '.join(choices)}")
    return choices[text.lower()]


def _file(url: Url, folder: Path | None, *names: str) -> str | None:
    text = url.option(*names)
    return str(parse_path(text, folder)) if text else None
