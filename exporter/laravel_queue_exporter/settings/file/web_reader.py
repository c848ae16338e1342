"""Turns the `web` section, or a file with its keys, into TLS and credentials."""

import re
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, NoReturn

from laravel_queue_exporter.clients.tls_files import unreadable_tls_file
from laravel_queue_exporter.model.addresses import Tls
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.settings import Origin
from laravel_queue_exporter.model.web import Web
from laravel_queue_exporter.settings.file.document import Document, Node, Section
from laravel_queue_exporter.settings.values import parse_token

# The other keys of Prometheus's exporter-toolkit, and what to do or expect instead.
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


class _TlsFiles(NamedTuple):
    cert_file: Path
    key_file: Path
    client_ca_file: Path | None

    def describe(self) -> str:
        client_ca = f", client_ca_file {self.client_ca_file}" if self.client_ca_file else ""
        return f"cert_file {self.cert_file}, key_file {self.key_file}{client_ca}"


def read_web_file(file: Path, environment: Mapping[str, str]) -> tuple[Web, list[Origin]]:
    document = Document(file, environment)
    found = read_web(document, document.root)
    document.raise_mistakes()
    return found


def read_web_scheme(node: Node | None) -> Web:
    """Reads only the scheme, for a command that serves nothing and so needs no secret."""
    return Web(scheme="https" if node and "tls_server_config" in node.entries else "http")


def read_web(document: Document, node: Node | None) -> tuple[Web, list[Origin]]:
    """The result is valid only if the document has no mistakes."""
    section = document.section(node, _hint)
    tls = document.section(section.child("tls_server_config"), _hint)
    files = _read_tls_files(tls)
    passwords = _passwords(document, section.child("basic_auth_users"))
    bearer_token = section.read("bearer_token", parse_token)
    context = None
    try:
        context = _load(files) if files else None
    except SettingsError as error:
        tls.refuse(str(error))
    web = Web(
        scheme=read_web_scheme(node).scheme,
        tls=context,
        needs_client_certificate=bool(files and files.client_ca_file),
        passwords=passwords,
        bearer_token=bearer_token,
    )
    shown = {
        "bearer_token": "***" if bearer_token else "",
        "basic_auth_users": ", ".join(f"{user}:***" for user in passwords),
        "tls_server_config": files.describe() if files else "",
    }
    return web, [Origin(f"web.{key}", text, section.origin(key)) for key, text in shown.items() if text]


def _hint(key: str) -> str | None:
    if key not in _UNSUPPORTED:
        return None
    return f"this key of exporter-toolkit is not supported; {_UNSUPPORTED[key]}"


def _read_tls_files(section: Section) -> _TlsFiles | None:
    section.require("cert_file", "key_file")
    cert_file = section.read("cert_file", section.document.parse_path)
    key_file = section.read("key_file", section.document.parse_path)
    client_ca_file = section.read("client_ca_file", section.document.parse_path)
    return (
        _TlsFiles(cert_file, key_file, client_ca_file)
        if cert_file and key_file and section.is_valid
        else None
    )


def _passwords(document: Document, node: Node | None) -> dict[str, str]:
    passwords = {}
    for user, entry in document.named(node, "user").items():
        if ":" in user:
            document.refuse(entry, "a user's name cannot hold a colon")
        elif password := document.value(entry, _parse_password):
            passwords[user] = password
    return passwords


def _parse_password(text: str) -> str:
    if re.match(r"\$2[abxy]?\$\d\d\$", text):
        raise SettingsError("is a bcrypt hash; give the password itself, best as ${file:/path}")
    if not text.strip() or not text.isprintable():
        raise SettingsError("must be printable text on one line, and not empty")
    return text


def _load(files: _TlsFiles) -> ssl.SSLContext:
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
