"""Accepts connections, and limits their number and how long each may take.

asyncio's own server accepts without limit, and shows a connection only once its handshake is over.
"""

import asyncio
import resource
import socket
import ssl
import struct
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from laravel_queue_exporter.web.client_log import client_log

MAX_CONNECTIONS = 64
FIRST_REQUEST_SECONDS = 10
NEXT_REQUEST_SECONDS = 75  # Over the longest usual scrape interval, so that Prometheus keeps its connection.
_DESCRIPTOR_SHARE = 4
_DISCARD_UNSENT = struct.pack("ii", 1, 0)


@dataclass(frozen=True, slots=True)
class _Client:
    socket: socket.socket
    address: str
    deadline: asyncio.TimerHandle
    opening: asyncio.Task[None]


class Connections:
    """The newest client is always accepted, because it may be Prometheus."""

    def __init__(self, tls: Callable[[], ssl.SSLContext | None]) -> None:
        self._tls = tls
        self._loop = asyncio.get_running_loop()
        descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._limit = min(MAX_CONNECTIONS, descriptors // _DESCRIPTOR_SHARE)
        self._clients: dict[asyncio.Protocol, _Client] = {}  # The one that has waited longest is first.

    async def accept(self, listener: socket.socket, new_protocol: Callable[[], asyncio.Protocol]) -> None:
        """Runs until it is cancelled."""
        listener.setblocking(False)  # noqa: FBT003 - it takes no keyword
        while True:
            try:
                accepted, address = await self._loop.sock_accept(listener)
            except ConnectionError:
                continue
            except OSError as error:
                client_log.warning("Cannot accept a connection: %s", error.strerror)
                await asyncio.sleep(0.1)
                continue
            self._make_room()
            protocol = new_protocol()
            self._clients[protocol] = _Client(
                accepted,
                address[0],
                self._loop.call_later(FIRST_REQUEST_SECONDS, self._drop, protocol),
                self._loop.create_task(self._open(protocol, accepted, address[0])),
            )
            await asyncio.sleep(0)  # With clients waiting, accepting never yields.

    def note_request(self, protocol: asyncio.Protocol) -> None:
        if client := self._clients.pop(protocol, None):
            client.deadline.cancel()
            deadline = self._loop.call_later(NEXT_REQUEST_SECONDS, self._drop, protocol)
            self._clients[protocol] = replace(client, deadline=deadline)

    async def _open(self, protocol: asyncio.Protocol, accepted: socket.socket, address: str) -> None:
        try:
            await self._loop.connect_accepted_socket(lambda: protocol, accepted, ssl=self._tls())
        except ssl.SSLError as error:
            # The image's health check tries plain HTTP first.
            if (address, error.reason) != ("127.0.0.1", "HTTP_REQUEST"):
                client_log.warning("A TLS handshake with %s failed: %s", address, error.reason)
        except OSError:
            pass  # The client disconnected, or was dropped.

    def _make_room(self) -> None:
        for protocol in [each for each, client in self._clients.items() if client.socket.fileno() < 0]:
            self._drop(protocol)
        if len(self._clients) >= self._limit:
            ((address, _),) = Counter(client.address for client in self._clients.values()).most_common(1)
            client_log.warning(
                "%d connections are open, so the oldest from %s are closed", self._limit, address
            )
            self._drop(next(each for each, client in self._clients.items() if client.address == address))

    def _drop(self, protocol: asyncio.Protocol) -> None:
        """Shuts the socket down. Its transport then fails and closes it, whatever it was doing."""
        client = self._clients.pop(protocol)
        client.deadline.cancel()
        with suppress(OSError):
            client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _DISCARD_UNSENT)
            client.socket.shutdown(socket.SHUT_RDWR)
