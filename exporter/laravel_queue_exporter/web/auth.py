"""Checks the client certificate and the login of each request."""

import base64
import hashlib
import hmac

from aiohttp import web

from laravel_queue_exporter.model.web import Web
from laravel_queue_exporter.web.client_log import client_log

_OPEN_PATH = "/-/healthy"


def require_auth(request: web.Request, settings: Web) -> None:
    if request.path == _OPEN_PATH:
        return
    if settings.needs_client_certificate and not request.get_extra_info("peercert"):
        client_log.warning("Refused a request from %s: it has no client certificate", request.remote)
        raise web.HTTPForbidden(text="A client certificate is needed\n")
    header = request.headers.get("Authorization", "")
    if settings.needs_login and not _is_valid(header, settings):
        if header:  # A browser always asks without one first.
            client_log.warning("Refused a request from %s: wrong credentials", request.remote)
        challenge = (
            'Basic realm="laravel-queue-exporter", charset="UTF-8"' if settings.passwords else "Bearer"
        )
        raise web.HTTPUnauthorized(text="A login is needed\n", headers={"WWW-Authenticate": challenge})


def _is_valid(header: str, settings: Web) -> bool:
    scheme, _, credentials = header.partition(" ")
    logins = (f"{user}:{password}".encode() for user, password in settings.passwords.items())
    known = [f"basic {base64.b64encode(login).decode()}" for login in logins]
    if settings.bearer_token:
        known.append(f"bearer {settings.bearer_token}")
    given = _digest(f"{scheme.lower()} {credentials.strip()}")
    # Digests hide the lengths, and the sum hides which one matched.
    return sum(hmac.compare_digest(given, _digest(each)) for each in known) > 0


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogateescape")).digest()
