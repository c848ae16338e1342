"""The passwords and TLS keys of stores, where they are accepted, refused and repeated back."""

from urllib.parse import quote

from tests.support.product.planted import leaks, secret
from tests.support.product.planted_logins import database_url, is_logged_in, redis_login
from tests.support.servers.redis import RedisServer
from tests.support.servers.redis_topologies import SERVICE, RedisCluster, SentinelSet
from tests.support.servers.sql import PostgresServer

REFUSED = "the user name or password was refused"


def serve(observe, working, failing):
    """Starts a daemon on URLs by name. `failing` has each URL with a part of the error that it must give.

    URLs of one store can share a connection, so each has a database or a Redis user of its own.
    """
    urls = working | {name: url for name, (url, _) in failing.items()}
    applications = {}
    for number, (name, url) in enumerate(urls.items()):
        redis = {"driver": "redis", "prefix": f"app{number}_"}
        connection = redis if url.startswith("redis") else {"driver": "database"}
        applications[name] = {"connections": {"main": connection | {"url": url}}}
    daemon = observe(applications, "SourceDown")
    for name in working:
        daemon.wait_for_value("source_up", 1, application=name, source="queues")
    for name, (_, why) in failing.items():
        assert why in daemon.wait_for(lambda name=name: daemon.errors().get(name)), name
    return daemon


def test_sentinel_and_cluster_logins_are_not_shown(cleanup, closed_port, observe):
    sentinels, cluster = (cleanup.enter_context(kind()).start() for kind in (SentinelSet, RedisCluster))
    master, right = redis_login("master", sentinels.master), redis_login("sentinel", sentinels.sentinel)
    seeds = ",".join(node.address for node in cluster.primaries)
    closed, wrong = f"127.0.0.1:{closed_port}", f"ops:{secret('wrong')}"

    def behind(nodes, login, sentinel_login, database):
        user, password = sentinel_login.split(":")
        options = f"sentinel_username={user}&sentinel_password={password}"
        return f"redis+sentinel://{login}@{nodes}/{SERVICE}/{database}?{options}"

    working = {
        "sentinel": behind(sentinels.nodes, master, right, 0),
        "cluster": f"redis+cluster://{redis_login('cluster', *cluster.nodes)}@{seeds}",
    }
    failing = {
        "sentinel-refuses": (behind(sentinels.nodes, master, wrong, 1), REFUSED),
        "master-refuses": (behind(sentinels.nodes, wrong, right, 2), REFUSED),
        "sentinel-gone": (behind(closed, master, right, 0), "Connection refused"),
        "cluster-refuses": (f"redis+cluster://{wrong}@{seeds}", REFUSED),
        "cluster-gone": (f"redis+cluster://{closed}?password={secret('option')}", "Connection refused"),
    }
    daemon = serve(observe, working, failing)

    daemon.wait_for(lambda: is_logged_in("master", sentinels.master))
    daemon.wait_for(lambda: is_logged_in("sentinel", sentinels.sentinel))
    daemon.wait_for(lambda: all(is_logged_in("cluster", node) for node in cluster.primaries))
    assert leaks(daemon.outputs()) == {}


def test_tls_keys_and_logins_that_a_server_repeats_are_not_shown(start_redis, cleanup, tmp_path, observe):
    redis = start_redis("--tls-auth-clients", "yes", tls=True)
    postgres = cleanup.enter_context(PostgresServer(tls=True, guarded=True))
    # It has no logins at all, and quotes a command that it does not know.
    echo = cleanup.enter_context(RedisServer("--rename-command", "AUTH", "")).address
    files = redis.certificates
    damaged = tmp_path / "damaged.key"
    damaged.write_text(files.key_file.read_text().replace("-----\n", f"-----\n{secret('damagedkey')}!\n", 1))
    damaged.chmod(0o600)
    pasted = quote("".join(files.key_file.read_text().splitlines()))
    to_redis = (
        f"rediss://{redis_login('tls', redis)}@{redis.address}"
        f"?ssl_ca_certs={files.ca_file}&ssl_certfile={files.cert_file}&ssl_keyfile="
    )
    client = f"?sslmode=require&sslcert={files.cert_file}&sslkey="
    to_postgres = [database_url("tls", postgres.create_database()) + client for _ in range(3)]
    # The key is loaded before anything is sent.
    to_mysql = f"mysql://ops:{secret('mysql')}@{echo}/shop{client}"

    working = {"redis": f"{to_redis}{files.key_file}", "postgres": f"{to_postgres[0]}{files.key_file}"}
    failing = {
        "redis-damaged": (f"{to_redis}{damaged}&db=1", "PEM lib"),
        "postgres-damaged": (f"{to_postgres[1]}{damaged}", "could not load private key"),
        "mysql-damaged": (f"{to_mysql}{damaged}", "PEM lib"),
        "redis-pasted": (f"{to_redis}{pasted}&db=2", "TLS file"),
        "postgres-pasted": (to_postgres[2] + pasted, "TLS file"),
        "echo": (f"redis://:{secret('echo')}@{echo}/0", "unknown command"),
        "echo-cut-short": (f"redis://ops:{secret('long') * 12}@{echo}/1", "unknown command"),
        "echo-spaces": (f"redis://:{secret('spaced')}%20%20out@{echo}/2", "unknown command"),
        "echo-lone-word": (f"redis://{secret('loneword')}@{echo}/3", "unknown command"),
    }

    assert leaks(serve(observe, working, failing).outputs(), [files.key_file]) == {}
