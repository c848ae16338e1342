"""Turns the `web` section, or a file with its keys, into TLS and credentials."""

import re
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, NoReturn

from laravel_queue_exporter.clients.tls_files import unreadable_tls_file
from laravel_queue_exporter.model.addresses import Tls
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.settings import Origin
from laravel_queue_exporter.model.web import Web
from laravel_queue_exporter.settings.file.document import Document, Section, value
from laravel_queue_exporter.settings.file.schema import FilePath, OptionalPath
from laravel_queue_exporter.settings.file.tree import Node
from laravel_queue_exporter.settings.values import parse_token

# The other keys of Prometheus's exporter-toolkit, and what holds here in their place.
_UNSUPPORTED = {
    "cert": "give cert_file",
    "key": "give key_file",
    "client_ca": "give client_ca_file",
    "client_auth_type": "client_ca_file alone makes a verified certificate necessary",
    "client_allowed_sans": "every certificate that client_ca_file signed is accepted",
    **dict.fromkeys(("min_version", "max_version"), "TLS 1.2 and later are accepted"),
    **dict.fromkeys(
        ("cipher_suites", "curve_preferences", "prefer_server_cipher_suites"), "Python's defaults apply"
    ),
    **dict.fromkeys(("http_server_config", "rate_limit"), "leave it out"),
}


class _ToolkitSection(Section):
    @classmethod
    def refusal_of(cls, key: str) -> str:
        if key in _UNSUPPORTED:
            return f"this key of exporter-toolkit is not supported; {_UNSUPPORTED[key]}"
        return super().refusal_of(key)


class _WebSection(_ToolkitSection):
    tls_server_config: object = None
    basic_auth_users: object = None
    bearer_token: Annotated[str | None, value(parse_token)] = None


class _TlsSection(_ToolkitSection):
    cert_file: FilePath
    key_file: FilePath
    client_ca_file: OptionalPath = None


def read_web_file(file: Path, environment: Mapping[str, str]) -> tuple[Web, list[Origin]]:
    document = Document(file, environment)
    found = read_web(document, document.root)
    document.raise_mistakes()
    return found


def scheme_alone(node: Node | None) -> Web:
    return Web(scheme="https" if node and "tls_server_config" in node.entries else "http")


def read_web(document: Document, node: Node | None) -> tuple[Web, list[Origin]]:
    """The result holds only if the document then has no mistakes."""
    section = document.read(node, _WebSection) or _WebSection()
    entries = node.entries if node else {}
    shown = {"bearer_token": "***"} if section.bearer_token else {}
    if passwords := _passwords(document, entries.get("basic_auth_users")):
        shown["basic_auth_users"] = ", ".join(f"{user}:***" for user in passwords)
    context = None
    if files := document.read(entries.get("tls_server_config"), _TlsSection):
        shown["tls_server_config"] = ", ".join(f"{key} {path}" for key, path in files if path)
        try:
            context = _load(files)
        except SettingsError as error:
            document.refuse(entries["tls_server_config"], str(error))
    web = Web(
        scheme=scheme_alone(node).scheme,
        tls=context,
        needs_client_certificate=bool(files and files.client_ca_file),
        passwords=passwords,
        bearer_token=section.bearer_token,
    )
    return web, [Origin(f"web.{key}", text, document.place(entries[key])) for key, text in shown.items()]


def _passwords(document: Document, node: Node | None) -> dict[str, str]:
    passwords = {}
    for user, entry in document.named(node, "user").items():
        if ":" in user:
            document.refuse(entry, "a user's name cannot hold a colon")
        elif password := document.single(entry, _parse_password):
            passwords[user] = password
    return passwords


def _parse_password(text: str) -> str:
    if re.match(r"\$2[abxy]?\$\d\d\$", text):
        raise SettingsError("is a bcrypt hash; give the password itself, best as ${file:/path}")
    if not text.strip() or not text.isprintable():
        raise SettingsError("must be printable text on one line, and not empty")
    return text


def _load(files: _TlsSection) -> ssl.SSLContext:
    authorities = str(files.client_ca_file or "")
    paths = Tls(cert_file=str(files.cert_file), key_file=str(files.key_file), ca_file=authorities)
    if why := unreadable_tls_file(paths):
        raise SettingsError(why)

    def refuse_passphrase() -> NoReturn:
        raise SettingsError(f"{files.key_file} is encrypted; give a key with no passphrase")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.options |= ssl.OP_NO_RENEGOTIATION
    try:
        context.load_cert_chain(files.cert_file, files.key_file, refuse_passphrase)
    except OSError:
        raise SettingsError(
            f"{files.cert_file} and {files.key_file} are not a PEM certificate and its own private key"
        ) from None
    if authorities:
        # Health probes have no certificate, so the handshake lets them in and each request is checked.
        context.verify_mode = ssl.CERT_OPTIONAL
        try:
            context.load_verify_locations(authorities)
        except OSError:
            raise SettingsError(f"{authorities} holds no PEM certificate") from None
    return context
