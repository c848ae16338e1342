"""Reaching one Redis server."""

import pytest

from laravel_queue_exporter.model.errors import SourceError
from tests.support.system.waiting import wait_for


def test_tls_with_a_private_authority_and_a_client_certificate(start_redis, open_client):
    server = start_redis("--tls-auth-clients", "yes", tls=True)
    files = server.certificates
    trusting = f"{server.url}?ssl_ca_certs={files.ca_file}"

    assert open_client(f"{trusting}&ssl_certfile={files.cert_file}&ssl_keyfile={files.key_file}").now()
    with pytest.raises(SourceError):
        open_client(trusting).now()
    with pytest.raises(SourceError, match="certificate verify failed"):
        open_client(server.url).now()
    with pytest.raises(SourceError, match=r"the TLS file \S+ca\.crt\.old is missing"):
        open_client(f"{trusting}.old").now()


def test_a_server_that_becomes_a_replica_is_no_longer_read(redis_server, open_client, closed_port):
    client = open_client(redis_server.url)
    client.now()

    redis_server.client.execute_command("REPLICAOF", "127.0.0.1", closed_port)

    with pytest.raises(SourceError, match="is a replica, whose lag makes finished jobs look held"):
        wait_for(lambda: not client.now())
    redis_server.client.execute_command("REPLICAOF", "NO", "ONE")
    assert client.now()


def test_a_server_without_hello_is_asked_for_it_once(start_redis, open_client):
    server = start_redis("--rename-command", "HELLO", "")
    client = open_client(server.url)
    server.client.config_resetstat()

    assert client.now() <= client.now()
    assert server.client.info("errorstats") == {"errorstat_ERR": {"count": 1}}
