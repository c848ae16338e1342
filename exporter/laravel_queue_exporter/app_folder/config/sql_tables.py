"""The entries of `database.connections`, as Laravel's connection factory reads them."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from laravel_queue_exporter.app_folder.config.section import Section, as_name, joined, require, try_read
from laravel_queue_exporter.app_folder.config.servers import (
    host_and_port,
    optional_path,
    optional_text,
    with_url,
)
from laravel_queue_exporter.app_folder.config.tenancy import Tenancy
from laravel_queue_exporter.app_folder.php.constants import MYSQL_OPTIONS
from laravel_queue_exporter.app_folder.php.values import UndecidableError
from laravel_queue_exporter.model.addresses import Dialect, Pooled, SqlAddress, Tls
from laravel_queue_exporter.model.app_config import SqlTable
from laravel_queue_exporter.model.facts import Fact, Known, Unknown, value_of

_DIALECTS: dict[str, Dialect] = {"mysql": "mysql", "mariadb": "mysql", "pgsql": "pgsql", "sqlite": "sqlite"}
_PORTS = {"mysql": 3306, "pgsql": 5432}


@dataclass(frozen=True, slots=True)
class SqlTables:
    """Finds tables by the name of their connection."""

    database: Section
    folder: Path
    tenancy: Tenancy | None
    # PostgreSQL's `connect_via_database` is read from Laravel 9.24, and `connect_via_port` from 10.4.
    reads_via_database: bool
    reads_via_port: bool

    def table(self, connection: Section, table: Fact[str]) -> SqlTable:
        """Uses the default connection if `connection` is empty."""
        name = as_name(connection.non_empty_text(self.database["default"].text()))
        if isinstance(name, Known):
            name = Known(re.sub(r"::(read|write|direct)$", "", name.value), name.places)
        listed = self.database["connections"][name]
        if not listed.is_set:
            why = (
                f"database.connections has none named {require(name)}"
                if require(name)
                else "the database config names no default connection"
            )
            listed = Section(Unknown(why, name.places))
        whole = with_url(listed)
        config = (
            whole.overridden_by(_first(whole["write"])) if whole["read"].is_set and whole.array else whole
        )
        search_path = (config["search_path"] | config["schema"]).texts()
        if isinstance(search_path, Known):
            search_path = Known(tuple(name.strip("'\"") for name in search_path.value), search_path.places)
        return SqlTable(
            connection=name,
            address=try_read(lambda: self._address(config), (config["host"] | config["database"]).value),
            table=joined(config["prefix"].text(), table),
            search_path=search_path,
            tenancy_package=self._tenancy_package(connection, name),
        )

    def _tenancy_package(self, written: Section, name: Fact[str]) -> str | None:
        named = value_of(name) if value_of(written.flag()) else None
        default = value_of(self.database["default"].text())
        return self.tenancy.package if self.tenancy and self.tenancy.moves(named, default) else None

    def _address(self, config: Section) -> SqlAddress:
        dialect = _DIALECTS.get(require(config["driver"].text()))
        if not dialect:
            why = "only MySQL, MariaDB, PostgreSQL and SQLite can be read"
            raise UndecidableError(Unknown(why, config["driver"].places))
        database = require(as_name(config["database"].text()))
        if dialect == "sqlite":
            if not database or ":memory:" in database or "mode=memory" in database:
                raise UndecidableError("the SQLite database is not a file")
            path = database[len("file:") :].partition("?")[0] if database.startswith("file:") else database
            return SqlAddress(dialect=dialect, database=str(self.folder / path))
        hosts = _first(config["host"])
        host_text = require(hosts.text()) or "localhost"
        socket = optional_path(config["unix_socket"], self.folder) if dialect == "mysql" else None
        if dialect == "pgsql" and host_text.startswith("/"):
            socket = host_text
        host, port = host_and_port(
            hosts, config["port"], _PORTS[dialect], "localhost" if socket else host_text
        )
        address = SqlAddress(
            dialect=dialect,
            host="" if socket else host,
            port=port,
            socket=socket,
            username=optional_text(config["username"]),
            password=optional_text(config["password"]),
            tls=self._mysql_tls(config["options"]) if dialect == "mysql" else self._pgsql_tls(config),
            database=database,
        )
        return self._through_pooler(address, config) if dialect == "pgsql" else address

    def _through_pooler(self, direct: SqlAddress, config: Section) -> SqlAddress:
        database, port = direct.database, direct.port
        if self.reads_via_database:
            database = require(as_name(config["connect_via_database"].text())) or database
        if self.reads_via_port and (via := config["connect_via_port"]).is_set:
            _, port = host_and_port(config["host"], via, _PORTS["pgsql"], direct.host or "localhost")
        if (database, port) == (direct.database, direct.port):
            return direct
        pooled = Pooled(alias=database, database=direct.database, port=direct.port)
        return replace(direct, database=database, port=port, pooled=pooled)

    def _mysql_tls(self, options: Section) -> Tls | None:
        # Options often have constants as keys that are unknown here. Those do not affect TLS.
        written = options.array.entries if options.array else {}
        option = {name: Section(written.get(number)) for name, number in MYSQL_OPTIONS.items()}
        authority, certificate, key, folder = (
            optional_path(option[f"SSL_{name}"], self.folder) for name in ("CA", "CERT", "KEY", "CAPATH")
        )
        if not (authority or certificate or folder):
            return None
        verify = require(option["SSL_VERIFY_SERVER_CERT"].flag(default=True))
        return Tls(
            verify=verify, check_hostname=verify, ca_file=authority, cert_file=certificate, key_file=key
        )

    def _pgsql_tls(self, config: Section) -> Tls | None:
        mode = require(config["sslmode"].text())
        # libpq tries TLS in these modes too, and a client certificate is of no use without it.
        if mode in {"", "allow", "prefer"} and value_of(config["sslcert"].flag()):
            mode = "require"
        if mode not in {"require", "verify-ca", "verify-full"}:
            return None
        authority = optional_text(config["sslrootcert"])
        return Tls(
            # As in libpq, `require` checks the certificate once it is given an authority.
            verify=mode != "require" or bool(authority),
            check_hostname=mode == "verify-full",
            ca_file=None if authority == "system" else optional_path(config["sslrootcert"], self.folder),
            cert_file=optional_path(config["sslcert"], self.folder),
            key_file=optional_path(config["sslkey"], self.folder),
        )


def _first(setting: Section) -> Section:
    """The first item of a list. Laravel picks a host at random, so all of them must hold the same data."""
    return setting[0] | setting if setting.array else setting
