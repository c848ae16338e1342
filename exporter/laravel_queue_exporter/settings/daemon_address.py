"""Reads the options with which `status` reaches a running daemon."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field

from laravel_queue_exporter.clients.tls_files import unreadable_tls_file
from laravel_queue_exporter.model.addresses import Tls
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.settings.flags import Flags, Given
from laravel_queue_exporter.settings.urls import Url, split_url
from laravel_queue_exporter.settings.values import parse_path, parse_token


@dataclass(frozen=True, slots=True)
class DaemonAddress:
    """`url` has no login, so it may be shown."""

    url: str
    authorization: str | None = field(repr=False)
    tls: Tls


def read_daemon_address(given: Mapping[str, Given]) -> DaemonAddress:
    flags = Flags(given)
    url, token = flags.read("url", _parse_url), flags.read("bearer_token", parse_token)
    ca_file, cert_file, key_file = (
        flags.read(name, lambda text: str(parse_path(text))) for name in ("ca_file", "cert_file", "key_file")
    )
    tls = Tls(ca_file=ca_file, cert_file=cert_file, key_file=key_file)
    if why := unreadable_tls_file(tls):
        flags.refuse(why)
    flags.raise_mistakes()
    assert url  # noqa: S101 - it is None only after a mistake

    authorization = f"Bearer {token}" if token else None
    if url.username or url.password:
        login = f"{url.username or ''}:{url.password or ''}"
        authorization = f"Basic {base64.b64encode(login.encode()).decode()}"
    host = f"[{url.host}]" if ":" in url.host else url.host
    path = url.path.rstrip("/").removesuffix("/metrics").removesuffix("/api/status")
    port = f":{url.port}" if url.port else ""
    return DaemonAddress(f"{url.scheme}://{host}{port}{path}", authorization, tls)


def _parse_url(text: str) -> Url:
    url = split_url(
        text if "://" in text else f"http://{text.strip()}", ("http", "https"), "http:// or https://"
    )
    if not url.host:
        raise SettingsError("must have a host, as in http://127.0.0.1:19727")
    return url
