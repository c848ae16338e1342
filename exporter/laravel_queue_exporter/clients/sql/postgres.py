"""PostgreSQL, directly or behind a pooler."""

import os
import re
import socket
import ssl
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg

from laravel_queue_exporter.clients.pool_limits import SERVER, Capacity, Scope
from laravel_queue_exporter.clients.sql.connection import (
    CONNECT_SECONDS,
    LOCK_SECONDS,
    Fault,
    ServerState,
    SqlConnection,
)
from laravel_queue_exporter.model.addresses import SqlAddress

# These last for one transaction, because behind a pooler a session's settings would reach the app.
_BEGIN = (
    "BEGIN READ ONLY; SELECT extract(epoch FROM clock_timestamp())::float8, pg_is_in_recovery(),"
    " set_config('statement_timeout', %(deadline)s, true),"
    " set_config('idle_in_transaction_session_timeout', %(lock)s, true),"
    " set_config('lock_timeout', %(lock)s, true),"
    " set_config('max_parallel_workers_per_gather', '0', true),"
    " set_config('search_path', coalesce(%(schemas)s, current_setting('search_path')), true)"
)
# SQL_ASCII holds any bytes, and `substr` cuts characters in two. Sending those as UTF-8 would be an error.
_AS_BYTES = ", set_config('client_encoding', 'SQL_ASCII', true)"
# `reserved_connections` came with PostgreSQL 16. A role or a database with no limit has -1.
_CAPACITY = (
    "SELECT current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int"
    " - coalesce(current_setting('reserved_connections', true)::int, 0),"
    " (SELECT rolconnlimit FROM pg_catalog.pg_roles WHERE rolname = session_user),"
    " (SELECT datconnlimit FROM pg_catalog.pg_database WHERE datname = current_database()),"
    " (SELECT sum(numbackends)::int FROM pg_catalog.pg_stat_database)"
)
# libpq gives no SQLSTATE for a failure to connect, so its text is all there is.
_NO_SERVER = re.compile("Is the server running|failed to resolve host|could not translate host name")
_SERVER_FULL = re.compile("too many clients|remaining connection slots|no more connections allowed")
_EXIT_SECONDS = 0.25


class PostgresConnection(SqlConnection):
    """Serves every search path of one user and database."""

    errors = (psycopg.Error, OSError)
    syntax = PGDialect_psycopg(paramstyle="pyformat")  # type: ignore[no-untyped-call]
    find_function = "strpos"
    bytes_function = "octet_length"
    # DROP DATABASE fails unless every other connection to that database ends within 5 s.
    tenant_lifetime = 2.5

    def __init__(self) -> None:
        self._driver: Any = None
        self._socket: socket.socket | None = None  # A duplicate, which stays valid when libpq closes its own.
        self._gives_bytes = False

    @staticmethod
    def login_of(address: SqlAddress) -> Hashable:
        return replace(address, search_path=())

    @staticmethod
    def scopes_of(address: SqlAddress) -> tuple[Scope, ...]:
        return SERVER, Scope("user", address.username or ""), Scope("database", address.database)

    @staticmethod
    def fault_of(error: Exception) -> Fault:
        if isinstance(error, psycopg.errors.ConnectionTimeout):
            return Fault.NO_ANSWER
        if isinstance(error, psycopg.errors.UndefinedTable):
            return Fault.MISSING_TABLE
        # A name can have several addresses, and one of them may have answered.
        no_server = _NO_SERVER.search(str(error)) and "FATAL" not in str(error)
        return Fault.NO_SERVER if no_server else Fault.OTHER

    @staticmethod
    def shortage_of(error: Exception, address: SqlAddress) -> Scope | None:
        _, user, database = PostgresConnection.scopes_of(address)
        if limited := re.search("too many connections for (role|database)", str(error)):
            return user if limited[1] == "role" else database
        is_full = isinstance(error, psycopg.errors.TooManyConnections) or _SERVER_FULL.search(str(error))
        return SERVER if is_full else None

    @property
    def is_reusable(self) -> bool:
        return self._status == TransactionStatus.IDLE

    def prepare(self, address: SqlAddress, _deadline: int) -> None:
        if self._driver:
            return
        self._driver = psycopg.connect(
            host=address.socket or address.host,
            port=address.port,
            user=address.username,
            password=address.password,
            dbname=address.database,
            application_name="laravel-queue-exporter",
            client_encoding="UTF8",
            connect_timeout=CONNECT_SECONDS,
            autocommit=True,  # `begin` starts the transaction itself, to save a round trip.
            prepare_threshold=None,  # Poolers do not carry prepared statements.
            **_tls_options(address),
        )
        self._socket = socket.socket(fileno=os.dup(self._driver.fileno()))
        self._gives_bytes = self._driver.info.parameter_status("server_encoding") == "SQL_ASCII"
        self.database = address.database

    def capacity(self, address: SqlAddress) -> Capacity:
        try:
            *limits, in_use = self._driver.execute(_CAPACITY).fetchone()
        except psycopg.Error:
            if not self.is_reusable:
                raise
            return Capacity({})
        stated = zip(self.scopes_of(address), limits, strict=True)
        return Capacity({scope: limit for scope, limit in stated if limit is not None and limit >= 0}, in_use)

    def begin(self, address: SqlAddress, deadline: int) -> ServerState:
        schemas = ", ".join(map(address.quoted, address.search_path))
        # Two statements can share a round trip only if the client fills in their values.
        cursor: Any = psycopg.ClientCursor(self._driver)
        cursor.execute(
            _BEGIN + _AS_BYTES if self._gives_bytes else _BEGIN,
            {"deadline": f"{deadline}s", "lock": f"{LOCK_SECONDS}s", "schemas": schemas or None},
        )
        cursor.nextset()
        seconds, in_recovery, *_ = cursor.fetchone()
        return ServerState(seconds, in_recovery)

    def fetch(self, sql: str, parameters: Mapping[str, object]) -> Sequence[tuple[Any, ...]]:
        rows: list[tuple[Any, ...]] = self._driver.execute(sql.encode(), parameters).fetchall()
        return [tuple(map(_decoded, row)) for row in rows] if self._gives_bytes else rows

    def end(self) -> None:
        if self._status in {TransactionStatus.INTRANS, TransactionStatus.INERROR}:
            with suppress(psycopg.Error):
                self._driver.rollback()

    def abort(self) -> None:
        if duplicate := self._socket:
            with suppress(OSError):
                duplicate.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        was_idle = self.is_reusable
        if self._driver:
            self._driver.close()
        if self._socket:
            with self._socket, suppress(OSError):
                # The server closes its end once the slot is free. Until then, another would be one too many.
                self._socket.settimeout(_EXIT_SECONDS)
                while was_idle and self._socket.recv(1024):
                    pass
            self._socket = None

    @property
    def _status(self) -> int | None:
        return self._driver.pgconn.transaction_status if self._driver else None


def _decoded(value: object) -> object:
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _tls_options(address: SqlAddress) -> dict[str, Any]:
    if not (tls := address.tls):
        return {"sslmode": "disable"} if address.refuses_tls else {}
    checked = "verify-full" if tls.check_hostname else "verify-ca"
    return {
        "sslmode": checked if tls.verify else "require",
        "sslrootcert": tls.ca_file or (ssl.get_default_verify_paths().cafile if tls.verify else None),
        "sslcert": tls.cert_file,
        "sslkey": tls.key_file,
    }
