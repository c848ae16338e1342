"""How each SQL dialect is reached read-only, under a deadline, and asked for its time and role."""

import sqlite3
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine, NullPool, create_engine, text

from laravel_queue_exporter.model.addresses import Dialect, SqlAddress, Tls
from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.quantities import duration

_CONNECT_SECONDS = 4
# A read that waits for a migration's lock must not sit in the queue for that lock for long.
_LOCK_SECONDS = 3


class ServerState(NamedTuple):
    """The database's time and role at the start of a group of reads."""

    time: float
    is_replica: bool


@dataclass(frozen=True, slots=True)
class SqlDialect:
    """What differs between the databases."""

    engine: Callable[[SqlAddress, int], Engine]
    # This starts a group of reads, in one statement.
    begin: Callable[[Connection, SqlAddress, int], ServerState]
    is_missing_table: Callable[[BaseException], bool]
    find_function: str
    bytes_function: str


def _mysql_engine(address: SqlAddress, deadline: int) -> Engine:
    import pymysql

    def connect() -> Any:  # noqa: ANN401 - any DB-API connection
        connection = pymysql.connect(
            host=address.host or None,
            port=address.port,
            unix_socket=address.socket,
            user=address.username,
            password=(address.password or "").encode(),
            database=address.database,
            ssl=_tls_context(address.tls) if address.tls else None,
            ssl_disabled=address.refuses_tls,
            connect_timeout=_CONNECT_SECONDS,
            read_timeout=deadline + 1,
            write_timeout=deadline + 1,
            autocommit=True,
        )
        # A client that gives up leaves its query running, so the server gets a limit too.
        # Each of MariaDB and MySQL reads only its own comment; a proxy's greeting may name the other.
        limit = (
            f"/*M! , max_statement_time = {deadline} */ /*!50708 , max_execution_time = {deadline * 1000} */"
        )
        with connection.cursor() as cursor:
            cursor.execute(f"SET SESSION lock_wait_timeout = {_LOCK_SECONDS} {limit}")
            cursor.execute("SET SESSION TRANSACTION READ ONLY")
        return connection

    return create_engine(
        "mysql+pymysql://",
        creator=connect,
        pool_size=1,
        isolation_level="AUTOCOMMIT",
        skip_autocommit_rollback=True,
    )


def _mysql_begin(connection: Connection, _address: SqlAddress, _deadline: int) -> ServerState:
    # Reading the replication status needs a privilege. Aurora's readers set only `innodb_read_only`.
    begin = text(
        "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)), @@read_only, @@innodb_read_only"
    )
    microseconds, *switches = connection.execute(begin).one()
    # MariaDB 12 answers with a word, such as OFF, in place of a number.
    return ServerState(int(microseconds) / 1e6, any(str(each) not in {"0", "OFF"} for each in switches))


def _postgres_engine(address: SqlAddress, deadline: int) -> Engine:
    import psycopg

    class BoundedConnection(psycopg.Connection[Any]):
        """psycopg has no read timeout, and a frozen server enforces no statement_timeout."""

        def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:  # noqa: ANN401
            started = time.monotonic()
            try:
                return super().wait(gen, interval, timeout or deadline + 1)
            except Exception:
                if time.monotonic() - started < deadline + 1:
                    raise
                self.close()
                raise psycopg.OperationalError(f"no answer within {duration(deadline)}") from None

    def connect() -> Any:  # noqa: ANN401 - any DB-API connection
        options: dict[str, Any] = {"sslmode": "disable"} if address.refuses_tls else {}
        if tls := address.tls:
            checked = "verify-full" if tls.check_hostname else "verify-ca"
            options = {
                "sslmode": checked if tls.verify else "require",
                "sslrootcert": tls.ca_file or (ssl.get_default_verify_paths().cafile if tls.verify else None),
                "sslcert": tls.cert_file,
                "sslkey": tls.key_file,
            }
        connection = BoundedConnection.connect(
            host=address.socket or address.host,
            port=address.port,
            user=address.username,
            password=address.password,
            dbname=address.database,
            application_name="laravel-queue-exporter",
            connect_timeout=_CONNECT_SECONDS,
            prepare_threshold=None,  # Poolers do not carry prepared statements.
            **options,
        )
        connection.read_only = True
        return connection

    return create_engine("postgresql+psycopg://", creator=connect, pool_size=1, use_native_hstore=False)


def _postgres_begin(connection: Connection, address: SqlAddress, deadline: int) -> ServerState:
    # These last for one transaction, because behind a pooler a session's settings would reach the app.
    begin = text(
        "SELECT extract(epoch FROM clock_timestamp()), pg_is_in_recovery(),"
        " set_config('statement_timeout', :deadline, true),"
        " set_config('idle_in_transaction_session_timeout', :lock, true),"
        " set_config('lock_timeout', :lock, true),"
        " set_config('max_parallel_workers_per_gather', '0', true),"
        " set_config('search_path', coalesce(:schemas, current_setting('search_path')), true)"
    )
    schemas = ", ".join(map(address.quoted, address.search_path))
    values = {"deadline": f"{deadline}s", "lock": f"{_LOCK_SECONDS}s", "schemas": schemas or None}
    seconds, in_recovery, *_ = connection.execute(begin, values).one()
    return ServerState(float(seconds), in_recovery)


def _sqlite_engine(address: SqlAddress, deadline: int) -> Engine:
    path = Path(address.database)

    def connect() -> sqlite3.Connection:
        if not path.is_file():
            raise SourceError("there is no such file")
        connection = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=_LOCK_SECONDS)
        connection.text_factory = lambda value: value.decode(errors="replace")
        give_up_at = time.monotonic() + deadline
        connection.set_progress_handler(lambda: time.monotonic() > give_up_at, 100_000)
        return connection

    # The file is opened for each read, so that a replaced file is noticed.
    return create_engine("sqlite://", creator=connect, poolclass=NullPool)


def _tls_context(tls: Tls) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=tls.ca_file)
    context.check_hostname = tls.verify and tls.check_hostname
    context.verify_mode = ssl.CERT_REQUIRED if tls.verify else ssl.CERT_NONE
    if tls.cert_file:
        context.load_cert_chain(tls.cert_file, tls.key_file)
    return context


DIALECTS: dict[Dialect, SqlDialect] = {
    "mysql": SqlDialect(
        engine=_mysql_engine,
        begin=_mysql_begin,
        # A user with no grant on a table gets the same answer whether or not it exists.
        is_missing_table=lambda error: error.args[:1] in {(1146,), (1142,)},
        find_function="instr",
        bytes_function="length",
    ),
    "pgsql": SqlDialect(
        engine=_postgres_engine,
        begin=_postgres_begin,
        is_missing_table=lambda error: getattr(error, "sqlstate", None) == "42P01",
        find_function="strpos",
        bytes_function="octet_length",
    ),
    "sqlite": SqlDialect(
        engine=_sqlite_engine,
        begin=lambda *_: ServerState(time.time(), is_replica=False),
        is_missing_table=lambda error: "no such table" in str(error),
        find_function="instr",
        bytes_function="length",
    ),
}
