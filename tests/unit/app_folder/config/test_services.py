"""What depends on the releases of Laravel and Horizon: poolers, clusters and SQS logins."""

import pytest

from tests.support.laravel.app_folders import composer_lock, with_additions

VIA = "'connect_via_port' => 6432, 'connect_via_database' => 'pool',"


@pytest.mark.parametrize(
    ("driver", "laravel", "expected"),
    [
        ("pgsql", "v10.4.0", ("pool", 6432)),
        ("pgsql", "v9.24.0", ("pool", 5432)),
        ("pgsql", "v9.23.0", ("laravel", 5432)),
        ("mysql", "v13.0.0", ("laravel", 3306)),
    ],
)
def test_a_pooler_is_used_where_laravel_uses_it_and_the_store_stays_the_same(
    config_of, driver, laravel, expected
):
    env = {"DB_CONNECTION": driver}
    direct = config_of(env=env).failed_jobs.table.address.value
    files = with_additions("config/database.php", {f"'driver' => '{driver}',": VIA})

    config = config_of(env=env, files=files | composer_lock({"laravel/framework": laravel}))

    address = config.failed_jobs.table.address.value
    assert (address.database, address.port) == expected
    assert (address.direct, address.store_identity()) == (direct, direct.store_identity())


@pytest.mark.parametrize(
    ("laravel", "horizon", "prefix", "expected"),
    [
        ("v13.5.0", "v5.46.0", "h:", ("{h:}", "node", "127.0.0.1")),
        ("v13.5.0", "v5.46.0", "{h}:", ("{h}:", "node", "127.0.0.1")),
        ("v13.5.0", "v5.46.0", "{}h:", ("{{}h:}", "node", "127.0.0.1")),
        ("v13.4.0", "v5.46.0", "h:", ("h:", "node", "127.0.0.1")),
        ("v13.5.0", "v5.45.0", "h:", ("h:", "node", "node")),
    ],
)
def test_horizon_prefers_a_cluster_and_newer_ones_wrap_the_prefix(
    config_of, laravel, horizon, prefix, expected
):
    clusters = "'clusters' => ['default' => [['host' => 'node']]],"
    files = with_additions("config/database.php", {"'redis' => [": clusters})
    files |= composer_lock({"laravel/framework": laravel, "laravel/horizon": horizon})

    config = config_of(horizon=True, env={"HORIZON_PREFIX": prefix}, files=files)

    own, queues = config.horizon.redis, config.connections.value["redis"].store
    assert (own.prefix.value, own.address.value.host, queues.address.value.host) == expected


@pytest.mark.parametrize(
    ("laravel", "key", "credentials", "expected"),
    [
        (13, "top", "'ecs'", ("ecs", "")),
        (12, "top", "['provider' => 'instance', 'timeout' => 2]", ("instance", "")),
        (11, "top", "'ecs'", (None, "top")),
        (13, "top", "['key' => 'inner', 'secret' => 's']", (None, "top")),
        (13, "", "['key' => 'inner', 'secret' => 's']", (None, "inner")),
    ],
)
def test_which_sqs_login_wins(config_of, laravel, key, credentials, expected):
    files = with_additions("config/queue.php", {"'driver' => 'sqs',": f"'credentials' => {credentials},"})

    config = config_of(laravel, env={"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": key}, files=files)

    sqs = config.connections.value["sqs"].store
    assert (sqs.provider and sqs.provider.value, sqs.key.value) == expected
