"""Where each connection points, and its lease."""

import pytest

from laravel_queue_exporter.model.addresses import RedisAddress, SqlAddress, Tls
from laravel_queue_exporter.model.facts import Known, Place, Unknown


def connection(config, name):
    return config.connections.value[name]


def redis_queue(rest=""):
    return f"['default' => 'q', 'connections' => ['q' => ['driver' => 'redis', {rest}]]]"


@pytest.mark.parametrize(
    ("written", "env", "horizon", "seconds", "form"),
    [
        ("", {}, True, 60, "missing"),
        ("'retry_after' => null", {}, False, 60, "null"),
        ("'retry_after' => null", {}, True, None, "null"),
        ("'retry_after' => '90'", {}, False, 90, "string"),
        ("'retry_after' => env('L', 90)", {}, False, 90, "uncast-env"),
        ("'retry_after' => env('L') ?: 90", {}, False, 90, "uncast-env"),
        ("'retry_after' => env('M', env('L', 90))", {"L": 30}, False, 30, "string"),
        ("'retry_after' => (int) env('L', 90)", {}, False, 90, "number"),
        ("'retry_after' => (int) env('L', 90)", {"L": ""}, False, 0, "number"),
        ("'retry_after' => intval(env('L', 90))", {"L": 30}, False, 30, "number"),
        ("'retry_after' => env('L', 90) + 30", {}, False, 120, "number"),
    ],
)
def test_retry_after_is_read_as_laravel_uses_it(written, env, horizon, seconds, form, config_of):
    lease = connection(config_of(queue=redis_queue(written), env=env, horizon=horizon), "q").retry_after
    assert (lease.seconds.value, lease.form) == (seconds, form)


def test_a_value_from_env_is_placed_at_its_env_line_and_then_its_config_line(config_of):
    config = config_of(queue=redis_queue("\n'retry_after' => (int) env('L', 90)"), files={".env": "\nL=30"})
    lease = connection(config, "q").retry_after
    assert lease.seconds == Known(30, (Place(".env", 2), Place("config/queue.php", 3)))
    assert lease.variable == "L"


def test_an_unknown_lease_leaves_the_rest_of_the_connection_known(config_of):
    found = connection(config_of(queue=redis_queue("'retry_after' => Vendor\\Plan::LEASE")), "q")
    assert "Vendor\\Plan::LEASE" in found.retry_after.seconds.why
    assert found.store.address.value.port == 6379


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        (
            {"REDIS_PASSWORD": "'a#b'", "REDIS_DB": 2},
            {"host": "127.0.0.1", "port": 6379, "password": "a#b", "database": 2},
        ),
        (
            {"REDIS_URL": "rediss://u:p%40@Cache:7000/3"},
            {"host": "cache", "port": 7000, "username": "u", "password": "p@", "database": 3, "tls": Tls()},
        ),
        ({"REDIS_URL": "tcp://:null@cache?database=4"}, {"host": "cache", "port": 6379, "database": 4}),
        ({"REDIS_HOST": "tls://cache"}, {"host": "cache", "port": 6379, "tls": Tls()}),
        ({"REDIS_HOST": "::1"}, {"host": "::1", "port": 6379}),
        ({"REDIS_HOST": "/run/redis.sock", "REDIS_PORT": 0}, {"socket": "/run/redis.sock"}),
    ],
)
def test_redis_addresses(env, expected, config_of):
    assert connection(config_of(env=env), "redis").store.address.value == RedisAddress(**expected)


