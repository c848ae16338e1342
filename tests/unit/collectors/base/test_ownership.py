"""Which application and connection a queue is reported under."""

from laravel_queue_exporter.collectors.base.ownership import ConfiguredConnection, Ownership
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.readings import QueueKey
from laravel_queue_exporter.model.settings import Application, Connection, Timers


def connection(name="redis", **options):
    return Connection(name=name, address=RedisAddress(host="redis"), timers=Timers(retry_after=90), **options)


def ownership(*applications, saved_names=None):
    configured = [
        ConfiguredConnection(application, each)
        for application in applications
        for each in application.connections
    ]
    return Ownership(
        configured, frozenset(each.name for each in applications if each.named), saved_names or {}
    )


def application(name="shop", *connections, named=True):
    return Application(name=name, connections=connections or (connection(),), named=named)


def test_a_queue_belongs_to_the_connection_that_lists_it_else_the_first():
    owners = ownership(
        application("shop", connection(prefix="p_"), connection("long", prefix="p_", queues=("video",)))
    )

    assert owners.owner(QueueKey("p_", "video")).connection.name == "long"
    assert owners.owner(QueueKey("p_", "mail")).connection.name == "redis"
    assert owners.owner(QueueKey("other_", "mail")) is None


def test_each_discovered_prefix_becomes_an_application_with_a_name_of_its_own():
    owners = ownership(application("unnamed", named=False))

    owners.discover(["shop_database_", "blog-database-", ""])
    owners.discover(["shop-database-"])

    assert owners.discovered == {
        "": "unprefixed",
        "blog-database-": "blog",
        "shop_database_": "shop",
        "shop-database-": "shop-database-",
    }


def test_a_named_application_takes_the_only_prefix_and_keeps_it():
    owners = ownership(application("Store"))

    owners.discover(["laravel_database_"])
    owners.discover(["blog_database_"])

    assert owners.discovered == {"laravel_database_": "Store", "blog_database_": "blog"}


def test_among_several_prefixes_a_named_application_takes_only_the_one_with_its_name():
    owners = ownership(application("My Shop"))

    owners.discover(["blog_database_", "my-shop-database-"])

    assert owners.discovered == {"blog_database_": "blog", "my-shop-database-": "My Shop"}


def test_another_apps_queues_do_not_get_the_named_applications_timers():
    owners = ownership(application("shop"))

    owners.discover(["blog_database_", "shop_database_"])

    assert owners.owner(QueueKey("blog_database_", "default")).connection.timers == Timers()


def test_names_survive_a_restart_that_finds_both_prefixes_at_once():
    owners = ownership(application("Store"), saved_names={"laravel_database_": "Store"})

    owners.discover(["blog_database_", "laravel_database_"])

    assert owners.discovered["laravel_database_"] == "Store"
