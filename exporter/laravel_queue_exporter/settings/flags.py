"""Settings given as flags or `LQE_` variables, and the one application that they describe."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.names import application_of_prefix
from laravel_queue_exporter.model.settings import (
    Application,
    Connection,
    FailedJobsTable,
    Origin,
    SqlAddress,
    Timers,
)
from laravel_queue_exporter.settings import values
from laravel_queue_exporter.settings.addresses import parse_database_url, parse_redis_url
from laravel_queue_exporter.settings.origins import DEFAULT, connection_origins, failed_jobs_origins

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Given:
    """The text of one option, and the flag or variable that gave it."""

    text: str = field(repr=False)
    origin: str

    @property
    def on_command_line(self) -> bool:
        return not self.origin.startswith("LQE_")


class Flags:
    """Reads options by name, and collects their mistakes so that all are reported at once."""

    def __init__(self, given: Mapping[str, Given]) -> None:
        self.given = given
        self.mistakes: list[str] = []

    def read(self, name: str, parse: Callable[[str], T]) -> T | None:
        """None when the option is absent or wrong."""
        if name not in self.given:
            return None
        try:
            return parse(self.given[name].text)
        except SettingsError as error:
            self.mistakes.append(f"{self.origin(name)}: {error}")
            return None

    def origin(self, name: str) -> str:
        return self.given[name].origin if name in self.given else DEFAULT


def application_of_flags(flags: Flags) -> tuple[Application, list[Origin]]:
    redis = flags.read("redis_url", parse_redis_url)
    prefix = _read_prefix(flags)
    database = flags.read("database_url", parse_database_url)
    timers = Timers(
        retry_after=flags.read("retry_after", values.parse_retry_after),
        worker_timeout=flags.read("worker_timeout", values.parse_worker_timeout),
        worker_tries=flags.read("worker_tries", values.parse_worker_tries),
    )
    connections = []
    if redis:
        connections.append(Connection(name="redis", address=redis, timers=timers, prefix=prefix))
    if database:
        connections.append(Connection(name="database", address=database, timers=timers, optional=True))
    name, named_by = _name(flags.read("name", values.parse_name), prefix, database)
    application = Application(
        name=name,
        connections=tuple(connections),
        failed_jobs=FailedJobsTable(address=database, optional=True) if database else None,
        named=named_by in {"name", "redis_prefix"},
    )
    return application, [Origin("name", name, flags.origin(named_by)), *_origins(application, flags)]


def _read_prefix(flags: Flags) -> str | None:
    if "redis_url" in flags.given:
        return flags.read("redis_prefix", values.parse_prefix)
    if "redis_prefix" in flags.given and flags.given["redis_prefix"].on_command_line:
        flags.mistakes.append("--redis-prefix: needs --redis-url")
    return None


def _name(name: str | None, prefix: str | None, database: SqlAddress | None) -> tuple[str, str]:
    """The application's name, and the option that it comes from."""
    if name is not None:
        return name, "name"
    if prefix is not None:
        return application_of_prefix(prefix), "redis_prefix"
    if database is None:
        return "unnamed", ""
    return Path(database.database).stem if database.dialect == "sqlite" else database.database, "database_url"


def _origins(application: Application, flags: Flags) -> list[Origin]:
    def origin_for(driver: str) -> Callable[[str], str]:
        return lambda key: flags.origin(f"{driver}_{key}" if key in {"url", "prefix"} else key)

    origins: list[Origin] = []
    for connection in application.connections:
        origins += connection_origins(application.name, connection, origin_for(connection.driver))
    if application.failed_jobs:
        origins += failed_jobs_origins(application.name, application.failed_jobs, origin_for("database"))
    return origins
