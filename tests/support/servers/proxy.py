"""A loopback proxy in front of a test's own server, to make it answer as another product would."""

import contextlib
import socket
import threading
import time

from tests.support.system.ports import ReservedPort


class Proxy:
    """`requests` and `replies` map bytes to what replaces them. With `trickle`, replies come byte by byte.

    To the product it is a server of its own, so it has a new pool. `sent` has all that clients have sent.
    """

    def __init__(self, server, *, requests=None, replies=None):
        self.trickle = False
        self.connections = 0  # All that were ever opened.
        self.sent = []
        self._target = (server.host, server.port)
        self._requests, self._replies = requests or {}, replies or {}
        self._port = ReservedPort()
        self._listener = socket.create_server(("127.0.0.1", self._port.number))
        self._sockets = []
        self.address = f"127.0.0.1:{self._port.number}"
        threading.Thread(target=self._accept, daemon=True).start()

    def drop_connections(self):
        while self._sockets:
            _close(self._sockets.pop())

    def close(self):
        _close(self._listener)
        self.drop_connections()
        self._port.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(self._target)
                self.connections += 1
                self._sockets += [client, server]
                for ends in ((client, server, self._request), (server, client, self._reply)):
                    threading.Thread(target=_pass_on, args=ends, daemon=True).start()

    def _request(self, data):
        self.sent.append(data)
        yield _replaced(data, self._requests)

    def _reply(self, data):
        if not self.trickle:
            yield _replaced(data, self._replies)
            return
        for byte in data:
            time.sleep(0.02)
            yield bytes([byte])


def _pass_on(source, target, pieces):
    with contextlib.suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            for piece in pieces(data):
                target.sendall(piece)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def _replaced(data, replacements):
    for old, new in replacements.items():
        data = data.replace(old, new)
    return data


def _close(end):
    with end, contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
