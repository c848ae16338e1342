"""Reads the listen address and the URLs of Redis and SQL servers. Relative paths start at `folder`."""

import re
from dataclasses import replace
from pathlib import Path

from laravel_queue_exporter.model.addresses import Dialect, RedisAddress, Sentinel, SqlAddress
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.settings import Listen
from laravel_queue_exporter.settings.tls import (
    REDIS_TLS_OPTIONS,
    SQL_TLS_OPTIONS,
    redis_tls,
    refuses_tls,
    sentinel_tls,
    sql_tls,
)
from laravel_queue_exporter.settings.urls import Url, parse_port, split_host_and_port, split_url
from laravel_queue_exporter.settings.values import parse_path

_REDIS_SCHEMES = (
    "redis",
    "rediss",
    "tcp",
    "tls",
    "unix",
    "redis+sentinel",
    "rediss+sentinel",
    "redis+cluster",
    "rediss+cluster",
)
_DIALECTS: dict[str, Dialect] = {
    "mysql": "mysql",
    "mariadb": "mysql",
    "pgsql": "pgsql",
    "postgres": "pgsql",
    "postgresql": "pgsql",
    "sqlite": "sqlite",
}
_DEFAULT_PORTS = {"redis": 6379, "sentinel": 26379, "mysql": 3306, "pgsql": 5432}

_CREDENTIALS = ("username", "user", "password")
_REDIS_OPTIONS = ("db", "database", *_CREDENTIALS, *REDIS_TLS_OPTIONS)
_SENTINEL_OPTIONS = ("sentinel_username", "sentinel_password", "sentinel_ssl")
_SQL_OPTIONS = ("unix_socket", "host", "port", "search_path", "schema", *_CREDENTIALS, *SQL_TLS_OPTIONS)

# These tune the app's own client, and change nothing about which data is read.
_IGNORED_BY_REDIS = (
    "name", "timeout", "read_timeout", "read_write_timeout", "persistent", "persistent_id", "protocol",
    "retry_interval", "max_retries", "backoff_algorithm", "backoff_base", "backoff_cap",
)  # fmt: skip
_IGNORED_BY_SQL = (
    "charset", "collation", "strict", "engine", "timezone", "prefix_indexes", "sticky", "reconnect",
    "serverVersion", "application_name", "connect_timeout", "client_encoding", "pgbouncer",
)  # fmt: skip
_IGNORED_BY_SQLITE = (
    "foreign_key_constraints", "busy_timeout", "journal_mode", "synchronous", "transaction_mode", "charset",
)  # fmt: skip


def parse_listen(text: str) -> Listen:
    """Read `host:port`, `[IPv6]:port`, `:port` (every interface) or a port alone (loopback)."""
    text = text.strip()
    if text.isdigit():
        return Listen(port=parse_port(text, lowest=0))
    if ":" not in text or "/" in text:
        raise SettingsError("must be host:port, such as 127.0.0.1:19727")
    host, port = split_host_and_port(text)
    return Listen(host or "0.0.0.0", parse_port(port or "", lowest=0))  # noqa: S104 - as `:port` asks


def parse_redis_url(text: str, folder: Path | None = None) -> RedisAddress:
    url = split_url(
        text, _REDIS_SCHEMES, "redis://, rediss://, tls://, unix://, redis+sentinel:// or redis+cluster://"
    )
    topology = url.scheme.partition("+")[2]
    url.allow_options(
        _REDIS_OPTIONS + _IGNORED_BY_REDIS + (_SENTINEL_OPTIONS if topology == "sentinel" else ())
    )
    address = RedisAddress(username=url.username, password=url.password, tls=redis_tls(url, folder))
    if url.scheme == "unix":
        if url.host or url.port or not url.path.strip("/"):
            raise SettingsError("must give the socket's absolute path, as in unix:///run/redis.sock?db=0")
        return replace(address, socket=str(parse_path(url.path)), database=_redis_database(url, ""))
    if not all(host for host, _ in url.hosts):
        raise SettingsError("has an empty host in its list" if url.hosts[1:] else "has no host")
    if topology == "sentinel":
        return _behind_sentinels(address, url, folder)
    nodes = tuple(
        replace(address, host=host, port=port or _DEFAULT_PORTS["redis"]) for host, port in url.hosts
    )
    database = _redis_database(url, url.path)
    if topology == "cluster" and database:
        raise SettingsError("has a database number, but a cluster has only database 0")
    return replace(nodes[0], database=database, cluster_seeds=nodes if topology == "cluster" else ())


