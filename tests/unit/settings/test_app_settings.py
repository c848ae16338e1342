"""What an app's folder means for the monitor, alone and under flags or a file."""

import re
from pathlib import Path

import pytest

from laravel_queue_exporter.alerting.vocabulary import VOCABULARY
from laravel_queue_exporter.collectors.base.ownership import Owner
from laravel_queue_exporter.collectors.base.worker_facts import workers_of
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.settings import Origin, Timers
from laravel_queue_exporter.settings.flags import Given
from laravel_queue_exporter.settings.resolve import resolve
from tests.support.laravel.app_folders import composer_lock, make_app, skeleton, with_additions, write_files

ON_REDIS = {"QUEUE_CONNECTION": "redis", "CACHE_STORE": "redis", "APP_NAME": "Shop"}
MORE_CONNECTIONS = """'connections' => [
    'redis-long' => ['driver' => 'redis', 'queue' => 'transcode', 'retry_after' => 1800],
    'failover' => ['driver' => 'failover', 'connections' => ['redis', 'database']],
    'rabbit' => ['driver' => 'rabbitmq'],
"""
QUEUE_CONFIG = skeleton()["config/queue.php"].replace("'connections' => [\n", MORE_CONNECTIONS)


def supervisor(*commands):
    return "".join(f"[program:w{n}]\ncommand=php artisan queue:work {c}\n" for n, c in enumerate(commands))


def app(*commands, env=None, files=None, **options):
    files = {"config/queue.php": QUEUE_CONFIG, "deploy/workers.conf": supervisor(*commands)} | (files or {})
    make_app(Path("shop"), env=ON_REDIS | (env or {}), files=files, **options)


def settings(**flags):
    given = {name: Given(text, "--" + name.replace("_", "-")) for name, text in flags.items()}
    return resolve(given, {}, VOCABULARY)


def read(**flags):
    return settings(app="shop", **flags).applications[0]


def read_file(text):
    Path("q.yaml").write_text(f"applications:\n  shop:\n{text}")
    return settings(config="q.yaml").applications[0]


def owned(application):
    return {each.name: (each.timers.retry_after, *each.queues) for each in application.connections}


def timers(application, queue):
    (connection,) = (each for each in application.connections if queue in each.queues)
    return workers_of(Owner("", connection, "", ""), queue, ()).timers


def unread(application):
    return {one.what: one.why for one in application.unread}


def test_a_fresh_app_uses_only_its_database():
    make_app(Path("shop"))
    application = read()
    assert (application.name, owned(application)) == ("Laravel", {"database": (90, "default")})
    stores = (application.failed_jobs, application.batches, application.cache, application.locks)
    assert [store.table for store in stores] == ["failed_jobs", "job_batches", "cache", "cache_locks"]
    assert (application.lacks, application.unread) == ({"horizon"}, ())


def test_workers_decide_a_queues_owner_then_routes_then_default_queues():
    job = """<?php namespace App\\Jobs; class %s implements \\Illuminate\\Contracts\\Queue\\ShouldQueue {
        public $connection = %s; public $queue = '%s'; }"""
    jobs = {
        "app/Jobs/A.php": job % ("A", "null", "video"),
        "app/Jobs/B.php": job % ("B", "'redis-long'", "reports"),
        "app/Jobs/C.php": job % ("C", "null", "mail"),
    }
    app("redis-long --queue=video", files=jobs)
    assert owned(read()) == {
        "redis": (90, "mail", "default"),
        "redis-long": (1800, "video", "reports", "transcode"),
    }


def test_failover_members_are_in_use_and_other_drivers_are_named():
    app("rabbit", "gone", env={"QUEUE_CONNECTION": "failover"})
    application = read()
    assert list(owned(application)) == ["redis", "database"]
    assert "its driver is rabbitmq" in unread(application)["The queues of Shop/rabbit are not monitored"]
    assert "does not define it" in unread(application)["The queues of Shop/gone are not monitored"]


def test_horizon_gives_its_store_and_its_supervisors():
    app(horizon=True, env={"QUEUE_CONNECTION": "sync"})
    application = read()
    assert (owned(application), application.horizon.prefix) == ({"redis": (90, "default")}, "shop_horizon:")
    assert timers(application, "default") == Timers(retry_after=90, worker_timeout=60, worker_tries=1)


