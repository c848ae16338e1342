"""Each check, on an app that has its fault and on the nearest app that does not."""

import re
from pathlib import Path

import pytest

from laravel_queue_exporter.audit.catalogue import CHECKS
from tests.support.laravel.audited_apps import (
    connections,
    horizon,
    job,
    overlapping,
    redis,
    routed,
    supervisor,
)

WORK = "queue:work redis"
UNCAST = connections(redis=redis("env('LEASE', 90)"))
UNIQUE = job(implements="ShouldBeUnique")
SCHEDULE = (
    "<?php use Illuminate\\Support\\Facades\\Schedule; Schedule::command('queue:prune-failed')->daily();"
)
KILL = "<?php class Boot { function boot() { \\Illuminate\\Queue\\Worker::$killOnTimeout = %s; } }"
IMAGE = 'FROM php:8.4-cli\nRUN docker-php-ext-install %s\nCMD ["php", "artisan", "queue:work"]\n'
FAILOVER = connections(both="'driver' => 'failover', 'connections' => ['redis', 'database']") | job()


def app(files=None, *, horizon=False, laravel=13, **env):
    return {"files": files, "env": env, "horizon": horizon, "laravel": laravel}


def with_horizon(files, **env):
    return app(files, horizon=True, **env)


def timed(seconds):
    return job(body=f"public $timeout = {seconds};")


def cached(lease):
    """The sources give redis 90. The cache also differs on a connection that is not in use."""
    queue = "['default' => 'redis', 'connections' => ['redis' => [%s], 'spare' => [%s]]]"
    in_cache = queue % (redis(lease), redis(5))
    return {
        "config/queue.php": f"<?php return {queue % (redis(90), redis(6))};",
        "config/database.php": None,
        "config/cache.php": None,
        "bootstrap/cache/config.php": f"<?php return ['queue' => {in_cache}];",
    }


def two_leases(long_queue):
    return connections(long=redis(1800, long_queue)) | supervisor(WORK, "queue:work long")