def _behind_sentinels(master: RedisAddress, url: Url, folder: Path | None) -> RedisAddress:
    service, _, path = url.path.strip("/").partition("/")
    if not service or not service.isprintable():
        raise SettingsError("must name the master, as in redis+sentinel://host1:26379,host2:26379/mymaster/0")
    login = RedisAddress(
        username=url.credential("sentinel_username"),
        password=url.credential("sentinel_password"),
        tls=sentinel_tls(url, folder),
    )
    nodes = tuple(
        replace(login, host=host, port=port or _DEFAULT_PORTS["sentinel"]) for host, port in url.hosts
    )
    return replace(
        master,
        host=nodes[0].host,
        port=nodes[0].port,
        database=_redis_database(url, path),
        sentinel=Sentinel(nodes=nodes, service=service),
    )


def _redis_database(url: Url, path: str) -> int:
    numbers = {url.option("db", "database") or "", path.strip("/")} - {""}
    if not all(re.fullmatch(r"[0-9]{1,9}", number) for number in numbers):
        raise SettingsError("has a database that is not a number, as in redis://127.0.0.1:6379/0")
    if len(numbers) > 1:
        raise SettingsError("has one database in its path and another in its options")
    return int(numbers.pop()) if numbers else 0


def parse_database_url(text: str, folder: Path | None = None, *, needs_database: bool = True) -> SqlAddress:
    url = split_url(
        text, _DIALECTS, "mysql://, mariadb://, pgsql://, postgres://, postgresql:// or sqlite://"
    )
    dialect = _DIALECTS[url.scheme]
    if url.option("prefix"):
        raise SettingsError("has the option prefix; give the prefixed name as table in a config file instead")
    url = url.without_option("prefix")
    if dialect == "sqlite":
        return _sqlite_address(url, folder)
    url.allow_options(_SQL_OPTIONS + _IGNORED_BY_SQL)
    schemas = [name.strip(" '\"") for name in (url.option("search_path", "schema") or "").split(",")]
    if any(schemas) and dialect != "pgsql":
        raise SettingsError("has a search path, which only PostgreSQL has")
    host, socket = url.option("host") or url.host, url.option("unix_socket")
    if host.startswith("/"):
        host, socket = "", host
    if not host and not socket:
        raise SettingsError("has no host")
    database = url.path.strip("/")
    if needs_database and not database:
        raise SettingsError(no_database_name(url.scheme))
    port = url.option("port")
    address_port = parse_port(port) if port else url.port or _DEFAULT_PORTS[dialect]
    # libpq takes the socket's folder and the port, which together make the file's name.
    if dialect == "pgsql" and (file := re.fullmatch(r"(.+)/\.s\.PGSQL\.([0-9]+)", socket or "")):
        socket, address_port = file[1], parse_port(file[2])
    return SqlAddress(
        dialect=dialect,
        host="" if socket else host,
        port=address_port,
        socket=str(parse_path(socket, folder)) if socket else None,
        username=url.username,
        password=url.password,
        tls=sql_tls(url, folder),
        refuses_tls=refuses_tls(url),
        database=database,
        search_path=tuple(filter(None, schemas)),
    )


def no_database_name(scheme: str) -> str:
    return f"has no database name, as in {scheme}://monitor@127.0.0.1/shop"


def _sqlite_address(url: Url, folder: Path | None) -> SqlAddress:
    url.allow_options(_IGNORED_BY_SQLITE)
    path = url.path.removeprefix("/")
    if ":memory:" in path:
        raise SettingsError("names an in-memory database, which no other process can read")
    if url.host or url.port or url.username or url.password or not path.strip("/"):
        raise SettingsError("must be sqlite:///relative/path or sqlite:////absolute/path")
    return SqlAddress(dialect="sqlite", database=str(parse_path(path, folder)))
