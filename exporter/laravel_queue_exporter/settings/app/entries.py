"""An app's connections and stores, under the keys of the config file."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar, get_args

from laravel_queue_exporter.model.addresses import BeanstalkdAddress
from laravel_queue_exporter.model.app_config import (
    AppConfig,
    BeanstalkdServer,
    QueueConnection,
    RecordStore,
    RedisStore,
    SqlTable,
    SqsQueue,
)
from laravel_queue_exporter.model.drivers import Driver
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.facts import Fact, Known, Unknown, value_of
from laravel_queue_exporter.model.settings import StoreKind
from laravel_queue_exporter.settings.app.guesses import Guesses
from laravel_queue_exporter.settings.draft import Entry, Value
from laravel_queue_exporter.settings.origins import describe_places
from laravel_queue_exporter.settings.other_addresses import parse_sqs_prefix
from laravel_queue_exporter.settings.values import parse_endpoint

T = TypeVar("T")


def setting_of(fact: Fact[object]) -> Value | Unknown:
    return fact if isinstance(fact, Unknown) else Value(fact.value, describe_places(fact.places), read=True)


def connection_entry(connection: QueueConnection, guesses: Guesses) -> Entry:
    driver = guesses.written(connection.driver)
    if isinstance(driver, Unknown) or driver.value not in get_args(Driver):
        return _unreadable(driver, "its driver")
    match connection.store:
        case SqsQueue() as queues:
            return _sqs(queues, guesses)
        case BeanstalkdServer() as server:
            entry = _beanstalkd(server, guesses)
        case store:
            assert store is not None  # noqa: S101 - each of these drivers has one
            entry = _server(store, guesses)
    lease = guesses.configured(connection.retry_after.seconds)
    if isinstance(lease, Known) and (lease.value or 0) < 1:
        lease = Unknown("it is null or 0, so there is no lease to judge by", lease.places)
    entry.keys["retry_after"] = setting_of(lease)
    return entry


def store_entries(config: AppConfig, guesses: Guesses) -> dict[StoreKind, Entry]:
    stores: dict[StoreKind, Entry] = {
        "failed_jobs": _records(config.failed_jobs, guesses),
        "batches": _records(config.batches, guesses),
    }
    stores["cache"], stores["locks"] = _cache_and_locks(config, guesses)
    if config.horizon:
        stores["horizon"] = _server(config.horizon.redis, guesses)
    return stores


def _cache_and_locks(config: AppConfig, guesses: Guesses) -> tuple[Entry, Entry]:
    name = guesses.configured(config.default_cache_store)
    store = (value_of(config.cache_stores) or {}).get(value_of(name) or "")
    if store is None:
        doubts = (fact for fact in (name, config.cache_stores) if isinstance(fact, Unknown))
        doubt = next(doubts, Unknown("the default cache store is not defined", name.places))
        return Entry({"url": doubt}), Entry({"url": doubt})

    def entry(place: RedisStore | SqlTable | None, prefix: Fact[str]) -> Entry:
        if place is None:
            return _unreadable(replace(store.driver, places=name.places), "the cache driver")
        found = _server(place, guesses)
        found.keys["prefix"] = setting_of(guesses.configured(prefix))
        return found

    return entry(store.entries, store.key_prefix), entry(store.locks, store.lock_key_prefix)


def _records(store: RecordStore, guesses: Guesses) -> Entry:
    entry = _server(store.table, guesses) if store.table else _unreadable(store.driver, "their driver")
    # Every app's config names these tables, whether or not it has made them.
    entry.optional = True
    return entry


def _unreadable(driver: Fact[str], whose: str) -> Entry:
    if isinstance(driver, Known):
        outcome = "keeps nothing" if driver.value == "null" else "cannot be read"
        driver = Unknown(f"{whose} is {driver.value}, which {outcome}", driver.places)
    return Entry({"driver": driver})


def _server(store: RedisStore | SqlTable, guesses: Guesses) -> Entry:
    return _redis(store, guesses) if isinstance(store, RedisStore) else _sql(store, guesses)


def _redis(store: RedisStore, guesses: Guesses) -> Entry:
    address = guesses.configured(store.address, whole_file=True)
    server: object = store.name if isinstance(store.name, Unknown) else store.name.value
    if isinstance(address, Known):
        whole = replace(address.value, sentinel=store.sentinel, cluster_seeds=store.cluster_seeds)
        address, server = Known(whole, address.places), whole.server_identity
    keys = {"driver": Known("redis"), "url": address, "prefix": guesses.configured(store.prefix)}
    return Entry(_settings(**keys), ("redis", server))


def _sql(store: SqlTable, guesses: Guesses) -> Entry:
    address = guesses.configured(store.address, whole_file=True)
    server: object = value_of(store.connection) or store.connection
    if isinstance(store.search_path, Unknown):
        address = store.search_path
    elif isinstance(address, Known):
        whole = replace(address.value, search_path=store.search_path.value)
        if whole.dialect == "sqlite":
            # Each release links to the one shared file, which must stay the same store through a deploy.
            whole = replace(whole, database=os.path.realpath(whole.database))
        address, server = Known(whole, address.places), (whole.server_identity, whole.database)
    keys = _settings(driver=Known("database"), url=address, table=guesses.written(store.table))
    return Entry(keys, ("database", server))


def _sqs(queues: SqsQueue, guesses: Guesses) -> Entry:
    keys = _settings(
        driver=Known("sqs"),
        url=_parsed(guesses.configured(queues.prefix), parse_sqs_prefix, "its prefix"),
        endpoint=_parsed(guesses.written(queues.endpoint), lambda t: t and parse_endpoint(t), "its endpoint"),
        suffix=guesses.written(queues.suffix),
        region=guesses.written(queues.region),
        # Left empty, these mean AWS's own chain, which is where a guess would look too.
        key=queues.key,
        secret=queues.secret,
        token=queues.token,
    )
    return Entry(keys)


def _beanstalkd(server: BeanstalkdServer, guesses: Guesses) -> Entry:
    host, port = guesses.configured(server.host), guesses.written(server.port)
    address: Fact[BeanstalkdAddress]
    if isinstance(host, Unknown):
        address = host
    elif isinstance(port, Unknown):
        address = port
    else:
        address = Known(BeanstalkdAddress(host=host.value, port=port.value), host.places)
    return Entry(
        _settings(driver=Known("beanstalkd"), url=address), ("beanstalkd", value_of(address) or address)
    )


def _parsed(fact: Fact[str], parse: Callable[[str], T], what: str) -> Fact[T]:
    try:
        return fact if isinstance(fact, Unknown) else Known(parse(fact.value), fact.places)
    except SettingsError as error:
        return Unknown(f"{what} {error}", fact.places)


def _settings(**facts: Fact[object]) -> dict[str, Value | Unknown]:
    return {key: setting_of(fact) for key, fact in facts.items()}
