"""Reads one entry of `connections`. Each key overrides what the app's folder says."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from laravel_queue_exporter.model.drivers import Driver
from laravel_queue_exporter.model.workers import WorkerGroup
from laravel_queue_exporter.settings import values
from laravel_queue_exporter.settings.drafts.connection import ConnectionDraft
from laravel_queue_exporter.settings.file.document import Document, Node, Section
from laravel_queue_exporter.settings.file.store_reader import read_redis_store, read_sql_store
from laravel_queue_exporter.settings.other_addresses import parse_beanstalkd_url, parse_sqs_url


def read_connection(
    document: Document, name: str, node: Node, old: ConnectionDraft
) -> ConnectionDraft | None:
    """None after a mistake."""

    def hint(key: str) -> str | None:
        return _hint(document, driver, key)

    section = document.section(node, hint)
    app_driver = old.store.driver if isinstance(old.store.driver, str) else None
    given_driver = section.read("driver", values.one_of(_DRIVERS))
    driver = given_driver if "driver" in section else app_driver
    connection = _read_common_keys(section, name, old.with_driver(driver) if driver else old)
    if driver is None:
        section.require("driver")
        for each in _DRIVERS:
            section.allow(_keys_of(document, each))
        return None
    if driver != app_driver:
        section.require("url")
    connection = _DRIVERS[driver](section, connection)
    return connection if section.is_valid else None


def _read_common_keys(section: Section, name: str, old: ConnectionDraft) -> ConnectionDraft:
    return replace(
        old,
        retry_after=section.setting("retry_after", values.parse_retry_after) or old.retry_after,
        worker_timeout=section.setting("worker_timeout", values.parse_worker_timeout) or old.worker_timeout,
        worker_tries=section.setting("worker_tries", values.parse_worker_tries) or old.worker_tries,
        queues=section.with_origin("queues", section.read_list("queues", values.parse_queue)) or old.queues,
        workers=section.with_origin("workers", _read_workers(section, name)) or old.workers,
    )


def _read_workers(connection: Section, name: str) -> tuple[WorkerGroup, ...] | None:
    if (node := connection.child("workers")) is None:
        return None
    if not isinstance(node.value, list):
        connection.refuse_key("workers", "must be a list, such as [{queues: [high, low], timeout: 60}]")
    return tuple(_read_worker_group(connection.document.section(item), name) for item in node.items)


def _read_worker_group(section: Section, connection: str) -> WorkerGroup:
    section.require("queues")
    section.refuse_empty("queues", "must have at least one queue")
    return WorkerGroup(
        connection=connection,
        queues=section.read_list("queues", values.parse_queue) or (),
        timeout=section.read("timeout", values.parse_worker_timeout),
        tries=section.read("tries", values.parse_worker_tries),
    )


def _read_redis(section: Section, old: ConnectionDraft) -> ConnectionDraft:
    return replace(old, store=read_redis_store(section, old.store))


def _read_database(section: Section, old: ConnectionDraft) -> ConnectionDraft:
    return replace(old, store=read_sql_store(section, old.store))


def _read_sqs(section: Section, old: ConnectionDraft) -> ConnectionDraft:
    store = replace(old.store, url=section.setting("url", parse_sqs_url) or old.store.url)
    sqs = replace(
        old.sqs,
        suffix=section.setting("suffix", values.parse_prefix) or old.sqs.suffix,
        region=section.setting("region", values.parse_name) or old.sqs.region,
        endpoint=section.setting("endpoint", values.parse_endpoint) or old.sqs.endpoint,
        key=section.setting("key", values.parse_name) or old.sqs.key,
        secret=section.setting("secret", values.parse_name) or old.sqs.secret,
        token=section.setting("token", values.parse_prefix) or old.sqs.token,
    )
    if section.is_valid and ("key" in section) != ("secret" in section):
        section.refuse("must have both key and secret, or neither")
    return replace(old, store=store, sqs=sqs)


def _read_beanstalkd(section: Section, old: ConnectionDraft) -> ConnectionDraft:
    url = section.setting("url", parse_beanstalkd_url)
    return replace(old, store=replace(old.store, url=url or old.store.url))


# Each function reads the keys that only its driver has.
_DRIVERS: Mapping[Driver, Callable[[Section, ConnectionDraft], ConnectionDraft]] = {
    "redis": _read_redis,
    "database": _read_database,
    "sqs": _read_sqs,
    "beanstalkd": _read_beanstalkd,
}


def _keys_of(document: Document, driver: Driver) -> list[str]:
    empty = Section(document)
    _DRIVERS[driver](empty, ConnectionDraft())
    return empty.known_keys


def _hint(document: Document, driver: Driver | None, key: str) -> str | None:
    if key in {"host", "port", "database", "username", "password"}:
        return "unknown key; give it as a part of url"
    if (driver, key) == ("sqs", "prefix"):
        return "unknown key; give Laravel's prefix as url"
    drivers = [each for each in _DRIVERS if key in _keys_of(document, each)]
    return f"applies only to the {' or '.join(drivers)} driver" if drivers else None
