"""All readers of a Redis server share a few connections."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from laravel_queue_exporter.clients.pool import pool_of
from laravel_queue_exporter.clients.redis.client import RedisClient
from laravel_queue_exporter.model.budgets import server_key
from laravel_queue_exporter.model.errors import SourceError, UnreachableError
from laravel_queue_exporter.settings.addresses import parse_redis_url
from tests.support.product.cli import grant
from tests.support.servers.proxy import Proxy
from tests.support.system.waiting import wait_for


@pytest.fixture
def server(start_redis):
    return start_redis("--databases", "40", guarded=False)


@pytest.fixture
def client_of(server, closing):
    return lambda database=0: closing(RedisClient(replace(parse_redis_url(server.url), database=database)))


def calls(server, command):
    return server.client.info("commandstats").get(f"cmdstat_{command}", {"calls": 0})["calls"]


def test_many_databases_share_ten_connections_and_spare_ones_are_closed(server, client_of, skip_ahead):
    clients = [client_of(number) for number in range(40)]
    for number, client in enumerate(clients):
        client.run([("SET", "name", number)])

    def read(client):
        return {client.run([("GET", "name")])[0] for _ in range(20)}

    with ThreadPoolExecutor(len(clients)) as threads:
        assert list(threads.map(read, clients)) == [{b"%d" % number} for number in range(40)]
    own = len([each for each in server.client.client_list() if "U" not in each["flags"]])
    assert 3 <= own <= 10

    opened = server.client.info("stats")["total_connections_received"]
    for _ in range(4):
        skip_ahead(60)
        pool_of(server_key(parse_redis_url(server.url))).sweep()
        clients[0].now()
    wait_for(lambda: len(server.client.client_list()) == 2)
    assert server.client.info("stats")["total_connections_received"] == opened


def test_the_grants_allow_a_connection_to_change_its_database(redis_server, closing):
    address = replace(parse_redis_url(redis_server.url), database=1)
    grant("--redis-url", f"{redis_server.url[:-1]}1")

    for database in (1, 2, 3, 4, 0):
        assert closing(RedisClient(replace(address, database=database))).now()
    assert calls(redis_server, "select") == 5


def test_a_database_that_cannot_be_selected_is_an_error_and_no_other_is_read(server, client_of):
    clients = [client_of(number) for number in range(4)]
    for client in clients:
        client.now()

    with pytest.raises(SourceError, match="DB index is out of range"):
        client_of(99).run([("GET", "name")])
    assert calls(server, "get") == 0

    server.client.execute_command("ACL SETUSER default -select")
    with pytest.raises(SourceError, match="'select' command"):
        clients[2].run([("GET", "name")])
    assert clients[3].now()


def test_an_idle_connection_sends_no_select_and_few_role_checks(server, client_of, skip_ahead):
    clients = [client_of(0), client_of(1)]
    for _ in range(6):
        for client in clients:
            client.now()
        skip_ahead(60)
    assert (calls(server, "select"), calls(server, "hello")) == (1, 4)

    clients[0].run([("TIME",)] * 20)
    clients[0].now()
    assert calls(server, "hello") == 5


def test_a_dragonfly_replica_is_not_read(server, closing):
    proxy = closing(Proxy(server, replies={b"$6\r\nmaster": b"$5\r\nslave"}))

    with pytest.raises(SourceError, match="is a replica"):
        closing(RedisClient(parse_redis_url(f"redis://{proxy.address}"))).now()


def test_a_new_client_is_not_failed_by_a_connection_that_was_closed_while_idle(server, client_of):
    client_of().now()
    server.client.execute_command("CLIENT KILL TYPE normal")

    assert client_of().now()


def test_the_reads_of_a_frozen_server_do_not_each_wait_for_a_timeout(server, client_of, skip_ahead):
    clients = [client_of(number % 40) for number in range(100)]
    opened = server.client.info("stats")["total_connections_received"]

    with server.frozen():
        for client in clients:
            with pytest.raises(UnreachableError, match="no answer within 4s"):
                client.now()

    skip_ahead(2)
    assert all(client.now() for client in clients)
    assert server.client.info("stats")["total_connections_received"] - opened < 10


def test_a_refused_connection_is_an_outage_and_a_refused_password_is_not(server, client_of, closing):
    with pytest.raises(SourceError, match="password was refused") as raised:
        closing(RedisClient(parse_redis_url(f"redis://nobody:wrong@{server.address}"))).now()
    assert not isinstance(raised.value, UnreachableError)
    assert client_of().now()

    server.kill()
    with pytest.raises(UnreachableError, match="Connection refused"):
        client_of().now()


def test_batches_that_need_several_nodes_in_any_order_do_not_wait_for_each_other(cluster, closing):
    grant("--redis-url", cluster.url)
    keys = [f"queues:{{q{number}}}" for number in range(12)]

    def read(number):
        client = closing(RedisClient(parse_redis_url(cluster.url)))
        batch = [("LLEN", key) for key in keys[number % 12 :] + keys[: number % 12]]
        return {length for _ in range(10) for length in client.run(batch)}

    for _ in range(2):
        with ThreadPoolExecutor(30) as threads:
            assert list(threads.map(read, range(30))) == [{0}] * 30
        for node in cluster.primaries:
            assert node.client.execute_command("CLIENT KILL USER queue_monitor") <= 10