@pytest.mark.parametrize(
    ("commands", "procfile", "expected"),
    [
        (["--timeout=30 --tries=3"], "--timeout=30 --tries=3", (30, 3, True)),
        (["--timeout=30 --tries=3"], "--timeout=300 --tries=3", (None, 3, True)),
        (["--timeout=30 --tries=3"], "--timeout=30", (30, None, True)),
        (["--timeout=30", "--timeout=300"], "--queue=other", (300, 1, True)),
        (["--once"], "--once", (60, 1, False)),
        (["--once"], "", (None, 1, True)),
        (["--timeout=30"], "--queue=$QUEUES --timeout=300", (None, 1, True)),
    ],
)
def test_what_deployments_disagree_on_is_unknown(commands, procfile, expected):
    app(*commands, files={"Procfile": f"worker: php artisan queue:work {procfile}\n"})
    found = timers(read(), "default")
    assert (found.worker_timeout, found.worker_tries, found.timeout_enforced) == expected


def test_worker_files_that_are_given_are_the_live_ones():
    app("--timeout=300")
    write_files(Path("etc"), {"live.conf": supervisor("--queue=high,default --timeout=45")})
    (group,) = read(workers="etc").connections[0].workers
    assert (group.queues, group.timeout) == (("high", "default"), 45)


def test_stores_that_cannot_be_read_are_named_and_not_guessed_at():
    app(env={"CACHE_STORE": "file", "QUEUE_FAILED_DRIVER": "dynamodb"})
    application = read()
    assert application.lacks == {"cache", "locks", "failed_jobs", "batches", "horizon"}
    assert "Set --database-url" in unread(application)["Batches are not monitored for Shop"]
    assert "the cache driver is file" in unread(application)["Job locks are not monitored for Shop"]
    assert "their driver is dynamodb" in unread(application)["Failed jobs are not monitored for Shop"]


def test_without_variables_only_what_is_written_out_is_known():
    app("redis-long", "redis", files={".env": None})
    application = read(redis_url="redis://cache", name="shop")
    assert owned(application) == {"redis-long": (1800, "transcode"), "redis": (None,)}
    assert {(each.address.host, each.prefix) for each in application.connections} == {("cache", None)}
    assert application.failed_jobs is None
    assert "Set --retry-after" in unread(application)["The retry_after is unknown for shop/redis"]


def test_an_app_that_stores_no_jobs_says_so():
    make_app(Path("shop"), 8)
    with pytest.raises(SettingsError, match=r"no queue can be watched\n.*is sync.*\(\.env:6\)"):
        read()


def test_flags_replace_one_key_and_move_what_is_on_that_server():
    app("redis-long", env={"REDIS_HOST": "redis", "REDIS_PASSWORD": "zq-secret", "DB_CONNECTION": "pgsql"})
    resolved = settings(
        app="shop", redis_url="redis://far:7000", database_url="pgsql://db/x", retry_after="99"
    )
    (application,) = resolved.applications
    assert owned(application) == {"redis": (99, "default"), "redis-long": (1800, "transcode")}
    stores = (*application.connections, application.cache, application.locks)
    assert [(each.address.server, each.address.database) for each in stores] == [
        ("far:7000", database) for database in (0, 0, 1, 0)
    ]
    assert application.failed_jobs.address == application.batches.address
    assert (application.batches.address.host, application.batches.address.search_path) == ("db", ("public",))
    assert Origin("Shop.redis-long.url", "redis://far:7000/0", "--redis-url") in resolved.origins
    assert "zq-secret" not in repr(settings(app="shop"))


def test_the_file_overrides_key_by_key():
    app("redis --queue=default,mail", "redis-long")
    application = read_file("""\
    path: shop
    connections:
      redis: {url: "redis://far", prefix: new_}
      redis-long: {queues: [mail]}
      database: {retry_after: 5}
    failed_jobs: {table: failures}
""")
    assert owned(application) == {
        "redis": (90, "default"),
        "redis-long": (1800, "mail", "transcode"),
        "database": (5,),
    }
    assert {(each.address.host, each.prefix) for each in application.connections[:2]} == {("far", "new_")}
    assert (application.cache.prefix, application.failed_jobs.table) == ("new_shop-cache-", "failures")


def test_sqs_and_beanstalkd_from_the_folder():
    prefix = "https://sqs.us-east-1.amazonaws.com/123456789012"
    app("sqs", "beanstalkd", env={"SQS_PREFIX": prefix, "AWS_ACCESS_KEY_ID": "zq", "SQS_SUFFIX": "-live"})
    resolved = settings(app="shop")
    _, sqs, tubes = (each.address for each in resolved.applications[0].connections)
    assert (sqs.prefix, sqs.suffix, sqs.key, tubes.server) == (prefix, "-live", "zq", "localhost:11300")
    assert "zq" not in repr(resolved)


