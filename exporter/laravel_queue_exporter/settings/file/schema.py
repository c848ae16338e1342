"""The keys that each section of the file may have."""

from pathlib import Path
from typing import Annotated

from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.settings import Connection, Limits, Listen, RedisAddress, SqlAddress, Timers
from laravel_queue_exporter.settings import values
from laravel_queue_exporter.settings.addresses import parse_database_url, parse_listen, parse_redis_url
from laravel_queue_exporter.settings.file.alert_values import parse_external_url
from laravel_queue_exporter.settings.file.document import Document, Section, value, value_in_document
from laravel_queue_exporter.settings.file.variables import substitute, substitute_in_url


def _path(text: str, document: Document) -> Path:
    return values.parse_path(substitute(text, document.environment), document.folder)


def _redis_url(text: str, document: Document) -> RedisAddress:
    return parse_redis_url(substitute_in_url(text, document.environment), document.folder)


def _database_url(text: str, document: Document) -> SqlAddress:
    return parse_database_url(substitute_in_url(text, document.environment), document.folder)


def _driver(text: str) -> str:
    if text not in DRIVERS:
        raise SettingsError(f"must be {' or '.join(DRIVERS)}{values.did_you_mean(text, DRIVERS)}")
    return text


DatabaseUrl = Annotated[SqlAddress, value_in_document(_database_url)]
Name = Annotated[str, value(values.parse_name)]
Limit = Annotated[int, value(values.parse_limit)]


class TopSection(Section):
    """The top of the file."""

    listen: Annotated[Listen | None, value(parse_listen)] = None
    interval: Annotated[float | None, value(values.parse_interval)] = None
    state_dir: Annotated[Path | None, value_in_document(_path)] = None
    external_url: Annotated[str | None, value(parse_external_url)] = None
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

    connections: object
    failed_jobs: object = None


class FailedJobsSection(Section):
    """An application's `failed_jobs`."""

    url: DatabaseUrl
    table: Name = "failed_jobs"


class ConnectionSection(Section):
    """What the connections of every driver have."""

    driver: Annotated[str, value(_driver)]
    retry_after: Annotated[int | None, value(values.parse_retry_after)] = None
    worker_timeout: Annotated[int | None, value(values.parse_worker_timeout)] = None
    worker_tries: Annotated[int | None, value(values.parse_worker_tries)] = None
    queues: tuple[Annotated[str, value(values.parse_queue)], ...] = ()

    @classmethod
    def refusal_of(cls, key: str) -> str:
        if key in {"host", "port", "database", "username", "password"}:
            return "unknown key; give it as a part of url"
        drivers = [driver for driver, section in DRIVERS.items() if key in section.model_fields]
        return f"applies only to the {' or '.join(drivers)} driver" if drivers else super().refusal_of(key)

    def timers(self) -> Timers:
        return Timers(
            retry_after=self.retry_after, worker_timeout=self.worker_timeout, worker_tries=self.worker_tries
        )


class RedisSection(ConnectionSection):
    """A connection with `driver: redis`."""

    url: Annotated[RedisAddress, value_in_document(_redis_url)]
    prefix: Annotated[str | None, value(values.parse_prefix)] = None

    def connection(self, name: str) -> Connection:
        return Connection(
            name=name, address=self.url, timers=self.timers(), queues=self.queues, prefix=self.prefix
        )


class DatabaseSection(ConnectionSection):
    """A connection with `driver: database`."""

    url: DatabaseUrl
    table: Name = "jobs"

    def connection(self, name: str) -> Connection:
        return Connection(
            name=name, address=self.url, timers=self.timers(), queues=self.queues, table=self.table
        )


class UnknownDriverSection(ConnectionSection):
    """A connection whose driver is missing or wrong: checks what can be checked without it."""

    url: object = None
    prefix: object = None
    table: object = None


DRIVERS: dict[str, type[RedisSection | DatabaseSection]] = {
    "redis": RedisSection,
    "database": DatabaseSection,
}
