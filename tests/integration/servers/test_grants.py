"""The daemon under exactly what `grants` prints."""

import json
import re

import pytest

from tests.support.captures import load_database_capture, load_redis_capture
from tests.support.cli import run_cli
from tests.support.fresh_scrape import fresh_scrape
from tests.support.programs import CHECKOUT, run_program
from tests.support.redis_topologies import SERVICE
from tests.support.stored_queues import RedisQueues

USER, PASSWORD = "queue_monitor", "monitor-password"
LOGIN = f"://{USER}:{PASSWORD}@"
PREFIX = "laravel-database-"
# Figures that do not move with the clock.
STEADY = ("jobs", "paused", "source_up", "redis_eviction_unsafe")
OF_REDIS = (*STEADY, "horizon_masters", "horizon_supervisors", "locks")
OF_SQL = ("jobs", "paused", "source_up", "failed_jobs", "batches", "locks")


def grants(*args):
    result = run_cli("grants", *args)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def statements(text):
    return [line for line in text.splitlines() if line and not line.startswith(("#", "--"))]


def grant_on(server, rule):
    """Through redis-cli, whose quoting the rule must fit."""
    script = f"{rule}\nACL SETUSER {USER} >{PASSWORD}\n"
    login = ["--pass", server.password] if server.password else []
    assert run_program("redis-cli", "-s", server.socket_path, *login, input=script).split() == ["OK", "OK"]


def denials(*servers):
    entries = (entry for server in servers for entry in server.client.acl_log())
    return [(entry["object"].partition("|")[0], entry["count"]) for entry in entries]


def load_captures(server):
    load_redis_capture("laravel-13/redis", server)
    load_redis_capture("horizon/running", server)
    for key in server.client.scan_iter():
        if server.client.ttl(key) > 0:
            server.client.expire(key, 3600)


def assert_same_figures(restricted, unrestricted, names):
    def figures(metrics):
        return {
            name: sorted((sorted(s.labels.items()), s.value) for s in metrics.find(name)) for name in names
        }

    unrestricted.wait_for_metrics(lambda m: all(map(m.total, {*names} - {"redis_eviction_unsafe"})))
    restricted.wait_for_metrics(lambda metrics: figures(metrics) == figures(unrestricted.metrics()))
    fresh_scrape(restricted)


@pytest.mark.parametrize("form", ["7", "6"])
def test_redis_is_read_in_full_and_never_written(redis_server, watch, form):
    load_captures(redis_server)
    client, flags = redis_server.client, ("--redis-prefix", PREFIX, "--retry-after", 90)
    text = grants("--redis-url", redis_server.url, *flags)
    grant_on(redis_server, statements(text)[0] if form == "7" else re.search("instead: (.*)", text)[1])
    writing = {*client.acl_cat("write"), *client.acl_cat("scripting"), "multi", "watch", "keys", "monitor"}
    changes = client.info("persistence")["rdb_changes_since_last_save"]
    client.config_resetstat()

    restricted = watch(redis_server.url.replace("://", LOGIN), *flags)
    assert_same_figures(restricted, watch(redis_server.url, *flags), OF_REDIS)

    assert restricted.value("redis_info", appendfsync="unknown") == 1
    assert denials(redis_server) == [("config", 1)]
    assert client.info("persistence")["rdb_changes_since_last_save"] == changes
    assert not writing & {name.removeprefix("cmdstat_") for name in client.info("commandstats")}


def test_a_cluster_is_read_in_full_and_config_is_tried_once(cluster, redis_server, watch):
    load_captures(redis_server)
    for source in (redis_server.client, redis_server.connect(1)):
        for key in list(source.scan_iter()):
            holder = cluster.holder(key)
            source.migrate(holder.host, holder.port, key, 0, 30_000)
    (rule,) = statements(grants("--redis-url", cluster.url))
    for node in cluster.nodes:
        grant_on(node, rule)

    assert_same_figures(watch(cluster.url.replace("://", LOGIN)), watch(cluster.url), OF_REDIS)

    assert denials(*cluster.nodes) == [("config", 1)]