@pytest.mark.parametrize(
    ("redis", "expected"),
    [
        (
            "'client' => 'predis', 'default' => ['scheme' => 'unix', 'path' => '/r.sock', 'host' => 'h']",
            {"socket": "/r.sock"},
        ),
        (
            """'client' => 'predis', 'options' => ['parameters' => ['password' => 'p']],
                'default' => ['host' => 'h']""",
            {"host": "h", "port": 6379, "password": "p"},
        ),
        (
            "'default' => ['host' => 'h', 'password' => ['u', 'p']]",
            {"host": "h", "port": 6379, "username": "u", "password": "p"},
        ),
        (
            """'default' => ['scheme' => 'tls', 'host' => 'h',
                'context' => ['stream' => ['verify_peer' => false]]]""",
            {"host": "h", "port": 6379, "tls": Tls(verify=False, check_hostname=False)},
        ),
        ("'default' => 'redis://h:7/1'", {"host": "h", "port": 7, "database": 1}),
    ],
)
def test_each_clients_way_to_write_an_address(redis, expected, config_of):
    store = connection(config_of(database=f"['redis' => [{redis}]]"), "redis").store
    assert store.address.value == RedisAddress(**expected)


CA = "['cafile' => '/ca']"
TRUSTING = Tls(ca_file="/ca")
CLUSTER = "'clusters' => ['default' => [['host' => 'h']]]"


@pytest.mark.parametrize(
    ("laravel", "redis", "tls"),
    [
        (8, f"'options' => ['context' => {CA}], {CLUSTER}", TRUSTING),
        (13, f"'options' => ['context' => ['ssl' => {CA}]], {CLUSTER}", TRUSTING),
        (8, f"'options' => ['context' => []], {CLUSTER}", Tls()),
        (8, f"'options' => ['context' => null], {CLUSTER}", None),
        (8, f"'client' => 'predis', 'options' => ['context' => {CA}], {CLUSTER}", None),
        (8, f"'clusters' => ['default' => [['host' => 'h', 'context' => {CA}]]]", None),
        (8, f"'default' => ['host' => 'h', 'context' => ['stream' => {CA}]]", TRUSTING),
        (8, f"'default' => ['url' => 'redis://h', 'context' => ['stream' => {CA}]]", None),
        (12, "'default' => ['host' => 'h', 'context' => ['auth' => ['u', 'p']]]", None),
        (12, f"'default' => ['host' => 'h', 'context' => {CA}]", None),
        (13, f"'default' => ['host' => 'h', 'context' => {CA}]", TRUSTING),
    ],
)
def test_with_no_scheme_a_context_that_reaches_phpredis_means_tls(laravel, redis, tls, config_of):
    store = connection(config_of(laravel, database=f"['redis' => [{redis}]]"), "redis").store
    assert store.address.value.tls == tls


def test_with_no_scheme_an_unknown_context_is_not_treated_as_none(config_of):
    database = f"['redis' => ['options' => ['context' => Vendor::context()], {CLUSTER}]]"
    assert isinstance(connection(config_of(database=database), "redis").store.address, Unknown)


@pytest.mark.parametrize(
    ("redis", "of_sentinel", "of_master"),
    [
        (f"'default' => ['sentinel_host' => 'a', 'sentinel_ssl' => {CA}]", TRUSTING, None),
        (
            f"'options' => ['context' => ['stream' => {CA}]], 'default' => ['sentinel_host' => 'a']",
            None,
            TRUSTING,
        ),
        (
            f"""'client' => 'predis', 'default' => [['host' => 'a']],
            'options' => ['replication' => 'sentinel', 'parameters' => ['scheme' => 'tls', 'ssl' => {CA}]]""",
            TRUSTING,
            TRUSTING,
        ),
        (
            f"""'client' => 'predis', 'default' => ['tcp://a'],
            'options' => ['replication' => 'sentinel', 'parameters' => ['scheme' => 'tls', 'ssl' => {CA}]]""",
            None,
            TRUSTING,
        ),
    ],
)
def test_tls_to_sentinels_and_to_their_master(redis, of_sentinel, of_master, config_of):
    store = connection(config_of(database=f"['redis' => [{redis}]]"), "redis").store
    assert (store.sentinel.nodes[0].tls, store.address.value.tls) == (of_sentinel, of_master)


