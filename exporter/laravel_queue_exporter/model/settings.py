"""What to watch and how, after flags, variables and the config file are resolved."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple
from urllib.parse import urlsplit

from laravel_queue_exporter.model.alert_rules import AlertRules
from laravel_queue_exporter.model.receivers import Heartbeat, Receiver
from laravel_queue_exporter.model.web import Web
from laravel_queue_exporter.model.workers import WorkerGroup

if TYPE_CHECKING:  # Facts hold this module's addresses.
    from laravel_queue_exporter.model.app_facts import AppFacts

Driver = Literal["redis", "database", "sqs", "beanstalkd"]
Dialect = Literal["mysql", "pgsql", "sqlite"]
StoreKind = Literal["failed_jobs", "batches", "cache", "locks", "horizon"]
# The parts of a config file that hold secrets. A command needs the variables of only those that it reads.
Part = Literal["applications", "receivers", "web"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Tls:
    """How to check a server's certificate."""

    verify: bool = True
    check_hostname: bool = True
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None

    def describe(self) -> str:
        if not self.verify:
            return "TLS, certificate not checked"
        return "TLS" if self.check_hostname else "TLS, host name not checked"


@dataclass(frozen=True, slots=True, kw_only=True)
class _Address:
    host: str = ""
    port: int = 0
    socket: str | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: Tls | None = None

    @property
    def server(self) -> str:
        """The `server` label: where it is, with no credentials."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return self.socket or f"{host}:{self.port}"

    @property
    def is_local(self) -> bool:
        """Whether another machine would mean another store by the same address."""
        return self.socket is not None or bool(
            re.fullmatch(r"|localhost|127\.[0-9.]+|::1|0\.0\.0\.0", self.host)
        )

    @property
    def server_identity(self) -> str:
        """Equal for two spellings of one server."""
        return f"127.0.0.1:{self.port}" if self.host == "localhost" and not self.socket else self.server

    def _login(self, lone_name: str | None) -> str:
        if self.password:
            return f"{self.username or ''}:***@"
        return f"{lone_name}@" if self.username else ""

    def _with_tls(self, url: str) -> str:
        return f"{url} ({self.tls.describe()})" if self.tls else url


@dataclass(frozen=True, slots=True, kw_only=True)
class Sentinel:
    """The Sentinels that name a Redis master. Each node has the Sentinels' own credentials and TLS."""

    nodes: tuple["RedisAddress", ...]
    service: str


@dataclass(frozen=True, slots=True, kw_only=True)
class RedisAddress(_Address):
    """One database of a Redis server, of a cluster, or of the master that Sentinels name.

    Host and port are then those of the first seed or Sentinel. The rest is for the servers with the data.
    """

    database: int = 0
    sentinel: Sentinel | None = None
    cluster_seeds: tuple["RedisAddress", ...] = ()

    @property
    def server(self) -> str:
        where = super(RedisAddress, self).server
        return f"{where}/{self.sentinel.service}" if self.sentinel else where

    @property
    def server_identity(self) -> str:
        if self.sentinel:
            return f"{min(node.server_identity for node in self.sentinel.nodes)}/{self.sentinel.service}"
        seeds = (seed.server_identity for seed in self.cluster_seeds)
        return min(seeds, default=super(RedisAddress, self).server_identity)

    def describe(self) -> str:
        """A URL rebuilt from its parts, so that no secret and nothing else in the user's text can show."""
        # redis-cli reads a lone word before the @ as the password, so it may well be one.
        login, scheme = self._login("***"), "rediss" if self.tls else "redis"
        if self.sentinel:
            nodes = ",".join(node.server for node in self.sentinel.nodes)
            url = f"{scheme}+sentinel://{login}{nodes}/{self.sentinel.service}/{self.database}"
        elif self.cluster_seeds:
            url = f"{scheme}+cluster://{login}{','.join(seed.server for seed in self.cluster_seeds)}"
        elif self.socket:
            url = f"unix://{login}{self.socket}?db={self.database}"
        else:
            url = f"{scheme}://{login}{self.server}/{self.database}"
        return self._with_tls(url)


@dataclass(frozen=True, slots=True, kw_only=True)
class SqlAddress(_Address):
    """One SQL database. For SQLite, `database` is the file's absolute path."""

    dialect: Dialect
    database: str
    search_path: tuple[str, ...] = ()  # PostgreSQL's schemas. Empty: the user's own.
    refuses_tls: bool = False  # Otherwise TLS is used where the server offers it, even with no `tls`.

    @property
    def server(self) -> str:
        if self.dialect == "sqlite":
            return Path(self.database).name
        return super(SqlAddress, self).server

    def quoted(self, name: str) -> str:
        mark = "`" if self.dialect == "mysql" else '"'
        return f"{mark}{name.replace(mark, mark * 2)}{mark}"

    def describe(self) -> str:
        """A URL rebuilt from its parts, so that no secret and nothing else in the user's text can show."""
        if self.dialect == "sqlite":
            return f"sqlite:///{self.database}"
        options = []
        if self.socket:
            name = "unix_socket" if self.dialect == "mysql" else f"port={self.port}&host"
            options.append(f"{name}={self.socket}")
        if self.search_path:
            options.append(f"search_path={','.join(self.search_path)}")
        if self.refuses_tls:
            options.append("sslmode=disable")
        server = "" if self.socket else self.server
        url = f"{self.dialect}://{self._login(self.username)}{server}/{self.database}"
        return self._with_tls(f"{url}?{'&'.join(options)}" if options else url)


