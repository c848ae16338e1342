"""What an app's .env and config files say, as Laravel would read them.

A value from `env()` has the .env line first among its places, then the config line.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from laravel_queue_exporter.model.addresses import CredentialProvider, RedisAddress, Sentinel, SqlAddress
from laravel_queue_exporter.model.facts import Fact, Known, Place, Unknown

Version = tuple[int, int, int]

_NO_NAMES: Known[tuple[str, ...]] = Known(())
_NO_PREFIX = Known("")

RetryAfterForm = Literal[
    "number",
    "missing",  # the key is absent, so it is 60
    "null",  # 60, except under Horizon, where a lease never ends
    "string",  # an uncast string: on Carbon 3 every Redis pop throws
    "uncast-env",  # a number for now, from an uncast env() whose variable is not set
    "unknown",
]


@dataclass(frozen=True, slots=True, kw_only=True)
class Versions:
    """Package versions from composer.lock, or else the lowest that composer.json allows.

    Known(None) means not installed.
    """

    laravel: Fact[Version | None]
    carbon: Fact[Version | None]
    horizon: Fact[Version | None]


@dataclass(frozen=True, slots=True, kw_only=True)
class RedisStore:
    """One entry of `database.redis`.

    On a cluster `address` is the first seed. Under Sentinel it is the first Sentinel's host with the
    master's credentials and database: ask `sentinel` for the master.
    """

    name: Fact[str]
    address: Fact[RedisAddress]
    prefix: Fact[str]
    cluster_seeds: tuple[RedisAddress, ...] = ()
    sentinel: Sentinel | None = None

    @property
    def full_address(self) -> Fact[RedisAddress]:
        """The address with its Sentinels or cluster seeds, which are part of a store's identity."""
        if isinstance(self.address, Unknown):
            return self.address
        address = replace(self.address.value, sentinel=self.sentinel, cluster_seeds=self.cluster_seeds)
        return Known(address, self.address.places)


@dataclass(frozen=True, slots=True, kw_only=True)
class SqlTable:
    """A table on one entry of `database.connections`. `address` is the host that takes writes."""

    connection: Fact[str]
    address: Fact[SqlAddress]
    table: Fact[str]  # with the connection's prefix
    search_path: Fact[tuple[str, ...]] = _NO_NAMES  # PostgreSQL
    tenancy_package: str | None = None  # The package that can move the table to each tenant's database.

    @property
    def full_address(self) -> Fact[SqlAddress]:
        """The address with its search path, which is part of a store's identity."""
        if isinstance(self.search_path, Unknown):
            return self.search_path
        if isinstance(self.address, Unknown):
            return self.address
        return Known(replace(self.address.value, search_path=self.search_path.value), self.address.places)


@dataclass(frozen=True, slots=True, kw_only=True)
class SqsQueue:
    """Where an `sqs` connection's queues are. With no key, AWS's own credential chain applies."""

    prefix: Fact[str]
    suffix: Fact[str]
    region: Fact[str]
    endpoint: Fact[str]
    key: Fact[str] = field(repr=False)
    secret: Fact[str] = field(repr=False)
    token: Fact[str] = field(repr=False)
    provider: Known[CredentialProvider] | None = None  # With one, the three above are empty.


@dataclass(frozen=True, slots=True, kw_only=True)
class BeanstalkdServer:
    """Where a `beanstalkd` connection's tubes are."""

    host: Fact[str]
    port: Fact[int]


@dataclass(frozen=True, slots=True, kw_only=True)
class RetryAfter:
    """A connection's `retry_after` setting."""

    seconds: Fact[int | None]  # None: reservations never come back, or the driver has no such setting
    form: RetryAfterForm
    variable: str | None = None  # the variable that env() reads for it


