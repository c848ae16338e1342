"""One connection to a SQL database, used by one thread."""

import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from sqlalchemy import Connection, Executable, Row, TableClause, column, inspect, table
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from laravel_queue_exporter.clients.error_text import failure_text
from laravel_queue_exporter.clients.sql.dialects import DIALECTS, ServerState
from laravel_queue_exporter.clients.sql.load_budget import LoadBudget
from laravel_queue_exporter.clients.tls_files import unreadable_tls_file
from laravel_queue_exporter.model.addresses import SqlAddress
from laravel_queue_exporter.model.errors import MissingTableError, SourceError

T = TypeVar("T")
SqlRow = Row[*tuple[Any, ...]]


def named_table(name: str, *columns: str) -> TableClause:
    schema, _, bare_name = name.rpartition(".")
    return table(bare_name, *map(column, columns), schema=schema or None)


class Reads:
    """A group of reads, with bounds on when they ran by the database's clock."""

    def __init__(self, connection: Connection, begin: Callable[[], ServerState]) -> None:
        self._connection = connection
        self._asked_at = time.monotonic()
        self.started, self.on_replica = begin()
        self._round_trip = time.monotonic() - self._asked_at

    @property
    def ended(self) -> float:
        return self.started + time.monotonic() - self._asked_at

    def column_type(self, of: TableClause, name: str) -> object:
        columns = inspect(self._connection).get_columns(of.name, of.schema)
        return next((each["type"] for each in columns if each["name"] == name), None)

    def rows(
        self, statement: Executable, budget: LoadBudget | None = None, **parameters: object
    ) -> Sequence[SqlRow]:
        """Fetches the whole result, because on SQLite an open cursor blocks writers."""
        started = time.monotonic()
        try:
            return self._connection.execute(statement, parameters).all()
        finally:
            if budget:
                budget.record(max(time.monotonic() - started - self._round_trip, 0))


class SqlClient:
    """Reads one table, and turns a failure into a plain message.

    With `replica_refusal`, it reads only a primary. That function gives the error to raise on a replica.
    """

    def __init__(
        self,
        address: SqlAddress,
        table_name: str,
        deadline: int,
        replica_refusal: Callable[[Reads], SourceError] | None = None,
    ) -> None:
        self.dialect = DIALECTS[address.dialect]
        self._address = address
        self._table_name = table_name
        self._deadline = deadline
        self._replica_refusal = replica_refusal
        self._was_primary = False
        self._engine = self.dialect.engine(address, deadline)

    def read(self, reader: Callable[[Reads], T]) -> T:
        try:
            started = time.monotonic()
            try:
                return self._read(reader)
            except DBAPIError as error:
                # Servers and proxies close idle connections; that is not an outage.
                if not error.connection_invalidated or time.monotonic() - started > 1:
                    raise
                return self._read(reader)
        except (SQLAlchemyError, OSError) as error:
            cause = error.orig if isinstance(error, DBAPIError) and error.orig else error
            if self.dialect.is_missing_table(cause):
                raise MissingTableError(
                    f"the table {self._table_name} does not exist, or this user may not read it"
                ) from None
            why = unreadable_tls_file(self._address.tls) or failure_text(cause, self._address.password)
            raise SourceError(why) from None

    def close(self) -> None:
        self._engine.dispose()

    def _read(self, reader: Callable[[Reads], T]) -> T:
        with self._engine.connect() as connection:
            reads = Reads(connection, lambda: self.dialect.begin(connection, self._address, self._deadline))
            was_primary, self._was_primary = self._was_primary, not reads.on_replica
            if not (reads.on_replica and self._replica_refusal):
                return reader(reads)
            try:
                if not was_primary:
                    raise self._replica_refusal(reads)
            finally:
                # A managed service fails over by moving a DNS name, and may leave old connections open.
                connection.invalidate()
        return self._read(reader)  # The name may lead to the new primary already.
