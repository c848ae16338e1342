"""Each application gets its own Horizon, and one that has none gets nothing."""

import pytest

from laravel_queue_exporter.model.settings import HorizonStore
from tests.support.laravel.horizon import Horizon, address_of, application
from tests.support.servers.least_privilege import MONITOR_USER


def prefixes(monitor):
    return {view.application: view.prefix for view in monitor.snapshot.horizon}


@pytest.fixture
def open_redis(start_redis):
    """With no users: a prefix that is not the default one cannot be granted before it is found."""
    return start_redis(guarded=False)


def test_the_package_without_a_master_is_not_a_horizon(horizon, monitor):
    horizon.push()
    horizon.count(3, 100)

    metrics = monitor.poll()

    assert metrics.value("backlog_jobs") == 1
    assert not [sample for sample in metrics.samples if "horizon" in f"{sample.name}{sample.labels}"]


@pytest.mark.parametrize("prefix", ["my_shop_horizon:", "{my_shop_horizon:}"])
@pytest.mark.parametrize(("name", "redis_prefix"), [("My Shop", ""), ("live", "my-shop-database-")])
def test_a_default_prefix_is_found_by_name(prefix, name, redis_prefix, redis_server, start_monitor):
    Horizon(redis_server.client, prefix).beat()
    monitor = start_monitor(application(redis_server, name, redis_prefix))

    monitor.poll()

    assert prefixes(monitor) == {name: prefix}


def test_a_custom_prefix_is_searched_for_only_once_work_waits(open_redis, start_monitor):
    monitor = start_monitor(application(open_redis))
    open_redis.client.mset({f"session:{number}": 1 for number in range(30_000)})
    horizon = Horizon(open_redis.client, "hz:")
    monitor.poll()
    horizon.beat()
    monitor.poll()
    assert prefixes(monitor) == {}

    horizon.push()
    monitor.poll_until(lambda metrics: metrics.value("horizon_up"))

    assert prefixes(monitor) == {"shop": "hz:"}


def test_a_custom_prefix_that_was_not_granted_is_reported_as_missed_until_it_is_given(
    redis_server, start_monitor
):
    redis_server.guard.foreign_keys = "hz:masters"
    Horizon(redis_server.client, "hz:").beat()
    unaware = start_monitor(application(redis_server))

    unaware.poll()
    (why,) = (unseen.why for unseen in unaware.snapshot.unseen if "Horizon" in unseen.what)
    assert "set its `prefix` in the config file. Then run `grants` again." in why

    store = HorizonStore(address=address_of(redis_server), prefix="hz:")
    told = start_monitor(application(redis_server, horizon=store))
    assert told.poll().value("horizon_up") == 1
    assert [unseen for unseen in told.snapshot.unseen if "Horizon" in unseen.what] == []


def test_apps_on_one_database_get_their_own_and_no_other(open_redis, start_monitor):
    client = open_redis.client
    for prefix, app in (("blog_horizon:", "blog"), ("a:", "shop"), ("b:", "crm")):
        horizon = Horizon(client, prefix, f"{app}_database_")
        horizon.beat()
        horizon.push()
    Horizon(client, "plain:", "plain_database_").push()
    Horizon(client, "stranger:").beat()
    monitor = start_monitor(application(open_redis, "shop", None))

    monitor.poll()
    monitor.poll()

    assert prefixes(monitor) == {"blog": "blog_horizon:", "shop": "a:", "crm": "b:"}


def test_a_horizon_in_another_database_proves_a_double_run(open_redis, start_monitor):
    queues, records = Horizon(open_redis.client), Horizon(open_redis.connect(2), "hz:")
    records.beat()
    job = queues.reserve(queues.push(), 2, ago=5)
    records.note(job, **open_redis.client.hgetall(queues.prefix + job["uuid"]))
    records.complete(job)
    monitor = start_monitor(application(open_redis, horizon=HorizonStore(address=address_of(open_redis, 2))))

    assert monitor.poll().value("double_runs_total", queue="default") == 1


def test_a_change_of_prefix_is_followed(horizon, redis_server, monitor):
    horizon.beat()
    monitor.poll()
    horizon.terminate()
    Horizon(redis_server.client, "{shop_horizon:}").beat()

    assert monitor.poll().value("horizon_up") == 1
    assert prefixes(monitor) == {"shop": "{shop_horizon:}"}


def test_an_idle_apps_horizon_joins_its_queues_when_they_show(redis_server, start_monitor):
    horizon = Horizon(redis_server.client, "my_shop_horizon:", "my-shop-database-")
    horizon.beat()
    monitor = start_monitor(application(redis_server, "laravel", None, named=False))
    monitor.poll_until(lambda metrics: metrics.value("horizon_up"))

    horizon.push()
    monitor.poll()

    assert prefixes(monitor) == {"my-shop": "my_shop_horizon:"}


def test_an_outage_is_reported_only_for_a_horizon_that_is_known(horizon, redis_server, start_monitor):
    horizon.beat()
    monitor = start_monitor(application(redis_server), application(redis_server, "blog", "blog_database_"))
    monitor.poll()

    redis_server.client.execute_command("ACL", "SETUSER", MONITOR_USER, "-hmget")
    metrics = monitor.poll()
    redis_server.client.acl_log_reset()

    sources = metrics.find("source_up", source="horizon")
    assert [(each.labels["application"], each.value) for each in sources] == [("shop", 0)]
    assert metrics.value("horizon_up") is None
