"""MySQL, MariaDB, and the proxies that speak their protocol."""

import socket
import ssl
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pymysql
from pymysql.constants import ER
from sqlalchemy.dialects.mysql.pymysql import MySQLDialect_pymysql

from laravel_queue_exporter.clients.outage import means_no_server
from laravel_queue_exporter.clients.pool_limits import SERVER, Capacity, Scope
from laravel_queue_exporter.clients.sql.connection import (
    CONNECT_SECONDS,
    LOCK_SECONDS,
    Fault,
    ServerState,
    SqlConnection,
)
from laravel_queue_exporter.clients.tls_contexts import tls_context
from laravel_queue_exporter.model.addresses import SqlAddress, Tls

# The longest deadline of any read. A read with a shorter one says so in each statement.
_SESSION_SECONDS = 30
# A client that gives up leaves its query running, so the server gets a limit too.
# Each of MariaDB and MySQL reads only its own comment; a proxy's greeting may name the other.
_SESSION_SETTINGS = (
    (
        f"SET SESSION lock_wait_timeout = {LOCK_SECONDS} /*M! , max_statement_time = {_SESSION_SECONDS} */"
        f" /*!50708 , max_execution_time = {_SESSION_SECONDS * 1000} */"
    ),
    "SET SESSION TRANSACTION READ ONLY",
)
_CLOCK = "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))"
# Reading the replication status needs a privilege. Aurora's readers set only `innodb_read_only`.
# A proxy such as Vitess may refuse a variable, and then the next statement is tried.
_BEGINS = (f"{_CLOCK}, @@read_only, @@innodb_read_only", f"{_CLOCK}, @@read_only", _CLOCK)


class _Driver(pymysql.Connection):
    _sock: socket.socket | None

    def _create_ssl_ctx(self, sslp: object) -> ssl.SSLContext:
        """With no TLS options, PyMySQL would build a context for each attempt to connect."""
        return sslp if isinstance(sslp, ssl.SSLContext) else tls_context(Tls(verify=False))

    def shut_down(self) -> None:
        if plain_or_tls := self._sock:
            with suppress(OSError):
                # A TLS socket's own method would take its state from under the thread that is reading.
                socket.socket.shutdown(plain_or_tls, socket.SHUT_RDWR)


