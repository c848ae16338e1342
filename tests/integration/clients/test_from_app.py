"""Servers as they are run in production, reached through an app's folder alone.

Real Laravel dispatches through the same config, except to Sentinels: Debian has no client for them.
"""

import contextlib
import json
import os
import re
import shutil

import pytest

from tests.support.laravel.app import ARTISAN
from tests.support.laravel.app_folders import composer_lock, make_app, with_additions, write_files
from tests.support.laravel.horizon import Horizon
from tests.support.laravel.stored_queues import REDIS_PREFIX, DatabaseQueues, RedisQueues
from tests.support.product.cli import run_cli
from tests.support.servers.database import PASSWORD, USERNAME
from tests.support.servers.least_privilege import MONITOR_LOGIN, MONITOR_PASSWORD, MONITOR_USER
from tests.support.servers.pooler import PgBouncer
from tests.support.servers.redis_over_tls import SERVICE, TlsRedis, TlsSentinel, tls_cluster
from tests.support.servers.sql import SQL_SERVERS
from tests.support.system.programs import run_program

CA, CERT, KEY = (f"base_path('tls/{name}')" for name in ("ca.crt", "client.crt", "client.key"))
STREAM = f"['cafile' => {CA}, 'local_cert' => {CERT}, 'local_pk' => {KEY}]"
LOGIN = "'username' => env('LOGIN'), 'password' => env('PASSWORD')"
# Laravel 8 passes on no `username`.
PHPREDIS_OPTIONS = f"'prefix' => '{REDIS_PREFIX}', 'password' => [env('LOGIN'), env('PASSWORD')]"
MYSQL_TLS = f"""'options' => [PDO::MYSQL_ATTR_SSL_CA => {CA},
    PDO::MYSQL_ATTR_SSL_CERT => {CERT}, PDO::MYSQL_ATTR_SSL_KEY => {KEY}]"""


class Site:
    """A copy of the real app, with a server's certificates. Its .env has the monitoring user's login."""

    def __init__(self, folder, server):
        self.folder = shutil.copytree(ARTISAN.parent, folder / "app")
        files, tls = server.certificates, self.folder / "tls"
        tls.mkdir()
        shutil.copy(files.ca_file, tls / "ca.crt")
        shutil.copy(files.cert_file, tls / "client.crt")
        shutil.copy(files.key_file, tls / "client.key")

    def use_redis(self, settings):
        self._configure(f"'redis' => [{settings}]", QUEUE_CONNECTION="redis", QUEUE_FAILED_DRIVER="null")

    def use_database(self, settings):
        config = f"'default' => 'shop', 'connections' => ['shop' => [{LOGIN}, {settings}]]"
        self._configure(config, QUEUE_CONNECTION="database", DB_CONNECTION="shop")

    def dispatch(self, login, password, queue="default"):
        env = {"PATH": os.environ["PATH"], "LAB_STORAGE": str(self.folder / "storage")}
        env |= {"LOGIN": login, "PASSWORD": password}
        job = json.dumps([{"queue": queue}])
        run_program("php", self.folder / "artisan", "lab:dispatch", input=job, env=env)

    def status(self):
        return status("--app", self.folder)

    def _configure(self, database, **variables):
        variables |= {"APP_NAME": "shop", "LOGIN": MONITOR_USER, "PASSWORD": MONITOR_PASSWORD}
        env = "".join(f"{name}={value}\n" for name, value in variables.items())
        write_files(self.folder, {".env": env, "config/database.php": f"<?php return [{database}];"})


def status(*source):
    result = run_cli("status", *source, "--format", "json")
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def errors(document):
    return {source["source"]: source["error"] for source in document["sources"] if not source["up"]}


def ready_jobs(document):
    assert not errors(document)
    return sum(queue["ready"] for queue in document["queues"])


def test_redis_with_a_client_certificate_and_on_a_socket(cleanup, tmp_path):
    server = cleanup.enter_context(TlsRedis())
    site = Site(tmp_path, server)
    ways = (
        f"'host' => '{server.host}', 'port' => {server.port}, 'context' => ['stream' => {STREAM}]",
        f"'host' => '{server.socket_path}', 'port' => 0",
    )

    for jobs, way in enumerate(ways, 1):
        site.use_redis(f"'options' => [{PHPREDIS_OPTIONS}], 'default' => [{way}, 'database' => 3]")
        site.dispatch("default", server.password)
        assert ready_jobs(site.status()) == jobs


