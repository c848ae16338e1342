"""The tables that an application needs read, and the SQL that all their grants share."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from laravel_queue_exporter.laravel.cache_stores import cache_stores_of, lock_stores_of
from laravel_queue_exporter.model.addresses import SqlAddress
from laravel_queue_exporter.model.settings import Application

# The `value` column is left out, because a cache can hold sessions and tokens.
_CACHE_COLUMNS = ("key", "expiration")


class Need(NamedTuple):
    """A table that is read. With no `columns`, all of them are."""

    address: SqlAddress
    table: str
    optional: bool
    columns: Sequence[str] = ()

    @property
    def privilege(self) -> str:
        return f"SELECT ({', '.join(map(self.address.quoted, self.columns))})" if self.columns else "SELECT"


def by_database(needs: Iterable[Need]) -> Iterable[list[Need]]:
    databases: dict[tuple[str, int], list[Need]] = defaultdict(list)
    for need in (each._replace(address=each.address.direct) for each in needs):
        # PostgreSQL servers can share a socket folder, and then only the port tells them apart.
        databases[need.address.store_identity(), need.address.port].append(need)
    return databases.values()


def needs_of(application: Application) -> Iterator[Need]:
    for connection in application.connections:
        if isinstance(connection.address, SqlAddress):
            yield Need(connection.address, connection.table, connection.optional)
    for records in (application.failed_jobs, application.batches):
        if records:
            yield Need(records.address, records.table, records.optional)
    for stores, columns in (
        (cache_stores_of(application), _CACHE_COLUMNS),
        (lock_stores_of(application), ()),
    ):
        for store in stores:
            if isinstance(store.address, SqlAddress):
                yield Need(store.address, store.table, store.guessed, columns)


def mysql_account(address: SqlAddress, user: str) -> str:
    return f"'{user}'@'{'localhost' if address.socket else '%'}'"


def first_step(address: SqlAddress, user: str) -> str:
    if address.dialect == "mysql":
        return f"First: CREATE USER {mysql_account(address, user)} IDENTIFIED BY 'PASSWORD';"
    return f"First: CREATE ROLE {address.quoted(user)} LOGIN PASSWORD 'PASSWORD';"


def selects_of(needs: Sequence[Need], usual_schema: str, grantee: str) -> tuple[str, ...]:
    statements = []
    for need in needs:
        schema, _dot, name = need.table.rpartition(".")
        target = ".".join(map(need.address.quoted, filter(None, (schema or usual_schema, name))))
        statements.append(f"GRANT {need.privilege} ON {target} TO {grantee};")
    return tuple(dict.fromkeys(statements))
