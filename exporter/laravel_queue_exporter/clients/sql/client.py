"""Reads one table of a SQL database, on a connection from its server's pool."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TypeVar

from sqlalchemy import ClauseElement

from laravel_queue_exporter.clients.error_text import failure_text
from laravel_queue_exporter.clients.outage import Outage, no_answer_text
from laravel_queue_exporter.clients.pool import pool_of
from laravel_queue_exporter.clients.pool_limits import SERVER
from laravel_queue_exporter.clients.server_pool import Borrower, ServerPool
from laravel_queue_exporter.clients.sql.connection import Fault, ServerState, SqlConnection
from laravel_queue_exporter.clients.sql.dialects import sql_dialect
from laravel_queue_exporter.clients.sql.load_budget import LoadBudget
from laravel_queue_exporter.clients.sql.statements import SqlRow, fetch_rows
from laravel_queue_exporter.clients.sql.watchdog import Deadline
from laravel_queue_exporter.clients.tls_files import unreadable_tls_file
from laravel_queue_exporter.model.addresses import SqlAddress
from laravel_queue_exporter.model.budgets import server_key
from laravel_queue_exporter.model.errors import MissingTableError, SourceError

T = TypeVar("T")

# The server's own limit gets this long to end a statement first, which keeps the connection.
_GRACE_SECONDS = 1
_STALE_SECONDS = 1


class _RetryError(SourceError):
    """A failure that another connection may not have."""


class Reads:
    """A group of reads, with bounds on when they ran by the database's clock."""

    def __init__(self, connection: SqlConnection, begin: Callable[[], ServerState]) -> None:
        self._connection = connection
        self._asked_at = time.monotonic()
        self.started, self.on_replica = begin()
        self._round_trip = time.monotonic() - self._asked_at

    @property
    def ended(self) -> float:
        return self.started + time.monotonic() - self._asked_at

    def rows(
        self, statement: ClauseElement, budget: LoadBudget | None = None, **parameters: object
    ) -> Sequence[SqlRow]:
        """Fetches the whole result, because on SQLite an open cursor blocks writers."""
        started = time.monotonic()
        try:
            return fetch_rows(self._connection, statement, parameters)
        finally:
            if budget:
                budget.record(max(time.monotonic() - started - self._round_trip, 0))


class SqlClient:
    """Reads one table, and turns a failure into a plain message. `deadline` is for a whole group of reads.

    With `replica_refusal`, it reads only a primary. That function gives the error to raise on a replica.
    """

    def __init__(
        self,
        address: SqlAddress,
        table_name: str,
        deadline: int,
        replica_refusal: Callable[[Reads], SourceError] | None = None,
    ) -> None:
        self.dialect = sql_dialect(address.dialect)
        self._address = address
        self._table_name = table_name
        self._deadline = deadline
        self._replica_refusal = replica_refusal
        self._was_primary = False
        self._server = server_key(address)
        self._borrower = Borrower(
            login=self.dialect.login_of(address),
            database=address.database,
            create=self.dialect,
            wait_seconds=deadline,
            scopes=self.dialect.scopes_of(address),
            lifetime=self.dialect.tenant_lifetime if address.is_tenant else math.inf,
        )

    def read(self, reader: Callable[[Reads], T]) -> T:
        if self._server is None:
            return self._read_file(reader)
        for _ in range(2):
            try:
                return self._read_server(pool_of(self._server), reader)
            except _RetryError:
                continue
        return self._read_server(pool_of(self._server), reader)

    def close(self) -> None:
        if self._server:
            pool_of(self._server).leave(self._borrower)

    def _read_file(self, reader: Callable[[Reads], T]) -> T:
        with closing(self.dialect()) as connection, Deadline(self._deadline, connection.abort) as deadline:
            try:
                connection.prepare(self._address, self._deadline)
                return reader(self._begin(connection))
            except self.dialect.errors as error:
                raise self._error(error, deadline) from None

    def _read_server(self, pool: ServerPool, reader: Callable[[Reads], T]) -> T:
        outage, reads = pool.outage(), None
        with (
            pool.borrow(self._borrower, outage) as connection,
            Deadline(self._deadline + _GRACE_SECONDS, connection.abort) as deadline,
        ):
            was_open = connection.is_reusable
            try:
                connection.prepare(self._address, self._deadline)
                if pool.should_learn(self._borrower):
                    pool.learn(self._borrower, connection.capacity(self._address))
                reads = self._begin(connection)
                outage.note_answer()
                self._refuse_replica(reads, connection, pool)
                return reader(reads)
            except self.dialect.errors as error:
                connection.end()
                if deadline.has_passed or (was_open and not connection.is_reusable):
                    pool.retire_connections()  # The others are probably no better.
                    # Servers and proxies close idle connections; that is not an outage.
                    if time.monotonic() < deadline.started + _STALE_SECONDS:
                        raise _RetryError(self._why(error)) from None
                if reads:  # The server has just answered, so the fault is this read's own.
                    raise self._error(error, deadline) from None
                raise self._error_at_start(error, deadline, pool, outage) from None
            finally:
                connection.end()
                if deadline.has_passed:
                    connection.close()

    def _begin(self, connection: SqlConnection) -> Reads:
        return Reads(connection, lambda: connection.begin(self._address, self._deadline))

    def _refuse_replica(self, reads: Reads, connection: SqlConnection, pool: ServerPool) -> None:
        was_primary, self._was_primary = self._was_primary, not reads.on_replica
        if not (reads.on_replica and self._replica_refusal):
            return
        # A managed service fails over by moving a DNS name, and may leave old connections open.
        if was_primary:
            pool.retire_connections()
            raise _RetryError("the server has become a replica")  # The name may lead to the new primary.
        try:
            raise self._replica_refusal(reads)
        finally:
            connection.end()
            connection.close()

    def _error_at_start(
        self, error: Exception, deadline: Deadline, pool: ServerPool, outage: Outage
    ) -> SourceError:
        fault, failure = self.dialect.fault_of(error), self._error(error, deadline)
        if deadline.has_passed or fault is Fault.NO_ANSWER:
            return outage.note_silence(str(failure), since=deadline.started)
        if fault is Fault.NO_SERVER:
            return outage.note_unreachable(failure_text(error, self._address.password))
        if scope := self.dialect.shortage_of(error, self._address):
            if pool.back_off(scope):
                failure = _RetryError(str(failure))
            elif scope == SERVER:
                return outage.note_unreachable(str(failure))
        outage.note_answer()
        return failure

    def _error(self, error: Exception, deadline: Deadline) -> SourceError:
        if deadline.has_passed:
            return SourceError(no_answer_text(self._deadline))
        if self.dialect.fault_of(error) is Fault.MISSING_TABLE:
            return MissingTableError(
                f"the table {self._table_name} does not exist, or this user may not read it"
            )
        return SourceError(self._why(error))

    def _why(self, error: Exception) -> str:
        return unreadable_tls_file(self._address.tls) or failure_text(error, self._address.password)
