"""What `grants` prints is enough to see all that an administrator sees, and nothing is written or locked."""

import contextlib
import json
import re

import pytest
import sqlalchemy

from tests.support.laravel.captures import load_database_capture, load_redis_capture
from tests.support.laravel.stored_queues import RedisQueues
from tests.support.product.cli import grant, run_cli
from tests.support.product.fresh_scrape import fresh_scrape
from tests.support.servers.database import PASSWORD, USERNAME, Database
from tests.support.servers.least_privilege import MONITOR_LOGIN, MONITOR_PASSWORD, MONITOR_USER, statements_in
from tests.support.system.programs import CHECKOUT

PREFIX = "laravel-database-"
# Figures that do not move with the clock.
STEADY = ("jobs", "paused", "source_up", "redis_eviction_unsafe")
OF_REDIS = (*STEADY, "horizon_masters", "horizon_supervisors", "locks")
OF_SQL = ("jobs", "paused", "source_up", "failed_jobs", "batches", "locks")


def grants(*args):
    result = run_cli("grants", *args)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def as_admin(url, server):
    return url.replace(MONITOR_LOGIN, f":{server.password}@")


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
    url = redis_server.url
    if form == "6":
        rule = re.search("instead: (.*)", grants("--redis-url", url, *flags, "--user", "six"))[1]
        client.execute_command(*rule.split(), ">six-password")
        url = url.replace(MONITOR_LOGIN, "six:six-password@")
    writing = {*client.acl_cat("write"), *client.acl_cat("scripting"), "multi", "watch", "keys", "monitor"}
    changes = client.info("persistence")["rdb_changes_since_last_save"]
    client.config_resetstat()

    unrestricted = watch(as_admin(redis_server.url, redis_server), *flags)
    restricted = watch(url, *flags)
    assert_same_figures(restricted, unrestricted, OF_REDIS)

    assert restricted.value("redis_info", appendfsync="unknown") == 1
    assert denials(redis_server) == [("config", 1)]
    assert client.info("persistence")["rdb_changes_since_last_save"] == changes
    assert not writing & {name.removeprefix("cmdstat_") for name in client.info("commandstats")}


def test_a_cluster_is_read_in_full_and_config_is_tried_once(cluster, redis_server, watch):
    load_captures(redis_server)
    for source in (redis_server.client, redis_server.connect(1)):
        for key in list(source.scan_iter()):
            holder = cluster.holder(key)
            source.migrate(holder.host, holder.port, key, 0, 30_000, auth=holder.password)

    assert_same_figures(watch(cluster.url), watch(as_admin(cluster.url, cluster.nodes[0])), OF_REDIS)

    assert denials(*cluster.nodes) == [("config", 1)]


def test_sentinels_and_config_and_a_prefix_that_needs_quoting(sentinels, watch):
    prefix = 'my "shop\'s" [1]\\*_'
    RedisQueues(sentinels.master.client, prefix=prefix).ready()

    daemon = watch(sentinels.url, "--redis-prefix", prefix, with_config=True)

    daemon.wait_for_value("redis_info", 1, appendfsync="everysec")
    assert fresh_scrape(daemon).value("backlog_jobs") == 1
    assert denials(sentinels.master, sentinels.sentinel) == []


def test_every_command_in_the_source_is_granted():
    package = CHECKOUT / "exporter/laravel_queue_exporter"
    source = "".join(
        path.read_text()
        for part in ("clients", "collectors", "daemon")
        for path in (package / part).rglob("*.py")
    )
    sent = {name.lower() for name in re.findall(r'[^\w]\(\s*"([A-Z]{3,})",', source)}
    text = "".join(
        grants("--redis-url", url, "--with-config") for url in ("redis+cluster://a", "redis+sentinel://a/m")
    )

    assert {"lpos", "hmget", "getrange"} < sent <= set(re.findall(r" \+([a-z]+)", text))


