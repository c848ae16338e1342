"""The minimum SQL privileges that allow every table in the settings to be read."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from laravel_queue_exporter.laravel.cache_stores import cache_stores_of, lock_stores_of
from laravel_queue_exporter.model.addresses import SqlAddress
from laravel_queue_exporter.model.grants import Grants
from laravel_queue_exporter.model.settings import Application

# The `value` column is left out, because a cache can hold sessions and tokens.
_CACHE_COLUMNS = ("key", "expiration")


class _Need(NamedTuple):
    address: SqlAddress
    table: str
    optional: bool
    columns: Sequence[str] = ()


def sql_grants(applications: Iterable[Application], user: str) -> Iterator[Grants]:
    databases: dict[tuple[str, int], list[_Need]] = defaultdict(list)
    for application in applications:
        for need in (each._replace(address=each.address.direct) for each in _needs(application)):
            # PostgreSQL servers can share a socket folder, and then only the port tells them apart.
            databases[need.address.store_identity(), need.address.port].append(need)
    for needs in databases.values():
        # Grants on optional tables may fail. They come last, because a client stops at the first error.
        needs.sort(key=lambda need: need.optional)
        address = needs[0].address
        if address.dialect == "sqlite":
            yield Grants(
                title=f"SQLite at {address.database}",
                notes=("The exporter's system user must be able to read it, and any -wal and -shm files.",),
            )
        else:
            yield (_mysql if address.dialect == "mysql" else _postgres)(address, needs, user)


def _needs(application: Application) -> Iterator[_Need]:
    for connection in application.connections:
        if isinstance(connection.address, SqlAddress):
            yield _Need(connection.address, connection.table, connection.optional)
    for records in (application.failed_jobs, application.batches):
        if records:
            yield _Need(records.address, records.table, records.optional)
    for stores, columns in (
        (cache_stores_of(application), _CACHE_COLUMNS),
        (lock_stores_of(application), ()),
    ):
        for store in stores:
            if isinstance(store.address, SqlAddress):
                yield _Need(store.address, store.table, store.guessed, columns)


def _mysql(address: SqlAddress, needs: Sequence[_Need], user: str) -> Grants:
    account = f"'{user}'@'{'localhost' if address.socket else '%'}'"
    return Grants(
        title=f"MySQL or MariaDB on {address.server}, database {address.database}",
        notes=(f"First: CREATE USER {account} IDENTIFIED BY 'PASSWORD';", *_optional_tables(needs)),
        statements=_selects(needs, address.database, account),
        comment_mark="--",
    )


def _postgres(address: SqlAddress, needs: Sequence[_Need], user: str) -> Grants:
    role, quoted = address.quoted(user), address.quoted
    path = [schema for schema in address.search_path if schema != "$user"] or ["public"]
    schemas = dict.fromkeys(
        schema
        for need in needs
        for schema in ([need.table.rpartition(".")[0]] if "." in need.table else path)
    )
    several = len(path) > 1
    # With several schemas, the server decides which one holds a table.
    selects = _selects(needs, "" if several else path[0], role)
    if several:
        selects = (f"SET search_path TO {', '.join(map(quoted, path))};", *selects, "RESET search_path;")
    return Grants(
        title=f"PostgreSQL on {address.server}, database {address.database}",
        notes=(f"First: CREATE ROLE {role} LOGIN PASSWORD 'PASSWORD';", *_optional_tables(needs)),
        statements=(
            f"GRANT CONNECT ON DATABASE {quoted(address.database)} TO {role};",
            *(f"GRANT USAGE ON SCHEMA {quoted(schema)} TO {role};" for schema in schemas),
            *selects,
        ),
        comment_mark="--",
    )


def _selects(needs: Sequence[_Need], usual_schema: str, grantee: str) -> tuple[str, ...]:
    statements = []
    for address, table, _, columns in needs:
        schema, _dot, name = table.rpartition(".")
        target = ".".join(map(address.quoted, filter(None, (schema or usual_schema, name))))
        only = f" ({', '.join(map(address.quoted, columns))})" if columns else ""
        statements.append(f"GRANT SELECT{only} ON {target} TO {grantee};")
    return tuple(dict.fromkeys(statements))


def _optional_tables(needs: Sequence[_Need]) -> Iterator[str]:
    required = {need.table for need in needs if not need.optional}
    if names := dict.fromkeys(need.table for need in needs if need.table not in required):
        yield f"Leave out any of these tables that the app does not have: {', '.join(names)}"