def test_sentinels_and_config_and_a_prefix_that_needs_quoting(sentinels, watch):
    prefix = 'my "shop\'s" [1]\\*_'
    RedisQueues(sentinels.master.client, prefix=prefix).ready()
    for_data, for_sentinels = statements(
        grants("--redis-url", sentinels.url, "--redis-prefix", prefix, "--with-config")
    )
    grant_on(sentinels.master, for_data)
    grant_on(sentinels.sentinel, for_sentinels)
    sentinel_login = f"sentinel_username={USER}&sentinel_password={PASSWORD}"
    url = f"redis+sentinel{LOGIN}{sentinels.nodes}/{SERVICE}?{sentinel_login}"

    daemon = watch(url, "--redis-prefix", prefix)

    daemon.wait_for_value("redis_info", 1, appendfsync="everysec")
    assert fresh_scrape(daemon).value("backlog_jobs") == 1
    assert denials(sentinels.master, sentinels.sentinel) == []


def test_every_command_in_the_source_is_granted():
    package = CHECKOUT / "exporter/laravel_queue_exporter"
    source = "".join(
        path.read_text() for part in ("backends", "daemon") for path in package.glob(f"{part}/*.py")
    )
    sent = {name.lower() for name in re.findall(r'[^\w]\(\s*"([A-Z]{3,})",', source)}
    text = "".join(
        grants("--redis-url", url, "--with-config") for url in ("redis+cluster://a", "redis+sentinel://a/m")
    )

    assert {"lpos", "hmget", "getrange"} < sent <= set(re.findall(r" \+([a-z]+)", text))


def mysql_writes(database):
    counts = database.execute("SHOW GLOBAL STATUS LIKE 'Com\\_%'")
    reads = re.compile(r"Com_(select|show_.*|set_option|commit|rollback|admin_commands|change_db)")
    locks = "FOR +(UPDATE|SHARE)|SHARE +MODE|GET[_]LOCK"
    locking = f"SELECT argument FROM mysql.general_log WHERE argument REGEXP '{locks}'"
    return {name: count for name, count in counts if not reads.fullmatch(name)} | dict.fromkeys(
        database.execute(locking)
    )


def postgres_writes(database):
    """A row keeps the ids of the transactions that wrote it, and that locked it."""
    tables = ("jobs", "failed_jobs", "job_batches", "cache", "cache_locks")
    return [sorted(database.execute(f"SELECT xmin::text, xmax::text FROM {table}")) for table in tables]


@pytest.mark.parametrize("dialect", ["mysql", "pgsql"])
def test_a_database_is_read_in_full_and_never_written_or_locked(
    create_database, cleanup, start_daemon, dialect
):
    database = create_database(dialect)
    load_database_capture("laravel-13/pgsql", database)
    text = grants("--database-url", database.url, "--user", user := f"monitor_{database.name}")
    database.execute(re.search("First: (.*)'PASSWORD';", text)[1] + f"'{PASSWORD}'")
    for statement in statements(text):
        database.execute(statement)
    writes = postgres_writes
    if dialect == "mysql":
        writes = mysql_writes
        database.execute("SET GLOBAL log_output = 'TABLE', GLOBAL general_log = 1")
        cleanup.callback(database.execute, "SET GLOBAL general_log = 0")
    before = writes(database)

    restricted, unrestricted = (
        start_daemon("--database-url", url, "--retry-after", 90, "--interval", 0.5)
        for url in (database.url_for(user, PASSWORD), database.url)
    )
    assert_same_figures(restricted, unrestricted, OF_SQL)

    assert writes(database) == before


def test_names_are_quoted_and_secrets_left_out(tmp_path):
    (tmp_path / "config.yaml").write_text(r"""
applications:
  shop:
    connections:
      database: {driver: database, url: 'pgsql://app:s3cret@db/shop?search_path=a,b', table: 'jo"bs'}
      sqs:
        driver: sqs
        url: https://sqs.cn-north-1.amazonaws.com.cn/123456789012
        suffix: -live
        queues: [orders.fifo, "a*"]
    failed_jobs: {url: "mysql://app:s3cret@db/sh`op%0ADROP"}
""")
    text = grants("--config", tmp_path / "config.yaml")

    assert "s3cret" not in text
    assert 'SET search_path TO "a", "b";\nGRANT SELECT ON "jo""bs" TO "queue_monitor";' in text
    assert "database sh`op DROP\n" in text
    assert "GRANT SELECT ON `sh``op\nDROP`.`failed_jobs` TO 'queue_monitor'@'%';" in text
    (statement,) = json.loads(text[text.index("{") :])["Statement"]
    assert statement["Resource"] == [
        f"arn:aws-cn:sqs:cn-north-1:123456789012:{name}"
        for name in ("a${*}-live", "default-live", "orders-live.fifo")
    ]
    refused = run_cli("grants", "--redis-url", "redis://cache", "--user", "a b")
    assert (refused.returncode, refused.stdout) == (2, "")
