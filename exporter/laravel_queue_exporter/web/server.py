"""Listens for HTTP."""

import ipaddress
import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web

from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.publication import Publication
from laravel_queue_exporter.model.settings import Listen
from laravel_queue_exporter.web.routes import Routes


@asynccontextmanager
async def serving(listen: Listen, current: Callable[[], Publication | None]) -> AsyncIterator[str]:
    """Serves until the block ends, and gives it the URL."""
    listener = _bind(listen)
    host, port = listener.getsockname()[:2]
    application = web.Application()
    application.add_routes(Routes(current, private=ipaddress.ip_address(host).is_loopback).table())
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    finally:
        await runner.cleanup()


def _bind(listen: Listen) -> socket.socket:
    family = socket.AF_INET6 if ":" in listen.host else socket.AF_INET
    try:
        return socket.create_server((listen.host, listen.port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise SettingsError(
            f"Cannot listen on {listen.host}:{listen.port}: {cause}. Choose another --listen."
        ) from None
