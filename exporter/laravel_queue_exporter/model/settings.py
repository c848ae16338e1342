"""What to watch and how, after flags, variables and the config file are resolved."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from laravel_queue_exporter.model.addresses import (
    QueueAddress,
    RedisAddress,
    SqlAddress,
)
from laravel_queue_exporter.model.alert_rules import AlertRules
from laravel_queue_exporter.model.drivers import CAPABILITIES, Capabilities, Driver
from laravel_queue_exporter.model.receivers import Heartbeat, Receiver
from laravel_queue_exporter.model.web import Web
from laravel_queue_exporter.model.workers import WorkerGroup

if TYPE_CHECKING:  # A run with no app folder need not load the facts.
    from laravel_queue_exporter.model.app_facts import AppFacts

StoreKind = Literal["failed_jobs", "batches", "cache", "locks", "horizon"]
# What workers look for in a cache store.
Signal = Literal["queue:pause", "maintenance"]
ALL_SIGNALS: frozenset[Signal] = frozenset({"queue:pause", "maintenance"})
TenantKind = Literal["databases", "schemas"]
# The parts of a config file that hold secrets. A command needs only the variables of the parts that it reads.
Part = Literal["applications", "receivers", "web"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Timers:
    """A connection's lease and its workers' limits. None means unknown; a value is never a guess."""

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
    prefix: str | None = None  # The Redis key prefix. None means discover it, and "" means no prefix.
    table: str = "jobs"
    # A missing table is not an error. --database-url sets this, as it watches whichever tables exist.
    optional: bool = False

    @property
    def driver(self) -> Driver:
        return self.address.driver

    @property
    def capabilities(self) -> Capabilities:
        return CAPABILITIES[self.driver]


@dataclass(frozen=True, slots=True, kw_only=True)
class FailedJobsTable:
    """Where an application records its failures."""

    address: SqlAddress
    table: str = "failed_jobs"
    optional: bool = False
    interval: float | None = None  # The seconds between its polls. None means the exporter's own pace.


@dataclass(frozen=True, slots=True, kw_only=True)
class BatchesTable:
    """Where an application records its batches."""

    address: SqlAddress
    table: str = "job_batches"
    optional: bool = False
    interval: float | None = None  # The seconds between its polls. None means the exporter's own pace.


@dataclass(frozen=True, slots=True, kw_only=True)
class HorizonStore:
    """Where an application's Horizon keeps its records."""

    address: RedisAddress
    prefix: str | None = None  # None means discover it.


@dataclass(frozen=True, slots=True, kw_only=True)
class CacheStore:
    """Where one of an application's cache stores keeps its locks, or its entries, which include pauses."""

    address: RedisAddress | SqlAddress
    prefix: str | None = None  # Everything before a key's own name. None means discover it.
    table: str = "cache"
    guessed: bool = False  # True for a default place, which the app may not use.
    signals: frozenset[Signal] = ALL_SIGNALS
    # In a `failover` store, those that Laravel tries first, by `identity`.
    behind: tuple[str, ...] = ()

    @property
    def identity(self) -> str:
        return self.address.store_identity(self.table)


class Unread(NamedTuple):
    """A part of an app that is unknown or not monitored. The texts have the form of `Unseen`'s."""

    what: str
    why: str
    connection: str | None = None  # The connection that is left out because of it.
    hides_jobs: bool = False  # Jobs can wait there unseen.


@dataclass(frozen=True, slots=True, kw_only=True)
class AppFolder:
    """The result of reading an app's folder once."""

    path: Path  # As given, so that it leads to the release that is current.
    facts: "AppFacts" = field(repr=False)
    files: tuple[Path, ...]  # The folder is read again when any of these changes.
    read_at: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Application:
    """One Laravel app. Its first connection on a store owns the queues that no other lists."""

    name: str
    connections: tuple[Connection, ...]
    failed_jobs: FailedJobsTable | None = None
    batches: BatchesTable | None = None
    # For each of these three, None means that the default places are tried, unless the store is in `lacks`.
    cache: CacheStore | None = None
    locks: CacheStore | None = None
    horizon: HorizonStore | None = None
    # The store for maintenance mode, if that is not `cache`, and the later stores of a `failover` store.
    other_caches: tuple[CacheStore, ...] = ()
    # False when `name` is only a placeholder. A discovered prefix then gets its own name.
    named: bool = True
    # The stores that the app does not have, or that cannot be read, according to its folder.
    lacks: frozenset[StoreKind] = frozenset()
    maintenance_file: Path | None = None
    foreign_connections: frozenset[str] = frozenset()  # Their driver, such as RabbitMQ, cannot be read.
    has_unseen_jobs: bool = False  # Jobs can be on those, or in any other place that is not read.
    entry: str | None = None  # For a tenant, the application whose `databases` or `schemas` it matches.
    # None of these changes how its own stores are polled.
    labels: tuple[tuple[str, str], ...] = field(default=(), compare=False)  # The user's, sorted by name.
    unread: tuple[Unread, ...] = field(default=(), compare=False)
    folder: AppFolder | None = field(default=None, compare=False)
    # Once they are listed, `model/tenants.py` makes each an application of its own.
    tenants: "TenantGroup | None" = field(default=None, compare=False)

    @property
    def is_watchable(self) -> bool:
        """With no queue to read, the rest is worth watching only if no setting could make one readable."""
        stores = (self.failed_jobs, self.batches, self.locks, self.horizon)
        return bool(self.connections or (self.foreign_connections and any(stores)))

    @property
    def shows_all_jobs(self) -> bool:
        """If it does not, empty queues are no proof that a job is gone."""
        return bool(self.connections) and not self.has_unseen_jobs


@dataclass(frozen=True, slots=True, kw_only=True)
class TenantGroup:
    """The part of an entry that is repeated for each database or schema that matches."""

    entry: str  # The application that has the rest.
    kind: TenantKind
    pattern: str  # A glob.
    template: Application  # A tenant that has the pattern for its name.
    address: SqlAddress  # Where the names are listed.

    @property
    def key(self) -> str:
        """A key in the state file. It outlasts a new URL or pattern, so that the tenants do too."""
        return f"{self.kind} {self.entry}"


@dataclass(frozen=True, slots=True)
class Listen:
    """Where the daemon serves HTTP. Port 0 takes a free one."""

    host: str = "127.0.0.1"
    port: int = 19727


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """What the exporter may use."""

    # The most label values for each application. The rest are reported as `__other__`.
    queues: int = 500
    job_classes: int = 200
    sql_connections: int = 10  # For each server, whatever the number of applications.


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
    label_names: tuple[str, ...] = ()  # Of all applications, even where those are not read.
    receivers: tuple[Receiver, ...] = ()
    heartbeat: Heartbeat | None = None
    # Where people reach the daemon, for links in alerts. None means the listen address.
    external_url: str | None = None
    origins: tuple[Origin, ...] = ()

    @property
    def tenant_groups(self) -> list[TenantGroup]:
        return [app.tenants for app in self.applications if app.tenants]