def mysql_writes(database):
    """Each daemon's start runs its grants. Locking reads are for the guard to find, in the query log."""
    counts = database.execute("SHOW GLOBAL STATUS LIKE 'Com\\_%'")
    harmless = re.compile(r"Com_(select|show_.*|set_option|commit|rollback|admin_commands|change_db|grant)")
    return {name: count for name, count in counts if not harmless.fullmatch(name)}


def postgres_writes(database):
    """A row keeps the ids of the transactions that wrote it, and that locked it."""
    tables = ("jobs", "failed_jobs", "job_batches", "cache", "cache_locks")
    return [sorted(database.execute(f"SELECT xmin::text, xmax::text FROM {table}")) for table in tables]


@pytest.mark.parametrize("dialect", ["mysql", "pgsql"])
def test_a_database_is_read_in_full_and_never_written_or_locked(create_database, start_daemon, dialect):
    database = create_database(dialect)
    load_database_capture("laravel-13/pgsql", database)
    user = f"monitor_{database.name}"
    text = grants("--database-url", database.url, "--user", user)
    database.execute(re.search("First: (.*)'PASSWORD';", text)[1] + f"'{MONITOR_PASSWORD}'")
    for statement in statements_in(text):
        database.execute(statement)
    writes = mysql_writes if dialect == "mysql" else postgres_writes
    before = writes(database)

    restricted, unrestricted = (
        start_daemon("--database-url", database.url_for(*login), "--retry-after", 90, "--interval", 0.5)
        for login in ((user, MONITOR_PASSWORD), (USERNAME, PASSWORD))
    )
    assert_same_figures(restricted, unrestricted, OF_SQL)

    assert writes(database) == before


def test_a_user_who_was_saved_as_the_comments_say_outlasts_a_restart(start_redis, watch):
    server = start_redis(guarded=False, password="admin-password")
    text = grants("--redis-url", server.url)
    password = re.search("password with: (.*)PASSWORD", text)[1] + MONITOR_PASSWORD
    for command in (re.search("instead: (.*)", text)[1], password, re.search("loses it: (.*?),", text)[1]):
        server.client.execute_command(*command.split())

    server.restart()
    RedisQueues(server.client).ready()

    watch(f"redis://{MONITOR_LOGIN}{server.address}").wait_for_value("backlog_jobs", 1)


def test_the_guard_of_redis_notices_a_write_and_a_key_out_of_bounds(redis_server, open_client):
    open_client(redis_server.url).run(
        [("DEL", "queues:default"), ("EXISTS", "session"), ("LLEN", "queues:default")]
    )

    assert redis_server.guard.offences() == [("command", "del"), ("key", "session")]


@pytest.mark.parametrize("dialect", ["mysql", "pgsql"])
def test_the_guard_of_a_database_notices_a_write_and_a_lock(create_database, cleanup, dialect):
    database = create_database(dialect)
    grant("--database-url", database.url)
    monitor = Database(dialect, database.name, database.server, (MONITOR_USER, MONITOR_PASSWORD))
    cleanup.callback(monitor.close)
    offences = {"DELETE FROM jobs", "SELECT id\nFROM jobs FOR UPDATE"}

    assert monitor.count("jobs") == 0
    for statement in offences:
        with contextlib.suppress(sqlalchemy.exc.DBAPIError):
            monitor.execute(statement)

    assert offences <= {each.replace("\t", "") for each in database.server.guard.offences()}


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


def test_the_access_string_for_elasticache_is_enough_to_read_everything(redis_server, watch):
    load_captures(redis_server)
    flags = ("--redis-prefix", PREFIX, "--retry-after", 90)
    rule = re.search("access string: (.*)", grants("--redis-url", redis_server.url, *flags, "--with-config"))[
        1
    ]
    assert re.fullmatch(r"on( ~\S+)+ -@all( \+\S+)+", rule)
    assert "+config" not in rule
    redis_server.client.execute_command("ACL", "SETUSER", "managed", *rule.split(), ">managed-password")

    restricted = watch(redis_server.url.replace(MONITOR_LOGIN, "managed:managed-password@"), *flags)

    assert_same_figures(restricted, watch(as_admin(redis_server.url, redis_server), *flags), OF_REDIS)
