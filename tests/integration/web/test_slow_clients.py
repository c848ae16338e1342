"""Clients that stall, against the daemon's own port on loopback."""

import asyncio
import contextlib
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from laravel_queue_exporter.model.publication import Publication
from laravel_queue_exporter.model.settings import Listen
from laravel_queue_exporter.model.web import Web
from laravel_queue_exporter.web import connections
from laravel_queue_exporter.web.server import serving
from tests.support.product.cli import EXECUTABLE
from tests.support.product.secured_daemon import SecuredDaemon, tls_section
from tests.support.servers.certificates import create_certificates
from tests.support.system.waiting import DEADLINE_SECONDS, wait_for

DESCRIPTORS = 96
SCRAPE = b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n"
HALF_A_HANDSHAKE = b"\x16\x03\x01\x02\x00\x01"
LARGE = bytes(range(256)) * 64 * 1024


@pytest.fixture(params=["http", "https"])
def certificates(request, tmp_path):
    return create_certificates(tmp_path) if request.param == "https" else None


@pytest.fixture
def connect(cleanup, certificates):
    trust = certificates and ssl.create_default_context(cafile=certificates.ca_file)

    def connect(port, data, *, handshake=True):
        client = cleanup.enter_context(socket.socket())
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.settimeout(DEADLINE_SECONDS)
        client.connect(("127.0.0.1", port))
        if trust and handshake:
            client = cleanup.enter_context(trust.wrap_socket(client, server_hostname="localhost"))
        client.sendall(data)
        return client

    return connect


def stall_in_every_way(connect, port, certificates):
    return [
        connect(port, b"", handshake=False),
        connect(port, HALF_A_HANDSHAKE if certificates else b"GET /met", handshake=False),
        connect(port, SCRAPE[:-2]),
        connect(port, SCRAPE[:-2] + b"Content-Length: 9\r\n\r\nhalf"),
        connect(port, SCRAPE * 20),
    ]


def read_to_the_end(client):
    received = bytearray()
    with contextlib.suppress(ConnectionError, ssl.SSLError):
        while piece := client.recv(1 << 20):
            received += piece
    return bytes(received)


def test_more_stalled_clients_than_descriptors_stop_neither_scrapes_nor_polls(
    certificates, connect, redis_server, cleanup, tmp_path
):
    limited = tmp_path / "limited"
    limited.write_text(f'#!/bin/sh\nulimit -n {DESCRIPTORS}\nexec {EXECUTABLE} "$@"\n')
    limited.chmod(0o755)
    web = tmp_path / "web.yaml"
    web.write_text(yaml.safe_dump({"tls_server_config": tls_section(certificates)} if certificates else {}))
    flags = ("--redis-url", redis_server.url, "--interval", "0.5", "--web-config", web)
    client = {"ca_certs": certificates.ca_file} if certificates else {}
    daemon = cleanup.enter_context(SecuredDaemon(tmp_path / "run", *flags, executable=limited, client=client))
    daemon.wait_until_up()

    for _ in range(DESCRIPTORS // 2):
        stall_in_every_way(connect, daemon.port, certificates)
        assert daemon.get("/metrics").status == 200
    redis_server.client.client_kill_filter(_type="normal")  # So that each source needs a new descriptor.
    since = time.time()
    daemon.wait_for(lambda: all(source["last_success_at"] > since for source in daemon.status()["sources"]))

    assert len(list(Path(f"/proc/{daemon.pid}/fd").iterdir())) < DESCRIPTORS * 3 // 4
    assert f"{DESCRIPTORS // 4} connections are open" in daemon.log
    for _ in range(20):
        read_to_the_end(connect(daemon.port, b"GET / HTTP/1.1\r\nAuthorization hunter2\x1b[2J\r\n\r\n"))
    assert daemon.terminate() == 0
    assert daemon.log.count("Refused a malformed request from 127.0.0.1") == 1
    assert not [word for word in ("hunter2", "Traceback", "Too many open files") if word in daemon.log]


@pytest.fixture
def serve_large(certificates, cleanup):
    """Starts the HTTP side alone, with more to say than the sockets' buffers hold. Gives its port."""
    web, urls, done = Web(), [], threading.Event()
    if certificates:
        web = Web(scheme="https", tls=ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
        web.tls.load_cert_chain(certificates.cert_file, certificates.key_file)
    publication = Publication(snapshot=None, metrics=LARGE, gzipped_metrics=b"")

    async def serve():
        async with serving(Listen("127.0.0.1", 0), lambda: publication, lambda: web) as url:
            urls.append(url)
            await asyncio.to_thread(done.wait)

    def start():
        cleanup.enter_context(ThreadPoolExecutor()).submit(asyncio.run, serve())
        cleanup.callback(done.set)
        return int(wait_for(lambda: urls)[0].rpartition(":")[2])

    return start


def test_a_large_answer_arrives_whole(serve_large, connect):
    client = connect(serve_large(), SCRAPE[:-2] + b"Connection: close\r\n\r\n")
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)

    assert read_to_the_end(client).partition(b"\r\n\r\n")[2] == LARGE


def test_every_stalled_client_is_dropped_in_the_end(serve_large, certificates, connect, monkeypatch):
    monkeypatch.setattr(connections, "FIRST_REQUEST_SECONDS", 3)
    monkeypatch.setattr(connections, "NEXT_REQUEST_SECONDS", 1)
    clients = stall_in_every_way(connect, serve_large(), certificates)

    established = 1  # The first byte of TCP_INFO, which shows the state with no need to read.
    wait_for(
        lambda: all(each.getsockopt(socket.SOL_TCP, socket.TCP_INFO, 1)[0] != established for each in clients)
    )
