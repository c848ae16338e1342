"""Listens for HTTP."""

import asyncio
import ipaddress
import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler

from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.publication import Publication
from laravel_queue_exporter.model.settings import Listen
from laravel_queue_exporter.model.web import Web
from laravel_queue_exporter.settings.origins import describe_listen
from laravel_queue_exporter.web.auth import require_auth
from laravel_queue_exporter.web.client_log import client_log
from laravel_queue_exporter.web.connections import Connections
from laravel_queue_exporter.web.routes import Routes
from laravel_queue_exporter.web.scrapes import Scrapes

_BACKLOG = 1024
_CHUNK_BYTES = 64 * 1024
_NEVER_WAIT = ("/metrics", "/-/healthy")
# A page is still made after its client has left, so the limit on connections does not limit pages.
_MAX_WAITING = 32


class _Protocol(web.RequestHandler):
    """aiohttp's own answer to a malformed request quotes the faulty line, which can be a login."""

    def __init__(self, server: web.Server) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            access_log=None,  # type: ignore[arg-type]  # None is how aiohttp documents "no log"
            logger=client_log,
            auto_decompress=False,
        )

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        return super().handle_error(request, status, exc, message and "The request is malformed\n")


@asynccontextmanager
async def serving(
    listen: Listen, current: Callable[[], Publication | None], protection: Callable[[], Web] = Web
) -> AsyncIterator[str]:
    """Serves until the block ends, and gives it the URL. `protection` gives the current settings."""
    with _bind(listen) as listener:
        host, port = listener.getsockname()[:2]
        on_loopback = ipaddress.ip_address(host).is_loopback
        connections = Connections(lambda: protection().tls)

        waiting = asyncio.Semaphore(_MAX_WAITING)

        async def answer(public: Handler, private: Handler, request: web.Request) -> web.StreamResponse:
            """A reload can add or remove authentication, so each request chooses."""
            handler = private if on_loopback or protection().authenticates else public
            if request.path in _NEVER_WAIT:
                return await handler(request)
            if waiting.locked():
                raise web.HTTPTooManyRequests(text="Too many pages are waiting to be made\n")
            async with waiting:
                return await handler(request)

        @web.middleware
        async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
            settings = protection()
            require_auth(request, settings)
            connections.note_request(request.protocol)
            response = await handler(request)
            if request.get_extra_info("sslcontext") is not settings.tls:
                response.force_close()  # The certificates of its handshake have been replaced.
            return await _send_in_chunks(request, response)

        application = web.Application(middlewares=[guard])
        scrapes = Scrapes()
        tables = (Routes(current, scrapes, private=private).table() for private in (False, True))
        application.add_routes(
            web.route(public.method, public.path, partial(answer, public.handler, private.handler))
            for public, private in zip(*tables, strict=True)
        )
        runner = web.AppRunner(application, shutdown_timeout=0.5)
        await runner.setup()
        assert runner.server  # noqa: S101 - it is None only before the set-up
        accepting = asyncio.create_task(connections.accept(listener, partial(_Protocol, runner.server)))
        try:
            yield f"{protection().scheme}://{describe_listen(Listen(host, port))}"
        finally:
            accepting.cancel()
            await runner.cleanup()


async def _send_in_chunks(request: web.Request, response: web.StreamResponse) -> web.StreamResponse:
    """A large body that is sent whole is copied into the buffer of each client that reads it slowly."""
    body = response.body if isinstance(response, web.Response) else None
    if not isinstance(body, bytes) or len(body) <= _CHUNK_BYTES or request.method == "HEAD":
        return response
    stream = web.StreamResponse(status=response.status, headers=response.headers)
    stream.content_length = len(body)
    if response.keep_alive is False:
        stream.force_close()
    if request.transport:  # Under TLS it would otherwise buffer eight chunks.
        request.transport.set_write_buffer_limits(_CHUNK_BYTES)
    with suppress(ConnectionError):
        await stream.prepare(request)
        for start in range(0, len(body), _CHUNK_BYTES):
            await stream.write(body[start : start + _CHUNK_BYTES])
    return stream


def _bind(listen: Listen) -> socket.socket:
    family = socket.AF_INET6 if ":" in listen.host else socket.AF_INET
    try:
        return socket.create_server((listen.host, listen.port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise SettingsError(
            f"Cannot listen on {listen.host}:{listen.port}: {cause}. Choose another --listen."
        ) from None
