"""Where a store is, and how to log in to it.

A `store_identity` is equal for two ways of writing one store. It is a key in the state file, so it must not
change from one release to the next.
"""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Literal
from urllib.parse import urlsplit

from laravel_queue_exporter.model.drivers import Driver

Dialect = Literal["mysql", "pgsql", "sqlite"]
CredentialProvider = Literal["ecs", "instance"]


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
        """The `server` label: the server's address, with no credentials."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return self.socket or f"{host}:{self.port}"

    @property
    def is_local(self) -> bool:
        """Whether this address would mean a different server on another machine."""
        return self.socket is not None or bool(
            re.fullmatch(r"|localhost|127\.[0-9.]+|::1|0\.0\.0\.0", self.host)
        )

    @property
    def server_identity(self) -> str:
        """A key that is equal for two ways of writing one server's address."""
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
    """One database of a Redis server, of a cluster, or of a master behind Sentinels.

    For a cluster or Sentinels, the host and port are those of the first seed or Sentinel. The other fields
    apply to the servers that hold the data.
    """

    driver: ClassVar[Driver] = "redis"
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

    def store_identity(self, _table: str = "") -> str:
        return f"redis {self.server_identity} {self.database}"

    def describe(self) -> str:
        """A URL that is safe to print. It is rebuilt from its parts, so it cannot show a secret."""
        # redis-cli reads a single word before the @ as the password, so it is hidden too.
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
class Pooled:
    """What is behind a pooler: the server's own port, and the database that the pool `alias` leads to."""

    alias: str
    database: str
    port: int


@dataclass(frozen=True, slots=True, kw_only=True)
class SqlAddress(_Address):
    """One SQL database, as it is connected to. For SQLite, `database` is the file's absolute path."""

    driver: ClassVar[Driver] = "database"
    dialect: Dialect
    database: str
    search_path: tuple[str, ...] = ()  # PostgreSQL's schemas. If empty, the user's default applies.
    refuses_tls: bool = False  # Otherwise TLS is used where the server offers it, even with no `tls`.
    is_tenant: bool = field(default=False, compare=False)  # The app may drop this database at any time.
    pooled: Pooled | None = None

    @property
    def direct(self) -> "SqlAddress":
        """The address without its pooler. It is the one that grants and the store's identity name."""
        if not self.pooled:
            return self
        database = self.pooled.database if self.database == self.pooled.alias else self.database
        return replace(self, port=self.pooled.port, database=database, pooled=None)

    @property
    def server(self) -> str:
        if self.dialect == "sqlite":
            return Path(self.database).name
        return super(SqlAddress, self).server

    def store_identity(self, table: str = "") -> str:
        schemas = "" if self.search_path in {(), ("public",)} else f"{','.join(self.search_path)}."
        direct = self.direct
        return f"{self.dialect} {direct.server_identity} {direct.database} {schemas}{table}"

    def quoted(self, name: str) -> str:
        mark = "`" if self.dialect == "mysql" else '"'
        return f"{mark}{name.replace(mark, mark * 2)}{mark}"

    def describe(self) -> str:
        """A URL that is safe to print. It is rebuilt from its parts, so it cannot show a secret."""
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

    driver: ClassVar[Driver] = "beanstalkd"

    def store_identity(self, _table: str = "") -> str:
        return f"beanstalkd {self.server_identity}"


@dataclass(frozen=True, slots=True, kw_only=True)
class SqsAddress:
    """A queue's URL is `prefix`, a slash, its name and `suffix`.

    With no key, AWS's default credential chain applies, with `provider` at its head.
    """

    driver: ClassVar[Driver] = "sqs"
    prefix: str
    suffix: str = ""
    region: str | None = None
    endpoint: str | None = None
    key: str | None = field(default=None, repr=False)
    secret: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    provider: CredentialProvider | None = None

    @property
    def server(self) -> str:
        return urlsplit(self.endpoint or self.prefix).netloc.rpartition("@")[2]

    @property
    def server_identity(self) -> str:
        return self.server

    @property
    def is_local(self) -> bool:
        return False

    def store_identity(self, _table: str = "") -> str:
        return f"sqs {self.prefix} {self.suffix}"


QueueAddress = RedisAddress | SqlAddress | SqsAddress | BeanstalkdAddress