class MySqlConnection(SqlConnection):
    """Serves every database of one user."""

    errors = (pymysql.Error, OSError)
    syntax = MySQLDialect_pymysql(paramstyle="pyformat")

    def __init__(self) -> None:
        self._driver: Any = None
        self._begin: str | None = None
        self._is_mariadb = False
        self._deadline = _SESSION_SECONDS

    @staticmethod
    def login_of(address: SqlAddress) -> Hashable:
        # A connection cannot go back to having no database.
        return replace(address, database=""), bool(address.database)

    @staticmethod
    def scopes_of(address: SqlAddress) -> tuple[Scope, ...]:
        return SERVER, _user(address)

    @staticmethod
    def fault_of(error: Exception) -> Fault:
        cause = getattr(error, "original_exception", None)
        if isinstance(cause, TimeoutError):
            return Fault.NO_ANSWER
        if means_no_server(cause):
            return Fault.NO_SERVER
        # A user with no grant on a table gets the same answer whether or not it exists.
        is_missing = _code(error) in {ER.NO_SUCH_TABLE, ER.TABLEACCESS_DENIED_ERROR}
        return Fault.MISSING_TABLE if is_missing else Fault.OTHER

    @staticmethod
    def shortage_of(error: Exception, address: SqlAddress) -> Scope | None:
        if _code(error) in {ER.TOO_MANY_USER_CONNECTIONS, ER.USER_LIMIT_REACHED}:
            return _user(address)
        return SERVER if _code(error) == ER.CON_COUNT_ERROR else None

    @property
    def is_reusable(self) -> bool:
        return self._begin is not None and bool(self._driver.open)

    def prepare(self, address: SqlAddress, deadline: int) -> None:
        if self._driver is None:
            self._connect(address, deadline)
        elif address.database != self.database:
            self._driver.select_db(address.database)
        self.database = address.database

    def capacity(self, address: SqlAddress) -> Capacity:
        limits: dict[Scope, int] = {}
        # The session's `max_user_connections` is the account's own limit where it has one. 0 is no limit.
        for row in self._ask_if_allowed("SELECT @@max_connections, @@max_user_connections"):
            stated = zip(self.scopes_of(address), map(_number, row), strict=True)
            limits = {scope: limit for scope, limit in stated if limit}
        usage = self._ask_if_allowed("SHOW GLOBAL STATUS LIKE 'Threads_connected'")
        return Capacity(limits, _number(usage[0][1]) if usage else None)

    def begin(self, _address: SqlAddress, deadline: int) -> ServerState:
        self._deadline = deadline
        microseconds, *switches = self._ask(self._begin)[0] if self._begin else self._first_begin()
        # MariaDB 12 answers with a word, such as OFF, in place of a number.
        return ServerState(int(microseconds) / 1e6, any(str(each) not in {"0", "OFF"} for each in switches))

    def fetch(self, sql: str, parameters: Mapping[str, object]) -> Sequence[tuple[Any, ...]]:
        if self._deadline != _SESSION_SECONDS and sql.startswith("SELECT "):
            if self._is_mariadb:
                sql = f"SET STATEMENT max_statement_time = {self._deadline} FOR {sql}"
            else:
                sql = sql.replace("SELECT", f"SELECT /*+ MAX_EXECUTION_TIME({self._deadline * 1000}) */", 1)
        return self._ask(sql, parameters)

    def abort(self) -> None:
        if self._driver:
            self._driver.shut_down()

    def close(self) -> None:
        if self._driver and self._driver.open:
            self._driver.close()

    def _connect(self, address: SqlAddress, deadline: int) -> None:
        # The watchdog ends a read sooner, but it cannot reach a socket during its TLS handshake.
        last_resort = max(deadline, _SESSION_SECONDS) + 3
        self._driver = _Driver(
            host=address.host or None,
            port=address.port,
            unix_socket=address.socket,
            user=address.username,
            password=(address.password or "").encode(),
            database=address.database,
            ssl=tls_context(address.tls) if address.tls else None,
            ssl_disabled=address.refuses_tls,
            connect_timeout=CONNECT_SECONDS,
            read_timeout=last_resort,
            write_timeout=last_resort,
            autocommit=True,
            defer_connect=True,
        )
        self._driver.connect()
        for setting in _SESSION_SETTINGS:
            self._ask_if_allowed(setting)

    def _first_begin(self) -> Sequence[Any]:
        """Finds the fullest statement that the server accepts, and which server it is."""
        for begin in _BEGINS:
            ask = self._ask if begin is _BEGINS[-1] else self._ask_if_allowed
            if rows := ask(f"{begin}, VERSION()"):
                break
        *state, version = rows[0]
        self._begin, self._is_mariadb = begin, "MariaDB" in str(version)
        return state

    def _ask(self, sql: str, parameters: Mapping[str, object] | None = None) -> Sequence[tuple[Any, ...]]:
        cursor = self._driver.cursor()
        try:
            cursor.execute(sql, parameters)
        except BaseException as error:
            if not _code(error):
                self.close()  # It is not the server's error, so the rest of the reply may be unread.
            raise
        rows: Sequence[tuple[Any, ...]] = cursor.fetchall()
        return rows

    def _ask_if_allowed(self, sql: str) -> Sequence[tuple[Any, ...]]:
        """A statement that the server refuses gives no rows."""
        try:
            return self._ask(sql)
        except pymysql.Error as error:
            if not self._driver.open or _code(error) == ER.USER_LIMIT_REACHED:
                raise
            return ()


def _user(address: SqlAddress) -> Scope:
    return Scope("user", address.username or "")


def _code(error: BaseException) -> int:
    code = error.args[0] if isinstance(error, pymysql.Error) and error.args else 0
    return code if isinstance(code, int) else 0


def _number(value: object) -> int | None:
    return int(str(value)) if str(value).isdecimal() else None