# The check, an app with the fault, and one without.
CASES = [
    ("timeout-exceeds-retry-after", app(timed(90)), app(timed(89))),
    ("timeout-exceeds-retry-after", app(timed(0)), app(timed(0), QUEUE_CONNECTION="sync")),
    ("timeout-exceeds-retry-after", app(supervisor(f"{WORK} --timeout=0")), app(supervisor(WORK))),
    ("timeout-exceeds-retry-after", with_horizon(horizon("'timeout' => 90")), with_horizon(horizon())),
    (
        "timeout-exceeds-retry-after",
        app(connections(redis="'driver' => 'redis'") | supervisor(WORK)),
        app(connections(redis="'driver' => 'redis'")),
    ),
    (
        "timeout-exceeds-retry-after",
        app(timed(120) | supervisor(WORK)),
        app(timed(120) | supervisor("queue:listen")),
    ),
    ("retry-after-invalid", app(REDIS_QUEUE_RETRY_AFTER=""), app(DB_QUEUE_RETRY_AFTER="")),
    (
        "retry-after-invalid",
        with_horizon(connections(redis=redis("null"))),
        app(connections(redis=redis("null"))),
    ),
    ("retry-after-invalid", app(UNCAST, LEASE=90), app(UNCAST, laravel=8, LEASE=90)),
    ("horizon-environment-missing", with_horizon(horizon(), APP_ENV="staging"), with_horizon(horizon())),
    (
        "horizon-environment-missing",
        with_horizon(supervisor("horizon"), APP_ENV="prod"),
        with_horizon(supervisor("horizon --environment=production"), APP_ENV="prod"),
    ),
    ("cache-shares-queue-database", app(CACHE_STORE="redis", REDIS_CACHE_DB=0), app(CACHE_STORE="redis")),
    ("cache-shares-queue-database", app(CACHE_STORE="redis", REDIS_DB=1), app(REDIS_DB=1)),
    ("queue-lease-conflict", app(two_leases("default")), app(two_leases("long"))),
    (
        "queue-lease-conflict",
        app(two_leases("default")),
        app(two_leases("default") | supervisor(WORK) | supervisor("queue:work long", folder="other")),
    ),
    ("timeout-margin-thin", app(timed(88)), app(timed(87))),
    ("job-timeout-exceeds-horizon", with_horizon(timed(61)), with_horizon(timed(60))),
    ("stop-wait-too-short", app(supervisor(WORK, stop_wait=59)), app(supervisor(WORK, stop_wait=60))),
    (
        "stop-wait-too-short",
        app(timed(80) | supervisor(WORK, stop_wait=70)),
        app(timed(70) | supervisor(WORK, stop_wait=70)),
    ),
    ("timeout-not-enforced", app(supervisor(f"{WORK} --once")), app(supervisor(WORK))),
    ("timeout-not-enforced", app(supervisor("queue:listen")), app(supervisor("queue:listen sync"))),
    ("timeout-not-enforced", app({"Dockerfile": IMAGE % "pdo"}), app({"Dockerfile": IMAGE % "pcntl"})),
    ("timeout-not-enforced", app({"app/Boot.php": KILL % "false"}), app({"app/Boot.php": KILL % "true"})),
    ("retry-after-uncast", app(UNCAST), app(UNCAST, QUEUE_CONNECTION="database")),
    (
        "horizon-tries-missing",
        with_horizon(horizon("'timeout' => 60")),
        with_horizon(horizon("'tries' => 0")),
    ),
    (
        "job-retry-after-ignored",
        app(job(body="public $retry_after = 600;")),
        app(job(body="public $backoff = 600;")),
    ),
    (
        "queue-without-worker",
        app(job(body=routed(5, "onQueue('mail')")) | supervisor(WORK)),
        app(job(body=routed(5, "onQueue('mail')")) | supervisor(f"{WORK} --queue=high,mail")),
    ),
    (
        "queue-without-worker",
        app(FAILOVER | supervisor("queue:work both"), QUEUE_CONNECTION="both"),
        app(FAILOVER | supervisor("queue:work both", "queue:work database"), QUEUE_CONNECTION="both"),
    ),
    (
        "overlap-lock-never-expires",
        app(job(body=overlapping())),
        app(job(body=overlapping("->expireAfter(70)"))),
    ),
    (
        "overlap-lock-single-try",
        app(job(body=overlapping()) | supervisor(WORK)),
        app(job(body=overlapping("->dontRelease()")) | supervisor(WORK)),
    ),
    (
        "overlap-lock-single-try",
        app(job(body="public $tries = 1;" + overlapping())),
        app(job(body=overlapping()) | supervisor(f"{WORK} --tries=3")),
    ),
    ("lock-store-not-shared", app(UNIQUE, CACHE_STORE="file"), app(UNIQUE)),
    ("config-cache-stale", app(cached(120), laravel=8), app(cached(90), laravel=8)),
    ("horizon-driver-not-redis", with_horizon(horizon(connection="database")), with_horizon(horizon())),
    (
        "horizon-driver-not-redis",
        with_horizon(horizon(), QUEUE_CONNECTION="database"),
        with_horizon(supervisor("horizon", "queue:work"), QUEUE_CONNECTION="database"),
    ),
    ("after-commit-off", app(), app(connections(redis=redis(90) + ", 'after_commit' => true"))),
    ("cache-shares-queue-server", app(CACHE_STORE="redis"), app()),
    ("failed-jobs-never-pruned", app(), app({"routes/console.php": SCHEDULE})),
    ("workers-never-recycled", app(supervisor(WORK)), app(supervisor(f"{WORK} --max-jobs=100"))),
    (
        "retries-without-backoff",
        app(job(body="public $tries = 3;")),
        app(job(body="public $tries = 3;") | supervisor(f"{WORK} --backoff=5")),
    ),
    (
        "short-jobs-on-long-lease",
        app(timed(30), REDIS_QUEUE_RETRY_AFTER=1800),
        app(timed(1700), REDIS_QUEUE_RETRY_AFTER=1800),
    ),
]


@pytest.mark.parametrize(("check", "faulty", "healthy"), CASES, ids=[case[0] for case in CASES])
def test_a_check_fires_on_its_fault_and_not_without_it(audited, check, faulty, healthy):
    assert [finding.check for finding in audited(**faulty).findings].count(check) == 1
    assert check not in [finding.check for finding in audited(**healthy).findings]


def test_every_check_has_a_case():
    assert {check.id for check in CHECKS} == {case[0] for case in CASES}


def test_the_docs_have_each_check_under_its_severity():
    severities = {"Errors": "error", "Warnings": "warning", "Info": "info"}
    page = (Path(__file__).parents[3] / "docs/audit.md").read_text()
    documented = [
        (check, severities[section.partition("\n")[0]])
        for section in page.split("\n## ")
        for check in re.findall(r"^### `(.+)`\n\n\S", section, re.MULTILINE)
    ]
    assert documented == [(check.id, check.severity) for check in CHECKS]
