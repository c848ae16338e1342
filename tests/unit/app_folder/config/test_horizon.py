"""Horizon's environments and supervisors."""

import pytest

from laravel_queue_exporter.model.facts import Place, Unknown


@pytest.fixture
def horizon_of(config_of):
    return lambda array, **env: config_of(horizon=True, env=env, horizon_=array).horizon


def by_name(horizon):
    return {supervisor.name: supervisor for supervisor in horizon.supervisors.value}


def test_a_config_file_without_the_package_is_ignored(config_of):
    assert config_of(horizon_="['use' => 'default']").horizon is None


def test_the_package_alone_has_its_own_supervisor_and_prefix(config_of):
    horizon = config_of(horizon=True, files={"config/horizon.php": None}).horizon
    [supervisor] = horizon.supervisors.value
    assert (supervisor.max_processes.value, supervisor.tries.value, supervisor.places) == (10, 1, ())
    assert horizon.redis.prefix.value == "laravel_horizon:"


def test_defaults_are_merged_into_a_supervisor_of_the_same_name_and_lists_merge_by_position(horizon_of):
    horizon = horizon_of("""[
        'defaults' => ['a' => ['connection' => 'redis', 'queue' => ['x', 'y'], 'timeout' => 70,
            'tries' => 2]],
        'environments' => ['production' => ['a' => ['queue' => ['z']], 'b' => ['connection' => 'redis']]]]""")
    first, second = horizon.supervisors.value
    assert (first.queues.value, first.timeout.value) == (("z", "y"), 70)
    assert first.timeout.places == (Place("config/horizon.php", 3),)
    assert (second.queues.value, second.timeout.value, second.tries.value) == (("default",), 60, 0)


def test_older_option_names_and_a_supervisor_that_is_switched_off(horizon_of):
    horizon = horizon_of("""['defaults' => [], 'environments' => ['production' => [
        'a' => ['queue' => 'x, y', 'processes' => '4', 'balance' => 'false',
            'max_time' => 9, 'backoff' => [1, 5]],
        'off' => ['maxProcesses' => 0]]]]""")
    [one] = horizon.supervisors.value
    assert (one.queues.value, one.max_processes.value, one.balance.value) == (("x", " y"), 4, "off")
    assert (one.max_time.value, one.backoff.value) == (9, "1,5")


@pytest.mark.parametrize(
    ("own", "app_env", "matched"),
    [
        ("", "prod-eu", "prod*"),
        ("", "production", "prod*"),
        ("'env' => 'qa',", "production", "qa"),
        ("", "staging", None),
    ],
)
def test_the_first_matching_environment_wins(own, app_env, matched, horizon_of):
    horizon = horizon_of(
        f"[{own} 'environments' => ['prod*' => [], 'production' => [], 'qa' => []]]", APP_ENV=app_env
    )
    assert (horizon.matched.value and horizon.matched.value.name) == matched
    assert list(by_name(horizon)) == (["supervisor-1"] if matched else [])


def test_an_unknown_option_leaves_the_others_known(horizon_of):
    horizon = horizon_of("['environments' => ['production' => ['supervisor-1' => ['timeout' => limit()]]]]")
    [supervisor] = horizon.supervisors.value
    assert isinstance(supervisor.timeout, Unknown)
    assert supervisor.tries.value == 1


def test_unknown_environments_are_not_treated_as_none(horizon_of):
    assert isinstance(horizon_of("['environments' => Plans::all()]").supervisors, Unknown)


def test_horizon_can_use_another_connection_than_the_queue(horizon_of):
    redis = horizon_of("['use' => 'cache', 'prefix' => '']").redis
    assert (redis.address.value.database, redis.prefix.value) == (1, "horizon:")
