"""Queue connections, and where failed jobs and batches are kept."""

from dataclasses import replace
from typing import NamedTuple, get_args

from laravel_queue_exporter.app_folder.config.redis_stores import RedisStores
from laravel_queue_exporter.app_folder.config.section import Section
from laravel_queue_exporter.app_folder.config.sql_tables import SqlTables
from laravel_queue_exporter.app_folder.php import FromEnv
from laravel_queue_exporter.model.addresses import CredentialProvider
from laravel_queue_exporter.model.app_config import (
    BeanstalkdServer,
    QueueConnection,
    RecordStore,
    RedisStore,
    RetryAfter,
    RetryAfterForm,
    SqlTable,
    SqsQueue,
)
from laravel_queue_exporter.model.facts import Known, Unknown, value_of

_DEFAULT_RETRY_AFTER = 60
_BEANSTALKD_PORT = 11300
_WITHOUT_RETRY_AFTER = frozenset({"sync", "deferred", "background", "null", "failover", "sqs"})


class Features(NamedTuple):
    """What the app's packages add to the way that a connection is read."""

    horizon: bool
    sqs_providers: bool


def queue_connection(
    name: str, config: Section, redis: RedisStores, sql: SqlTables, features: Features
) -> QueueConnection:
    driver = config["driver"].text("null")
    kind = value_of(driver) or ""
    return QueueConnection(
        name=name,
        places=config.places,
        driver=driver,
        queue=config["queue"].text("default"),
        retry_after=_retry_after(config, kind, horizon=features.horizon),
        after_commit=config["after_commit"].flag(),
        store=_sqs(config, reads_providers=features.sqs_providers)
        if kind == "sqs"
        else _store(config, kind, redis, sql),
        failover=config["connections"].texts() if kind == "failover" else Known(()),
    )


def _retry_after(config: Section, driver: str, *, horizon: bool) -> RetryAfter:
    value = config["retry_after"].value
    if driver in _WITHOUT_RETRY_AFTER:
        return RetryAfter(seconds=Known(None), form="missing")
    if value is None:
        if driver not in {"redis", "database", "beanstalkd"}:
            return RetryAfter(
                seconds=Unknown("a package's driver sets the lease", config.places), form="unknown"
            )
        return RetryAfter(seconds=Known(_DEFAULT_RETRY_AFTER, config.places), form="missing")
    variable = value.variable if isinstance(value, FromEnv) else None
    seconds = config["retry_after"].number(_DEFAULT_RETRY_AFTER)
    if isinstance(value, Unknown) or isinstance(seconds, Unknown):
        return RetryAfter(seconds=seconds, form="unknown")
    if value.value is None and horizon and driver == "redis":
        return RetryAfter(seconds=Known(None, value.places), form="null", variable=variable)
    form: RetryAfterForm = "number"
    if value.value is None:
        form = "null"
    elif isinstance(value.value, str):
        form = "string"
    elif isinstance(value, FromEnv) and not value.cast and not value.is_set:
        form = "uncast-env"
    return RetryAfter(seconds=seconds, form=form, variable=variable)


def _store(
    config: Section, driver: str, redis: RedisStores, sql: SqlTables
) -> RedisStore | SqlTable | BeanstalkdServer | None:
    if driver == "redis":
        return redis.store(config["connection"].non_empty_text(Known("default")))
    if driver == "database":
        return sql.table(config["connection"], config["table"].text("jobs"))
    if driver == "beanstalkd":
        return BeanstalkdServer(
            host=config["host"].text("localhost"), port=config["port"].number(_BEANSTALKD_PORT)
        )
    return None


def _sqs(config: Section, *, reads_providers: bool) -> SqsQueue:
    """A named provider wins, then a whole key and secret, then those under `credentials`."""
    credentials = config["credentials"]
    named = (credentials["provider"] if credentials.array else credentials).text()
    providers = (
        Known(name, named.places) for name in get_args(CredentialProvider) if name == value_of(named)
    )
    provider = next(providers, None) if reads_providers else None
    has_pair = all(value_of(config[name].flag()) is not False for name in ("key", "secret"))
    login = Section(None) if provider else config if has_pair or not credentials.is_set else credentials
    key, secret, token = (login[name].text() for name in ("key", "secret", "token"))
    return SqsQueue(
        prefix=config["prefix"].text(),
        suffix=config["suffix"].text(),
        region=config["region"].text(),
        endpoint=config["endpoint"].text(),
        key=key,
        secret=secret,
        token=token,
        provider=provider,
    )


def failed_jobs(config: Section, sql: SqlTables) -> RecordStore:
    given = config["driver"]
    driver = given.text("null" if given.value else "database")
    if isinstance(driver, Unknown) or driver.value in {"null", "file", "dynamodb"}:
        return RecordStore(driver=driver)
    if not config["table"].is_set:
        return RecordStore(
            driver=Unknown("the queue config has no `failed` section with a table", config.places)
        )
    table = sql.table(config["database"], config["table"].text())
    return RecordStore(driver=Known("database", driver.places or config.places), table=table)


def batches(config: Section, sql: SqlTables) -> RecordStore:
    driver = config["driver"].text("database")
    if isinstance(driver, Unknown) or driver.value == "dynamodb":
        return RecordStore(driver=driver)
    table = sql.table(config["database"], config["table"].text("job_batches"))
    if sql.tenancy and sql.tenancy.moves_batches:
        table = replace(table, tenancy_package=sql.tenancy.package)
    return RecordStore(driver=Known("database", driver.places), table=table)