@dataclass(frozen=True, slots=True, kw_only=True)
class BeanstalkdAddress(_Address):
    """A beanstalkd server."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SqsAddress:
    """A queue's URL is `prefix`, a slash, its name and `suffix`. With no key, AWS's own chain applies."""

    prefix: str
    suffix: str = ""
    region: str | None = None
    endpoint: str | None = None
    key: str | None = field(default=None, repr=False)
    secret: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)

    @property
    def server(self) -> str:
        return urlsplit(self.endpoint or self.prefix).netloc.rpartition("@")[2]

    @property
    def server_identity(self) -> str:
        return self.server

    @property
    def is_local(self) -> bool:
        return False


QueueAddress = RedisAddress | SqlAddress | SqsAddress | BeanstalkdAddress
_DRIVERS: dict[type[QueueAddress], Driver] = {
    RedisAddress: "redis",
    SqlAddress: "database",
    SqsAddress: "sqs",
    BeanstalkdAddress: "beanstalkd",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Timers:
    """What is known of a connection's workers. None is unknown, never a guess."""

    retry_after: int | None = None
    worker_timeout: int | None = None
    worker_tries: int | None = None
    timeout_enforced: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class Connection:
    """One entry of Laravel's `queue.connections`."""

    name: str
    address: QueueAddress
    timers: Timers = Timers()
    queues: tuple[str, ...] = ()
    workers: tuple[WorkerGroup, ...] = ()
    prefix: str | None = None  # Redis. None: discover it. "": there is none.
    table: str = "jobs"
    # From --database-url, which watches whichever tables exist.
    optional: bool = False

    @property
    def driver(self) -> Driver:
        return _DRIVERS[type(self.address)]


@dataclass(frozen=True, slots=True, kw_only=True)
class FailedJobsTable:
    """Where an application records its failures."""

    address: SqlAddress
    table: str = "failed_jobs"
    optional: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class BatchesTable:
    """Where an application records its batches."""

    address: SqlAddress
    table: str = "job_batches"
    optional: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class HorizonStore:
    """Where an application's Horizon keeps its records."""

    address: RedisAddress
    prefix: str | None = None  # None: discover it.


@dataclass(frozen=True, slots=True, kw_only=True)
class CacheStore:
    """Where an application's default cache store keeps its entries, pauses among them, or its locks."""

    address: RedisAddress | SqlAddress
    prefix: str | None = None  # All that comes before a key's own name. None: discover it.
    table: str = "cache"
    guessed: bool = False  # A stock place that the app may not use.


class Unread(NamedTuple):
    """Something of an app that is not watched, or not known."""

    what: str
    why: str
    connection: str | None = None  # The one that is left out because of it.


@dataclass(frozen=True, slots=True, kw_only=True)
class AppFolder:
    """One reading of an app's folder."""

    path: Path  # As given, so that it leads to the release that is current.
    facts: "AppFacts" = field(repr=False)
    files: tuple[Path, ...]  # A change to any of them calls for another reading.
    read_at: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Application:
    """One Laravel app. Its first connection on a store owns the queues that no other lists."""

    name: str
    connections: tuple[Connection, ...]
    failed_jobs: FailedJobsTable | None = None
    batches: BatchesTable | None = None
    # For each of these three, None means that the stock places are tried, unless it is in `lacks`.
    cache: CacheStore | None = None
    locks: CacheStore | None = None
    horizon: HorizonStore | None = None
    # False when `name` is only a stand-in, so that a discovered prefix goes by its own name.
    named: bool = True
    # The stores that its folder shows it not to have, or to have where they cannot be read.
    lacks: frozenset[StoreKind] = frozenset()
    maintenance_file: Path | None = None
    # Neither of these changes how anything is polled.
    unread: tuple[Unread, ...] = field(default=(), compare=False)
    folder: AppFolder | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Listen:
    """Where the daemon serves HTTP. Port 0 takes a free one."""

    host: str = "127.0.0.1"
    port: int = 19727


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """Label values for each application. The overflow is reported as `__other__`."""

    queues: int = 500
    job_classes: int = 200


@dataclass(frozen=True, slots=True)
class Origin:
    """One setting as shown to the user, and where it came from."""

    name: str
    value: str
    origin: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """Everything that a run needs."""

    applications: tuple[Application, ...]
    listen: Listen = Listen()
    web: Web = field(default_factory=Web)
    interval: float = 5.0
    state_dir: Path | None = None  # None keeps nothing between runs.
    limits: Limits = Limits()
    alert_rules: AlertRules = field(default_factory=AlertRules)
    receivers: tuple[Receiver, ...] = ()
    heartbeat: Heartbeat | None = None
    # Where people reach the daemon, for links in alerts. None: the listen address.
    external_url: str | None = None
    origins: tuple[Origin, ...] = ()
