"""One request to a receiver. No error names the URL, which may be a secret."""

import logging
import ssl
from base64 import b64encode
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import unquote_to_bytes

import msgspec
import urllib3
from urllib3 import exceptions

from laravel_queue_exporter import __version__
from laravel_queue_exporter.model.quantities import duration

_TIMEOUT_SECONDS = 10
# These reject the notification itself. Any other status applies to all notifications, and can be fixed.
_FINAL = {HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.UNPROCESSABLE_ENTITY}


class DeliveryError(Exception):
    """A receiver did not accept a notification. If `final` is set, it never will."""

    def __init__(self, cause: str, *, final: bool = False, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.final = final
        self.retry_after = retry_after


def as_failure(error: Exception) -> DeliveryError:
    """Any error is a failed attempt. The message of an unexpected one could hold a URL, so it is left out."""
    if isinstance(error, DeliveryError):
        return error
    return DeliveryError(f"the exporter failed to send it ({type(error).__name__})")


def request(url: str, body: object = None, bearer_token: str | None = None) -> None:
    """POSTs `body` as JSON, or GETs if there is none. Redirects are not followed: they lose the body."""
    logging.getLogger("urllib3").setLevel(logging.ERROR)  # Its warnings quote the URL.
    headers = {"User-Agent": f"laravel-queue-exporter/{__version__}"}
    if body is not None:
        headers["Content-Type"] = "application/json"
    try:
        parts = urllib3.util.parse_url(url)
        if bearer_token:
            headers["Authorization"] = f"Bearer {bearer_token}"
        elif parts.auth:
            login = unquote_to_bytes(parts.auth if ":" in parts.auth else f"{parts.auth}:")
            headers["Authorization"] = f"Basic {b64encode(login).decode()}"
        with urllib3.PoolManager(timeout=_TIMEOUT_SECONDS, retries=False) as pool:
            response = pool.request(
                "GET" if body is None else "POST",
                parts._replace(auth=None).url,
                body=None if body is None else msgspec.json.encode(body),
                headers=headers,
                preload_content=False,
            )
            response.close()
    except exceptions.HTTPError as error:
        raise DeliveryError(_cause(error)) from None
    if not HTTPStatus.OK <= response.status < HTTPStatus.MULTIPLE_CHOICES:
        raise _refusal(response)


def _refusal(response: urllib3.BaseHTTPResponse) -> DeliveryError:
    phrase, retry_after = "", None
    with suppress(ValueError):
        phrase = f" {HTTPStatus(response.status).phrase}"
    with suppress(exceptions.InvalidHeader):
        retry_after = urllib3.Retry().get_retry_after(response)
    return DeliveryError(
        f"it answered {response.status}{phrase}",
        final=response.status in _FINAL,
        retry_after=retry_after or 0,
    )


def _cause(error: exceptions.HTTPError) -> str:
    match error:
        case exceptions.NameResolutionError():
            return "its host name does not resolve"
        case exceptions.NewConnectionError():
            return f"it cannot be reached: {getattr(error.__cause__, 'strerror', None) or 'no connection'}"
        case exceptions.TimeoutError():
            return f"no answer within {duration(_TIMEOUT_SECONDS)}"
        case exceptions.SSLError(args=(ssl.SSLCertVerificationError(), *_)):
            return "its certificate is not trusted, has expired or is for another name"
        case exceptions.SSLError():
            return "the TLS handshake failed"
        case _:
            return f"the request failed ({type(error).__name__})"