def test_a_cluster_whose_context_alone_asks_for_tls(cleanup, tmp_path):
    node = cleanup.enter_context(tls_cluster())
    site = Site(tmp_path, node)
    site.use_redis(
        f"""'options' => ['cluster' => 'redis', 'context' => {STREAM}, {PHPREDIS_OPTIONS}],
        'clusters' => ['default' => [['host' => '{node.host}', 'port' => {node.port}]]]"""
    )

    site.dispatch("default", node.password, queue="{default}")

    assert ready_jobs(site.status()) == 1


def test_tls_to_sentinels_from_either_client_and_from_a_url(cleanup, tmp_path):
    master = cleanup.enter_context(TlsRedis())
    sentinel = cleanup.enter_context(TlsSentinel(master))
    RedisQueues(master.client).ready()
    site, files = Site(tmp_path, master), master.certificates

    site.use_redis(
        f"""'client' => 'predis',
        'default' => [['host' => '{sentinel.host}', 'port' => {sentinel.port}, {LOGIN}]],
        'options' => ['prefix' => '{REDIS_PREFIX}', 'replication' => 'sentinel', 'service' => '{SERVICE}',
            'parameters' => ['scheme' => 'tls', 'ssl' => {STREAM}, {LOGIN}]]"""
    )
    assert ready_jobs(site.status()) == 1

    site.use_redis(
        f"""'client' => 'phpredis-sentinel', 'options' => ['prefix' => '{REDIS_PREFIX}'], 'default' => [
        'sentinel_host' => '{sentinel.host}', 'sentinel_port' => {sentinel.port}, 'sentinel_ssl' => {STREAM},
        'sentinel_username' => env('LOGIN'), 'sentinel_password' => env('PASSWORD'),
        'sentinel_service' => '{SERVICE}', 'context' => ['stream' => {STREAM}], {LOGIN}]"""
    )
    assert ready_jobs(site.status()) == 1

    url = (
        f"rediss+sentinel://{MONITOR_LOGIN}{sentinel.address}/{SERVICE}"
        f"?sentinel_username={MONITOR_USER}&sentinel_password={MONITOR_PASSWORD}"
        f"&ssl_ca_certs={files.ca_file}&ssl_certfile={files.cert_file}&ssl_keyfile={files.key_file}"
    )
    assert ready_jobs(status("--redis-url", url, "--redis-prefix", REDIS_PREFIX)) == 1


@pytest.fixture
def certified_database(cleanup):
    """`certified_database("pgsql")`: on a server that demands a client certificate."""

    def create(dialect):
        server = cleanup.enter_context(SQL_SERVERS[dialect](tls=True, guarded=True))
        server.demand_client_certificates()
        return cleanup.enter_context(contextlib.closing(server.create_database()))

    return create


def test_a_database_on_mysql_with_a_table_prefix(certified_database, tmp_path):
    database = certified_database("mysql")
    DatabaseQueues(database).failed()
    database.execute("RENAME TABLE jobs TO shop_jobs, failed_jobs TO shop_failed_jobs")
    server, site = database.server, Site(tmp_path, database.server)
    shared = f"'driver' => 'mysql', 'database' => '{database.name}', 'prefix' => 'shop_'"
    over_tcp = f"{shared}, 'host' => '{server.host}', 'port' => {server.port}"
    ways = f"{over_tcp}, {MYSQL_TLS}", f"{shared}, 'unix_socket' => '{server.folder}/mysql.sock'"

    for jobs, way in enumerate(ways, 1):
        site.use_database(way)
        site.dispatch(USERNAME, PASSWORD)
        document = site.status()
        assert (ready_jobs(document), document["failed_jobs"][0]["stored"]) == (jobs, 1)

    site.use_database(over_tcp)
    assert "Access denied" in errors(site.status())["queues"]


