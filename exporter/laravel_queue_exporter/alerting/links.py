"""The base URL of the links in alerts."""

import socket

from laravel_queue_exporter.model.settings import Listen, Settings
from laravel_queue_exporter.settings.origins import describe_listen

_WILDCARDS = {"0.0.0.0", "::"}  # noqa: S104 - recognised here, not bound


def base_url_of(settings: Settings, port: int) -> str:
    """`port` is the port that was bound. It differs from the setting when that is 0."""
    host = socket.gethostname() if settings.listen.host in _WILDCARDS else settings.listen.host
    return settings.external_url or f"{settings.web.scheme}://{describe_listen(Listen(host, port))}"