@pytest.mark.parametrize(
    ("written", "tls"),
    [
        ("'sslmode' => 'prefer', 'sslcert' => '/c'", Tls(verify=False, check_hostname=False, cert_file="/c")),
        (
            "'url' => 'pgsql://h?sslcert=/c&sslkey=/k&sslrootcert=/ca'",
            Tls(check_hostname=False, ca_file="/ca", cert_file="/c", key_file="/k"),
        ),
        ("'sslmode' => 'prefer', 'sslcert' => null, 'sslrootcert' => '/ca'", None),
        ("'sslmode' => 'disable', 'sslcert' => '/c'", None),
    ],
)
def test_postgres_shows_a_client_certificate_in_any_mode_with_tls(written, tls, config_of):
    config = config_of(
        database=f"['default' => 'd', 'connections' => ['d' => ['driver' => 'pgsql', {written}]]]"
    )
    assert connection(config, "database").store.address.value.tls == tls


@pytest.mark.parametrize(
    ("laravel", "own", "prefix"),
    [
        (13, "", "all:"),
        (13, "'prefix' => 'own:'", "own:"),
        (8, "'prefix' => 'own:'", "all:"),
        (8, "'options' => ['prefix' => 'own:']", "own:"),
        (13, "'prefix' => ''", ""),
    ],
)
def test_which_redis_prefix_wins(laravel, own, prefix, config_of):
    database = f"['redis' => ['options' => ['prefix' => 'all:'], 'default' => ['host' => 'h', {own}]]]"
    assert connection(config_of(laravel, database=database), "redis").store.prefix.value == prefix


def test_cluster_seeds_share_the_clusters_password(config_of):
    database = """['redis' => ['options' => ['password' => 'p'], 'clusters' => [
        'options' => ['prefix' => '{q}'],
        'default' => [['host' => 'a', 'port' => 1], ['host' => 'b', 'port' => 2]]]]]"""
    store = connection(config_of(database=database), "redis").store
    assert [(seed.server, seed.password) for seed in store.cluster_seeds] == [("a:1", "p"), ("b:2", "p")]
    assert store.prefix.value == "{q}"


@pytest.mark.parametrize(
    "redis",
    [
        """'client' => 'predis', 'default' => ['tcp://a', ['host' => 'b', 'port' => 7], 'options' => [
            'replication' => 'sentinel', 'service' => 'main',
            'parameters' => ['password' => 'p', 'database' => 2]]]""",
        """'client' => 'phpredis-sentinel', 'default' => ['sentinel_service' => 'main', 'password' => 'p',
            'database' => 2, 'sentinel_hosts' => [['host' => 'a'], ['host' => 'b', 'port' => 7]]]""",
    ],
)
def test_sentinels_are_kept_apart_from_their_master(redis, config_of):
    store = connection(config_of(database=f"['redis' => [{redis}]]"), "redis").store
    assert [(node.server, node.password) for node in store.sentinel.nodes] == [
        ("a:26379", None),
        ("b:7", None),
    ]
    assert (store.sentinel.service, store.address.value.password, store.address.value.database) == (
        "main",
        "p",
        2,
    )


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (
            """'driver' => 'mariadb', 'read' => ['host' => ['r']], 'write' => ['host' => ['w1', 'w2']],
                'host' => 'h'""",
            {"dialect": "mysql", "host": "w1", "port": 3306},
        ),
        (
            "'driver' => 'mysql', 'host' => 'h', 'unix_socket' => '/m.sock'",
            {"dialect": "mysql", "port": 3306, "socket": "/m.sock"},
        ),
        (
            "'driver' => 'mysql', 'host' => 'h', 'options' => [Pdo\\Mysql::ATTR_SSL_CA => '/ca']",
            {"dialect": "mysql", "host": "h", "port": 3306, "tls": Tls(ca_file="/ca")},
        ),
        (
            "'driver' => 'mysql', 'host' => 'h', 'options' => [Vendor::OPTION => 1]",
            {"dialect": "mysql", "host": "h", "port": 3306},
        ),
        (
            "'driver' => 'pgsql', 'host' => '/run/pg', 'port' => '5433'",
            {"dialect": "pgsql", "port": 5433, "socket": "/run/pg"},
        ),
        (
            "'driver' => 'mysql', 'url' => 'postgres://u:p@h/shop?sslmode=require'",
            {
                "dialect": "pgsql",
                "host": "h",
                "port": 5432,
                "username": "u",
                "password": "p",
                "tls": Tls(verify=False, check_hostname=False),
            },
        ),
    ],
)
def test_sql_addresses(written, expected, config_of):
    config = config_of(
        database=f"['default' => 'd', 'connections' => ['d' => ['database' => 'shop', {written}]]]"
    )
    assert connection(config, "database").store.address.value == SqlAddress(database="shop", **expected)


