"""Drafts of the connections and stores that an app's config files define."""

import os
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import TypeVar, get_args

from laravel_queue_exporter.laravel.sqs_names import is_url
from laravel_queue_exporter.model.addresses import BeanstalkdAddress, SqsAddress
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
from laravel_queue_exporter.settings.app.guesses import GuessFilter
from laravel_queue_exporter.settings.drafts.application import CachesDraft
from laravel_queue_exporter.settings.drafts.connection import ConnectionDraft, SqsDraft
from laravel_queue_exporter.settings.drafts.setting import setting_of
from laravel_queue_exporter.settings.drafts.store import StoreDraft
from laravel_queue_exporter.settings.other_addresses import parse_sqs_url
from laravel_queue_exporter.settings.values import parse_endpoint

T = TypeVar("T")


def connection_draft(
    connection: QueueConnection, guesses: GuessFilter, names: Sequence[str] = ()
) -> ConnectionDraft:
    """`names` are the queues that the app is known to use on it."""
    driver = guesses.written(connection.driver)
    if isinstance(driver, Unknown) or driver.value not in get_args(Driver):
        return unreadable_connection(driver)
    match connection.store:
        case SqsQueue() as queues:
            return _sqs(queues, guesses, names or [value_of(guesses.written(connection.queue)) or ""])
        case BeanstalkdServer() as server:
            store = _beanstalkd(server, guesses)
        case other:
            assert other is not None  # noqa: S101 - each of these drivers has a store
            store = _redis_or_sql(other, guesses)
    return ConnectionDraft(store=store, retry_after=setting_of(_retry_after(connection, guesses)))


def unreadable_connection(driver: Fact[str]) -> ConnectionDraft:
    return ConnectionDraft(store=_unreadable(driver, "its driver"), foreign=isinstance(driver, Known))


def store_drafts(config: AppConfig, guesses: GuessFilter) -> dict[StoreKind, StoreDraft]:
    stores: dict[StoreKind, StoreDraft] = {
        "failed_jobs": _records(config.failed_jobs, guesses),
        "batches": _records(config.batches, guesses),
    }
    stores["cache"], stores["locks"] = _cache_stores(config, config.default_cache_store, guesses)[0]
    if config.horizon:
        stores["horizon"] = _redis(config.horizon.redis, guesses)
    return stores


def _retry_after(connection: QueueConnection, guesses: GuessFilter) -> Fact[int]:
    seconds = guesses.configured(connection.retry_after.seconds)
    if isinstance(seconds, Unknown):
        return seconds
    if seconds.value is None or seconds.value < 1:
        return Unknown("it is null or 0, so there is no lease to judge by", seconds.places)
    return Known(seconds.value, seconds.places)


def caches_draft(config: AppConfig, guesses: GuessFilter) -> CachesDraft:
    def entries(name: Fact[str]) -> tuple[StoreDraft, ...]:
        return tuple(entries for entries, _ in _cache_stores(config, name, guesses))

    fallbacks, driver = entries(config.default_cache_store)[1:], guesses.configured(config.maintenance_driver)
    if isinstance(driver, Unknown):
        return CachesDraft(fallbacks)
    if driver.value != "cache":
        return CachesDraft(fallbacks, maintenance=())
    in_default = value_of(config.maintenance_store) == value_of(config.default_cache_store)
    return CachesDraft(fallbacks, None if in_default else entries(config.maintenance_store))


def _cache_stores(
    config: AppConfig, name: Fact[str], guesses: GuessFilter, within: tuple[str, ...] = ()
) -> list[tuple[StoreDraft, StoreDraft]]:
    """The entries and the locks of a store. A `failover` store has those of each store that it tries."""
    name = guesses.configured(name)
    store = (value_of(config.cache_stores) or {}).get(value_of(name) or "")
    if store is None or store.name in within or isinstance(store.failover, Unknown):
        facts = (name, config.cache_stores, store and store.failover)
        unknowns = (fact for fact in facts if isinstance(fact, Unknown))
        unknown = next(unknowns, Unknown("its cache store is not defined", name.places))
        return [(StoreDraft(url=unknown), StoreDraft(url=unknown))]
    if members := [Known(each, store.failover.places or name.places) for each in store.failover.value]:
        return [
            each for one in members for each in _cache_stores(config, one, guesses, (*within, store.name))
        ]

    def draft(place: RedisStore | SqlTable | None, prefix: Fact[str]) -> StoreDraft:
        if place is None:
            return _unreadable(replace(store.driver, places=name.places), "the cache driver")
        return replace(_redis_or_sql(place, guesses), prefix=setting_of(guesses.configured(prefix)))

    return [(draft(store.entries, store.key_prefix), draft(store.locks, store.lock_key_prefix))]