@dataclass(frozen=True, slots=True, kw_only=True)
class QueueConnection:
    """One entry of `queue.connections`. It has no places if it is a framework default."""

    name: str
    places: tuple[Place, ...]
    driver: Fact[str]
    queue: Fact[str]
    retry_after: RetryAfter
    after_commit: Fact[bool]
    store: RedisStore | SqlTable | SqsQueue | BeanstalkdServer | None = None
    failover: Fact[tuple[str, ...]] = _NO_NAMES


@dataclass(frozen=True, slots=True, kw_only=True)
class RecordStore:
    """Where failed jobs or batches are kept. The driver is `database` for any table."""

    driver: Fact[str]  # database, file, dynamodb or null
    table: SqlTable | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class CacheStore:
    """One entry of `cache.stores`."""

    name: str
    places: tuple[Place, ...]
    driver: Fact[str]
    entries: RedisStore | SqlTable | None = None
    locks: RedisStore | SqlTable | None = None
    # The whole prefix of a key, including the Redis client's prefix.
    key_prefix: Fact[str] = _NO_PREFIX
    lock_key_prefix: Fact[str] = _NO_PREFIX
    failover: Fact[tuple[str, ...]] = _NO_NAMES  # The stores that a `failover` store tries, in order.


@dataclass(frozen=True, slots=True, kw_only=True)
class HorizonSupervisor:
    """A supervisor, merged with Horizon's `defaults`. One with no processes is left out."""

    name: str
    places: tuple[Place, ...]
    connection: Fact[str]
    queues: Fact[tuple[str, ...]]
    timeout: Fact[int]
    tries: Fact[int]  # 0 is unlimited
    backoff: Fact[str]
    balance: Fact[str]  # off, simple or auto
    max_processes: Fact[int]
    max_time: Fact[int]
    max_jobs: Fact[int]


@dataclass(frozen=True, slots=True, kw_only=True)
class HorizonEnvironment:
    """One entry of `horizon.environments`. Its name may hold `*`."""

    name: str
    places: tuple[Place, ...]
    supervisors: Fact[tuple[HorizonSupervisor, ...]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Horizon:
    """Horizon's settings. `redis.prefix` is Horizon's own prefix, which replaces the client's."""

    redis: RedisStore
    environment: Fact[str]  # horizon.env, else app.env
    environments: Fact[tuple[HorizonEnvironment, ...]]
    matched: Fact[HorizonEnvironment | None]  # None: a master with no supervisors

    @property
    def supervisors(self) -> Fact[tuple[HorizonSupervisor, ...]]:
        """The supervisors of the matched environment."""
        if not isinstance(self.matched, Known):
            return self.matched
        return self.matched.value.supervisors if self.matched.value else Known((), self.matched.places)


@dataclass(frozen=True, slots=True, kw_only=True)
class Drift:
    """A setting on which the config cache and the sources differ. The values are safe to print."""

    setting: str
    cached: str
    source: str
    places: tuple[Place, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class ConfigCache:
    """The cached config, which Laravel reads in place of .env and config/."""

    place: Place
    drift: tuple[Drift, ...]


@dataclass(frozen=True, slots=True)
class FileProblem:
    """A file that could not be read, or only in part. The text never quotes a value."""

    place: Place
    why: str
    rejected_by_laravel: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class AppConfig:
    """One app's settings."""

    folder: Path  # with symlinks resolved
    name: Fact[str]
    environment: Fact[str]
    versions: Versions
    default_connection: Fact[str]
    # Unknown if their names cannot be read, as when config/queue.php does not parse.
    connections: Fact[Mapping[str, QueueConnection]]
    failed_jobs: RecordStore
    batches: RecordStore
    default_cache_store: Fact[str]
    cache_stores: Fact[Mapping[str, CacheStore]]
    maintenance_driver: Fact[str]  # file or cache
    maintenance_store: Fact[str]  # that the cache driver uses
    horizon: Horizon | None  # None: not installed
    env_file: str | None  # None: there is none, so the real values may be in the process's environment
    config_cache: ConfigCache | None
    problems: tuple[FileProblem, ...]
    # Every file that the result depends on, including those that were looked for and are absent.
    files: tuple[Path, ...]