@pytest.mark.parametrize("env", [{"DB_DATABASE": "data/q.sqlite"}, {"DB_URL": "sqlite:///data/q.sqlite"}])
def test_a_relative_sqlite_file_starts_at_the_app(env, config_of, tmp_path):
    assert config_of(env=env).failed_jobs.table.address.value.database == str(tmp_path / "data/q.sqlite")


def test_tables_take_the_prefix_and_search_path_of_their_connection(config_of):
    config = config_of(
        env={"DB_CONNECTION": "d"},
        database="""['connections' => ['d' => ['driver' => 'pgsql', 'prefix' => 'x_',
            'search_path' => '"a", b', 'read' => ['host' => ['r1', 'r2']], 'write' => []]]]""",
    )
    jobs = connection(config, "database").store
    assert (jobs.table.value, jobs.search_path.value) == ("x_jobs", ("a", "b"))
    assert (config.failed_jobs.table.table.value, config.batches.table.table.value) == (
        "x_failed_jobs",
        "x_job_batches",
    )


@pytest.mark.parametrize(
    ("env", "name", "why"),
    [
        ({"REDIS_URL": "redis://:hunter/two@cache"}, "redis", "malformed"),
        ({"REDIS_HOST": "redis://:hunter@cache"}, "redis", "not a name or an address"),
        ({"DB_CONNECTION": "mysql://root:hunter@db/shop"}, "database", "a URL stands"),
        ({"REDIS_PORT": 70000}, "redis", "port is not a number"),
        ({"DB_CONNECTION": "sqlsrv"}, "database", "only MySQL"),
        ({"DB_CONNECTION": "other"}, "database", "none named other"),
        ({"DB_DATABASE": ":memory:"}, "database", "not a file"),
    ],
)
def test_an_address_that_cannot_be_used_says_why_and_holds_no_secret(env, name, why, config_of):
    config = config_of(env=env)
    address = connection(config, name).store.address
    assert isinstance(address, Unknown)
    assert why in address.why
    assert "hunter" not in repr(config)


def test_other_drivers(config_of):
    config = config_of(
        env={"AWS_SECRET_ACCESS_KEY": "hunter", "SQS_SUFFIX": "-live", "REDIS_PASSWORD": "hunter"}
    )
    sqs, beanstalkd = connection(config, "sqs").store, connection(config, "beanstalkd").store
    assert (sqs.secret.value, sqs.suffix.value, sqs.region.value) == ("hunter", "-live", "us-east-1")
    assert (beanstalkd.host.value, beanstalkd.port.value) == ("localhost", 11300)
    assert connection(config, "failover").failover.value == ("database", "deferred")
    assert "hunter" not in repr(config)


@pytest.mark.parametrize(("driver", "kept"), [("null", "null"), ("file", "file"), ("database", "database")])
def test_failed_job_drivers(driver, kept, config_of):
    store = config_of(env={"QUEUE_FAILED_DRIVER": driver}).failed_jobs
    assert (store.driver.value, store.table is not None) == (kept, kept == "database")


@pytest.mark.parametrize(
    ("laravel", "prefix"),
    [
        (8, "my_app_database_my_app_cache:"),
        (11, "my_app_database_my_app_cache_"),
        (13, "my-app-database-my-app-cache-"),
    ],
)
def test_a_redis_cache_has_its_locks_in_another_database(laravel, prefix, config_of):
    store = config_of(laravel, env={"APP_NAME": '"My App"'}).cache_stores.value["redis"]
    assert (store.entries.address.value.database, store.locks.address.value.database) == (1, 0)
    assert store.key_prefix.value == store.lock_key_prefix.value == prefix
