"""The keys that each section of the file may have."""

from pathlib import Path
from typing import Annotated

from laravel_queue_exporter.model.addresses import BeanstalkdAddress, RedisAddress, SqlAddress
from laravel_queue_exporter.model.settings import Limits, Listen, StoreKind
from laravel_queue_exporter.settings import values
from laravel_queue_exporter.settings.addresses import parse_database_url, parse_listen, parse_redis_url
from laravel_queue_exporter.settings.file.alert_values import parse_external_url
from laravel_queue_exporter.settings.file.document import Document, Section, value, value_in_document
from laravel_queue_exporter.settings.file.variables import substitute, substitute_in_url
from laravel_queue_exporter.settings.other_addresses import parse_beanstalkd_url, parse_sqs_prefix


def _path(text: str, document: Document) -> Path:
    return values.parse_path(substitute(text, document.environment), document.folder)


def _redis_url(text: str, document: Document) -> RedisAddress:
    return parse_redis_url(substitute_in_url(text, document.environment), document.folder)


def _database_url(text: str, document: Document) -> SqlAddress:
    return parse_database_url(substitute_in_url(text, document.environment), document.folder)


def _cache_url(text: str, document: Document) -> RedisAddress | SqlAddress:
    url = substitute_in_url(text, document.environment)
    is_sql = url.strip().lower().startswith(("my", "maria", "pg", "postgres", "sql"))
    return (parse_database_url if is_sql else parse_redis_url)(url, document.folder)


def _driver(text: str) -> str:
    return values.one_of(DRIVERS)(text)


# Whether a key is required depends on what the app's folder gives, so the reader says which are.
DatabaseUrl = Annotated[SqlAddress | None, value_in_document(_database_url)]
RedisUrl = Annotated[RedisAddress | None, value_in_document(_redis_url)]
Name = Annotated[str, value(values.parse_name)]
OptionalName = Annotated[str | None, value(values.parse_name)]
Prefix = Annotated[str | None, value(values.parse_prefix)]
Queues = tuple[Annotated[str, value(values.parse_queue)], ...]
Timeout = Annotated[int | None, value(values.parse_worker_timeout)]
Tries = Annotated[int | None, value(values.parse_worker_tries)]
FilePath = Annotated[Path, value_in_document(_path)]
OptionalPath = Annotated[Path | None, value_in_document(_path)]
Limit = Annotated[int, value(values.parse_limit)]


class TopSection(Section):
    """The top of the file."""

    listen: Annotated[Listen | None, value(parse_listen)] = None
    interval: Annotated[float | None, value(values.parse_interval)] = None
    state_dir: OptionalPath = None
    external_url: Annotated[str | None, value(parse_external_url)] = None
    web: object = None
    limits: object = None
    alerts: object = None
    applications: object = None


class WatchingTopSection(TopSection):
    """The top of the file, for a command that reads queues."""

    applications: object


class LimitsSection(Section):
    """`limits`."""

    queues: Limit = Limits().queues
    job_classes: Limit = Limits().job_classes


class ApplicationSection(Section):
    """One entry of `applications`."""

    path: OptionalPath = None
    env_file: OptionalPath = None
    workers: tuple[FilePath, ...] = ()
    connections: object = None
    failed_jobs: object = None
    batches: object = None
    cache: object = None
    locks: object = None
    horizon: object = None

    @classmethod
    def refusal_of(cls, key: str) -> str:
        return (
            "unknown key; a connection goes under connections" if key in DRIVERS else super().refusal_of(key)
        )


class TableSection(Section):
    """An application's `failed_jobs` or `batches`."""

    url: DatabaseUrl = None
    table: OptionalName = None


class CacheSection(Section):
    """An application's `cache` or `locks`."""

    url: Annotated[RedisAddress | SqlAddress | None, value_in_document(_cache_url)] = None
    prefix: Prefix = None
    table: OptionalName = None


class HorizonSection(Section):
    """An application's `horizon`."""

    url: RedisUrl = None
    prefix: Prefix = None


class WorkersSection(Section):
    """One item of a connection's `workers`."""

    queues: Queues
    timeout: Timeout = None
    tries: Tries = None


class ConnectionSection(Section):
    """What the connections of every driver have."""

    driver: Annotated[str | None, value(_driver)] = None
    retry_after: Annotated[int | None, value(values.parse_retry_after)] = None
    worker_timeout: Timeout = None
    worker_tries: Tries = None
    queues: Queues = ()
    workers: object = None

    @classmethod
    def refusal_of(cls, key: str) -> str:
        if key in {"host", "port", "database", "username", "password"}:
            return "unknown key; give it as a part of url"
        if key == "prefix" and cls is SqsSection:
            return "unknown key; give Laravel's prefix as url"
        drivers = [driver for driver, section in DRIVERS.items() if key in section.model_fields]
        return f"applies only to the {' or '.join(drivers)} driver" if drivers else super().refusal_of(key)


class RedisSection(ConnectionSection):
    """A connection with `driver: redis`."""

    url: RedisUrl = None
    prefix: Prefix = None


class DatabaseSection(ConnectionSection):
    """A connection with `driver: database`."""

    url: DatabaseUrl = None
    table: OptionalName = None


class SqsSection(ConnectionSection):
    """A connection with `driver: sqs`."""

    url: Annotated[str | None, value(parse_sqs_prefix)] = None
    suffix: Prefix = None
    region: OptionalName = None
    endpoint: Annotated[str | None, value(values.parse_endpoint)] = None
    key: OptionalName = None
    secret: OptionalName = None
    token: Prefix = None


class BeanstalkdSection(ConnectionSection):
    """A connection with `driver: beanstalkd`."""

    url: Annotated[BeanstalkdAddress | None, value(parse_beanstalkd_url)] = None


class UnknownDriverSection(ConnectionSection):
    """A connection whose driver is missing or wrong: checks what can be checked without it."""

    url: object = None
    prefix: object = None
    table: object = None
    suffix: object = None
    region: object = None
    endpoint: object = None
    key: object = None
    secret: object = None
    token: object = None


DRIVERS: dict[str, type[ConnectionSection]] = {
    "redis": RedisSection,
    "database": DatabaseSection,
    "sqs": SqsSection,
    "beanstalkd": BeanstalkdSection,
}
STORES: dict[StoreKind, type[Section]] = {
    "failed_jobs": TableSection,
    "batches": TableSection,
    "cache": CacheSection,
    "locks": CacheSection,
    "horizon": HorizonSection,
}