def _records(store: RecordStore, guesses: GuessFilter) -> StoreDraft:
    draft = _sql(store.table, guesses) if store.table else _unreadable(store.driver, "their driver")
    # Every app's config names these tables, whether or not the app has created them.
    return replace(draft, optional=True)


def _unreadable(driver: Fact[str], subject: str) -> StoreDraft:
    if isinstance(driver, Known):
        outcome = "keeps nothing" if driver.value == "null" else "cannot be read"
        driver = Unknown(f"{subject} is {driver.value}, which {outcome}", driver.places)
    return StoreDraft(driver=driver)


def _redis_or_sql(store: RedisStore | SqlTable, guesses: GuessFilter) -> StoreDraft:
    return _redis(store, guesses) if isinstance(store, RedisStore) else _sql(store, guesses)


def _redis(store: RedisStore, guesses: GuessFilter) -> StoreDraft:
    address = guesses.configured(store.full_address, whole_file=True)
    server: Hashable = store.name if isinstance(store.name, Unknown) else store.name.value
    if isinstance(address, Known):
        server = address.value.server_identity
    prefix = setting_of(guesses.configured(store.prefix))
    return StoreDraft(driver="redis", url=setting_of(address), prefix=prefix, server=("redis", server))


def _sql(store: SqlTable, guesses: GuessFilter) -> StoreDraft:
    address = guesses.configured(store.address, whole_file=True)
    server: Hashable = value_of(store.connection) or store.connection
    if isinstance(store.search_path, Unknown):
        address = store.search_path
    elif isinstance(address, Known):
        whole = replace(address.value, search_path=store.search_path.value)
        if whole.dialect == "sqlite":
            # Each release links to one shared file, which must stay the same store through a deploy.
            whole = replace(whole, database=os.path.realpath(whole.database))
        address, server = Known(whole, address.places), (whole.direct.server_identity, whole.direct.database)
    table = setting_of(guesses.written(store.table))
    return StoreDraft(
        driver="database",
        url=setting_of(address),
        table=table,
        server=("database", server),
        tenancy_package=store.tenancy_package,
    )


def _sqs(queues: SqsQueue, guesses: GuessFilter, names: Sequence[str]) -> ConnectionDraft:
    url = _sqs_prefix(guesses.configured(queues.prefix), names)
    endpoint = _parsed(guesses.written(queues.endpoint), lambda t: t and parse_endpoint(t), "its endpoint")
    sqs = SqsDraft(
        suffix=setting_of(guesses.written(queues.suffix)),
        region=setting_of(guesses.written(queues.region)),
        endpoint=setting_of(endpoint),
        # A guess is harmless here: empty credentials mean AWS's own credential chain.
        key=setting_of(queues.key),
        secret=setting_of(queues.secret),
        token=setting_of(queues.token),
        provider=setting_of(queues.provider) if queues.provider else None,
    )
    return ConnectionDraft(store=StoreDraft(driver="sqs", url=setting_of(url)), sqs=sqs)


def _sqs_prefix(prefix: Fact[str], names: Sequence[str]) -> Fact[SqsAddress]:
    """A queue that is named by its URL needs no prefix, so such apps leave Laravel's placeholder there."""
    address = _parsed(prefix, parse_sqs_url, "its prefix")
    urls = list(filter(is_url, names))
    # Under a prefix that is unknown, the queues with plain names could be in any account.
    if isinstance(address, Known) or not urls or (isinstance(prefix, Unknown) and len(urls) < len(names)):
        return address
    account = Known(urls[0].rpartition("/")[0], prefix.places)
    return _parsed(account, parse_sqs_url, "its queue's URL, without the name,")


def _beanstalkd(server: BeanstalkdServer, guesses: GuessFilter) -> StoreDraft:
    host, port = guesses.configured(server.host), guesses.written(server.port)
    address: Fact[BeanstalkdAddress]
    if isinstance(host, Unknown):
        address = host
    elif isinstance(port, Unknown):
        address = port
    else:
        address = Known(BeanstalkdAddress(host=host.value, port=port.value), host.places)
    return StoreDraft(
        driver="beanstalkd", url=setting_of(address), server=("beanstalkd", value_of(address) or address)
    )


def _parsed(fact: Fact[str], parse: Callable[[str], T], what: str) -> Fact[T]:
    try:
        return fact if isinstance(fact, Unknown) else Known(parse(fact.value), fact.places)
    except SettingsError as error:
        return Unknown(f"{what} {error}", fact.places)