def test_a_database_on_postgres_with_a_schema(certified_database, tmp_path):
    database = certified_database("pgsql")
    database.execute("ALTER SCHEMA public RENAME TO tenant")
    server, site = database.server, Site(tmp_path, database.server)
    shared = f"'driver' => 'pgsql', 'database' => '{database.name}', 'schema' => 'tenant'"
    shared += f", 'charset' => 'utf8', 'port' => {server.port}"
    over_tcp = f"{shared}, 'host' => '{server.host}'"
    client = f"'sslcert' => {CERT}, 'sslkey' => {KEY}"
    ways = (
        f"{over_tcp}, {client}, 'sslmode' => 'verify-full', 'sslrootcert' => {CA}",
        f"{over_tcp}, {client}, 'sslmode' => 'prefer'",
        f"{shared}, 'host' => '{server.folder}'",
    )

    for jobs, way in enumerate(ways, 1):
        site.use_database(way)
        site.dispatch(USERNAME, PASSWORD)
        assert ready_jobs(site.status()) == jobs

    url, tls = f"{database.url}?search_path=tenant&sslmode=prefer", site.folder / "tls"
    certified = f"{url}&sslcert={tls}/client.crt&sslkey={tls}/client.key"
    assert ready_jobs(status("--database-url", certified)) == len(ways)
    assert "client certificate" in errors(status("--database-url", url))["queues"]


def test_postgres_is_reached_through_the_apps_pooler_and_granted_by_its_own_name(
    create_database, cleanup, tmp_path
):
    database = create_database("pgsql")
    DatabaseQueues(database).ready()
    pooler = cleanup.enter_context(PgBouncer(database, alias="web_pool"))
    via = f"'connect_via_port' => '{pooler.port}', 'connect_via_database' => 'web_pool',"
    env = {"DB_CONNECTION": "pgsql", "DB_PORT": database.server.port, "DB_DATABASE": database.name}
    env |= {"DB_USERNAME": MONITOR_USER, "DB_PASSWORD": MONITOR_PASSWORD}
    make_app(tmp_path, env=env, files=with_additions("config/database.php", {"'driver' => 'pgsql',": via}))

    document = status("--app", tmp_path)

    assert ready_jobs(document) == 1
    assert {source["server"] for source in document["sources"]} == {pooler.address}
    assert f'GRANT CONNECT ON DATABASE "{database.name}"' in run_cli("grants", "--app", tmp_path).stdout


def horizon_states(*source):
    document = status(*source)
    assert not errors(document)
    return [(view["prefix"], view["state"]) for view in document["horizon"]]


def horizon_app(folder, node, version, port):
    """Its `default` is both a server on `port` and a cluster."""
    clusters = f"'clusters' => ['default' => [['port' => {node.port}] + $redis]],"
    files = with_additions("config/database.php", {"'redis' => [": clusters})
    env = {"APP_NAME": "shop", "CACHE_STORE": "file", "QUEUE_FAILED_DRIVER": "null", "REDIS_PORT": port}
    env |= {"REDIS_USERNAME": MONITOR_USER, "REDIS_PASSWORD": MONITOR_PASSWORD}
    return make_app(folder, horizon=True, env=env, files=files | composer_lock({"laravel/horizon": version}))


def test_horizon_on_a_cluster_is_read_under_its_wrapped_prefix(cluster, redis_server, tmp_path):
    wrapped, seed = "{shop_horizon:}", cluster.primaries[0]
    Horizon(cluster.holder(wrapped).client, wrapped).beat()

    app = horizon_app(tmp_path / "app", seed, "v5.46.0", redis_server.port)
    assert horizon_states("--app", app) == [(wrapped, "running")]
    assert re.findall(r"%R~(\S*horizon\S*)", run_cli("grants", "--app", app).stdout) == [f"{wrapped}*"]

    # Neither a branch of Horizon nor a prefix in the config file shows whether it is wrapped.
    assert horizon_states("--app", horizon_app(app, seed, "dev-main", redis_server.port)) == [
        (wrapped, "running")
    ]
    url = f"redis://{MONITOR_LOGIN}{seed.address}"
    shop = {"connections": {"redis": {"driver": "redis", "url": url, "prefix": "shop_"}}}
    shop["horizon"] = {"url": url, "prefix": "shop_horizon:"}
    write_files(tmp_path, {"config.yaml": json.dumps({"applications": {"shop": shop}})})
    assert horizon_states("--config", tmp_path / "config.yaml") == [(wrapped, "running")]


def test_an_older_horizon_moves_the_app_to_the_first_node_of_its_cluster(redis_server, closed_port, tmp_path):
    Horizon(redis_server.client).beat()

    app = horizon_app(tmp_path, redis_server, "v5.29.1", closed_port)

    assert horizon_states("--app", app) == [("shop_horizon:", "running")]
