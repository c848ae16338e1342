"""A loopback proxy that makes a real Redis answer INFO as another service does."""

import contextlib
import re
import socket
import socketserver
import threading


@contextlib.contextmanager
def info_proxy(server, rewrite):
    """Yields the proxy's address. `rewrite` is given the text of each INFO reply."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection((server.host, server.port)) as upstream:
                threading.Thread(target=_forward, args=(self.request, upstream), daemon=True).start()
                with contextlib.suppress(OSError), upstream.makefile("rb") as replies:
                    for line in replies:
                        self.request.sendall(_element(line, replies, rewrite))

    class Proxy(socketserver.ThreadingTCPServer):
        daemon_threads = True

    with Proxy(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        address = f"127.0.0.1:{proxy.server_address[1]}"
        server.guard.names.add(address)
        try:
            yield address
        finally:
            proxy.shutdown()


def _forward(client, upstream):
    with contextlib.suppress(OSError):
        while data := client.recv(65_536):
            upstream.sendall(data)
        upstream.shutdown(socket.SHUT_RDWR)


def _element(line, replies, rewrite):
    """Of the protocol's elements, only a bulk string goes on after its first line."""
    if not (size := re.fullmatch(rb"\$(\d+)\r\n", line)):
        return line
    text = replies.read(int(size[1]) + 2)[:-2]
    if text.startswith(b"# "):
        text = rewrite(text.decode()).encode()
    return b"$%d\r\n%s\r\n" % (len(text), text)