def test_every_store_and_driver_in_a_file():
    application = read_file("""\
    connections:
      cloud: {driver: sqs, url: "http://127.0.0.1:1/1", region: eu-west-1, key: a, secret: b, queues: [mail]}
      tubes: {driver: beanstalkd, url: "beanstalkd://host", workers: [{queues: [high, low], timeout: 1m}]}
    horizon: {url: "redis://cache", prefix: "shop_horizon:"}
    batches: {url: "mysql://db/shop"}
    cache: {url: "redis://cache/1", prefix: c_}
    locks: {url: "pgsql://db/shop"}
""")
    assert owned(application) == {"cloud": (None, "mail"), "tubes": (None, "high", "low")}
    assert timers(application, "low").worker_timeout == 60
    assert (application.batches.table, application.locks.table) == ("job_batches", "cache_locks")
    assert (application.cache.address.database, application.horizon.prefix) == (1, "shop_horizon:")
    assert (application.failed_jobs, application.lacks) == (None, frozenset())


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["path: nowhere"], "shop.path: .*nowhere is not a folder"),
        (["path: shop", "workers: a.conf"], r"shop.workers: must be a list, such as \[/etc/supervisor"),
        (["env_file: .env"], "shop.env_file: needs path"),
        (["path: shop", "redis: {url: 'redis://a'}"], "shop.redis: unknown key; a connection goes under"),
        (["path: shop", "connections: {other: {url: 'redis://a'}}"], "other.driver: is missing"),
        (["path: shop", "connections: {redis: {driver: database}}"], "redis.url: is missing"),
        (["path: shop", "connections: {redis: {workers: [{tries: 1}]}}"], r"workers\[0\].queues: is missing"),
        (["path: shop", "connections: {redis: {workers: 3}}"], "redis.workers: must be a list"),
        (["path: shop", "connections: {sqs: {key: a}}"], "sqs: must have both key and secret"),
        (["path: shop", "cache: {table: cache}"], "cache.table: applies only to a store in a database"),
        (["path: shop", "horizon: {prefix: a}"], "horizon.url: is missing"),
    ],
)
def test_mistake_in_an_application(lines, expected):
    app()
    with pytest.raises(SettingsError) as error:
        read_file("".join(f"    {line}\n" for line in lines))
    assert re.search(rf"^q\.yaml:\d+: applications\..*{expected}", str(error.value), re.MULTILINE)


def minimal_app(failed="", env="", files=None):
    queue = (
        f"<?php return ['default' => 'redis', 'connections' => ['redis' => ['driver' => 'redis']], {failed}];"
    )
    write_files(Path("shop"), {".env": f"APP_NAME=Shop\n{env}", "config/queue.php": queue} | (files or {}))
    return read()


@pytest.mark.parametrize("env", ["", "CACHE_DRIVER=redis", "DB_CONNECTION=mysql"])
def test_without_a_version_no_default_store_is_assumed(env):
    found = minimal_app("'failed' => ['database' => env('DB_CONNECTION', 'sqlite'), 'table' => 'f']", env)
    assert (found.cache, found.locks, found.failed_jobs, found.batches) == (None,) * 4
    assert found.lacks.isdisjoint({"cache", "locks"})
    assert "version is not known" in unread(found)["Failed jobs are not monitored for Shop"]


def test_a_default_sqlite_file_that_exists_is_not_a_guess():
    found = minimal_app("'failed' => ['table' => 'f']", files={"database/database.sqlite": ""})
    assert found.failed_jobs.address.database.endswith("shop/database/database.sqlite")


def test_what_a_config_leaves_out_is_named():
    why = unread(minimal_app(files={"config/database.php": "<?php return ['redis' => ['default' => []]];"}))
    assert "no `failed` section" in why["Failed jobs are not monitored for Shop"]
    assert "names no default connection" in why["Batches are not monitored for Shop"]


def test_a_prefix_that_the_files_do_not_show_is_said_to_be_left_to_discovery():
    found = minimal_app(env="CACHE_STORE=redis")
    assert (found.connections[0].prefix, found.cache.prefix) == (None, None)
    why = unread(found)
    assert (
        "searches for the prefix unless you set --redis-prefix"
        in why["The configured prefix is unknown for Shop/redis"]
    )
    assert (
        "searches for the prefix unless you set `cache.prefix`"
        in why["The configured cache prefix is unknown for Shop"]
    )


def test_horizon_is_left_to_discovery_where_only_queue_work_is_seen_to_run():
    app("redis", horizon=True)
    application = read()
    assert (application.horizon, "horizon" in application.lacks) == (None, False)


