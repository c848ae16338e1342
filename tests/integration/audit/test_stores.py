"""The audit tells stores apart by the same rule as the monitor."""

import pytest

from tests.support.laravel.audited_apps import connections, supervisor


def sentinel(hosts, service):
    nodes = ", ".join(f"['host' => '{host}']" for host in hosts)
    return f"['sentinel_hosts' => [{nodes}], 'sentinel_service' => '{service}']"


def postgres(extra=""):
    return f"['driver' => 'pgsql', 'host' => 'db', 'database' => 'shop', {extra}]"


def database_config(section, first, second):
    return {
        "config/database.php": f"<?php return ['{section}' => ['first' => {first}, 'second' => {second}]];"
    }


def checks_of(result):
    return {finding.check for finding in result.findings}


SENTINELS = [
    (sentinel("ab", "main"), sentinel("ba", "main"), True),
    (sentinel("ab", "main"), sentinel("ab", "other"), False),
]


@pytest.mark.parametrize(
    ("driver", "first", "second", "same"),
    [
        ("redis", "['host' => 'localhost']", "['host' => '127.0.0.1']", True),
        ("redis", "['host' => 'a']", "['host' => 'a', 'database' => 1]", False),
        *(("redis", *case) for case in SENTINELS),
        ("database", postgres(), postgres("'search_path' => 'public'"), True),
        ("database", postgres(), postgres("'search_path' => 'tenant'"), False),
    ],
)
def test_two_leases_conflict_only_in_one_store(audited, driver, first, second, same):
    files = connections(
        short=f"'driver' => '{driver}', 'connection' => 'first', 'retry_after' => 90",
        long=f"'driver' => '{driver}', 'connection' => 'second', 'retry_after' => 1800",
    )
    files |= database_config("redis" if driver == "redis" else "connections", first, second)
    files |= supervisor("queue:work short", "queue:work long")

    assert ("queue-lease-conflict" in checks_of(audited(files, {"QUEUE_CONNECTION": "short"}))) == same


@pytest.mark.parametrize(("first", "second", "same"), SENTINELS)
def test_the_cache_shares_the_queues_database_only_on_one_master(audited, first, second, same):
    cache = "['default' => 'redis', 'stores' => ['redis' => ['driver' => 'redis', 'connection' => 'second']]]"
    files = connections(redis="'driver' => 'redis', 'connection' => 'first'")
    files |= database_config("redis", first, second) | {"config/cache.php": f"<?php return {cache};"}

    checks = checks_of(audited(files))

    assert ("cache-shares-queue-database" in checks) == same
    assert "cache-shares-queue-server" not in checks