def test_a_queue_may_sit_idle_only_if_all_its_workers_are_scheduled():
    line = "{} * * * * php artisan queue:work --stop-when-empty --queue={}\n".format
    app("--queue=busy", files={"crontab": line("0", "busy,slow,twice") + line("*/10", "twice")})
    owner = Owner("", read().connections[0], "", "")
    assert [workers_of(owner, queue, ()).schedule_gap_seconds for queue in ("busy", "slow", "twice")] == [
        0,
        3600,
        600,
    ]


@pytest.mark.parametrize(
    ("name", "driver"), [("rabbit", "rabbitmq"), ("rabbitmq", "rabbitmq"), ("cloud", "cloud")]
)
def test_a_foreign_driver_is_named_and_the_other_stores_are_kept(name, driver):
    app(env={"QUEUE_CONNECTION": name})
    application = read()
    assert (application.connections, application.foreign_connections) == ((), {name})
    assert f"its driver is {driver}" in unread(application)[f"The queues of Shop/{name} are not monitored"]
    assert all((application.failed_jobs, application.batches, application.locks))


@pytest.mark.parametrize(
    "env",
    [
        {"QUEUE_CONNECTION": "rabbit", "CACHE_STORE": "file", "QUEUE_FAILED_DRIVER": "null"},
        {"QUEUE_CONNECTION": "typo"},
        {"QUEUE_CONNECTION": "sqs"},
    ],
)
def test_nothing_to_watch_or_a_mistake_that_can_be_fixed_is_refused(env):
    app(env=env)
    with pytest.raises(SettingsError, match=f"no queue can be watched\n.*Shop/{env['QUEUE_CONNECTION']}"):
        read()


def test_the_placeholder_prefix_gives_way_to_a_queues_url():
    account = "https://sqs.eu-west-1.amazonaws.com/123456789012"
    app(env={"QUEUE_CONNECTION": "sqs", "SQS_QUEUE": f"{account}/mail"})
    (connection,) = read().connections
    assert (connection.address.prefix, connection.queues) == (account, (f"{account}/mail",))


STANCL, SPATIE = "stancl/tenancy", "spatie/laravel-multitenancy"
SWITCHES = r"'bootstrappers' => [Stancl\Tenancy\Bootstrappers\DatabaseTenancyBootstrapper::class"
TASK = r"'switch_tenant_tasks' => [\Spatie\Multitenancy\Tasks\SwitchTenantDatabaseTask::class]"


@pytest.mark.parametrize(
    ("package", "config", "pinned_to", "expected"),
    [
        (STANCL, f"{SWITCHES}]", "null", {"Jobs", "Batches"}),
        (STANCL, None, "null", {"Jobs", "Batches"}),
        (STANCL, f"{SWITCHES}]", "'sqlite'", {"Batches"}),
        (STANCL, "'bootstrappers' => [CacheTenancyBootstrapper::class]", "null", set()),
        (SPATIE, TASK, "'sqlite'", {"Jobs", "Failed", "Batches"}),
        (SPATIE, f"{TASK}, 'tenant_database_connection_name' => 'mysql'", "null", set()),
        (SPATIE, f"{TASK}, 'tenant_database_connection_name' => 'mysql'", "'mysql'", {"Jobs"}),
        (SPATIE, "'switch_tenant_tasks' => []", "null", set()),
        ("hyn/multi-tenant", "'db' => ['tenant-connection-name' => 'mysql']", "'mysql'", {"Jobs", "Batches"}),
        ("tenancy/tenancy", None, "null", {"Jobs", "Batches"}),
        ("other/package", None, "null", set()),
    ],
)
def test_tables_that_follow_the_tenant_are_named(package, config, pinned_to, expected):
    additions = {"'driver' => 'database',": f"'connection' => {pinned_to},"}
    additions["return ["] = "'batching' => ['table' => 'job_batches'],"
    files = composer_lock({package: "v3.0.0"}) | with_additions("config/queue.php", additions)
    if config:
        files[f"config/{'multi' * (package == SPATIE)}tenancy.php"] = f"<?php return [{config}];"
    make_app(Path("shop"), files=files)
    application = read()
    named = {what: why for what, why in unread(application).items() if "tenant tables" in what}
    assert {what.split()[0] for what in named} == expected
    assert all(package in why and "`databases" in why for why in named.values())
    assert application.shows_all_jobs == ("Jobs" not in expected)


def test_batches_follow_the_tenant_under_a_batch_bootstrapper_wherever_they_are_pinned():
    config = f"<?php return [{SWITCHES}, BatchTenancyBootstrapper::class]];"
    app(files=composer_lock({STANCL: "v3.9.0"}) | {"config/tenancy.php": config})
    assert list(unread(read())) == ["Batches of Shop can sit in tenant tables that are not monitored"]
