"""The minimum SQL privileges that allow every table in the settings to be read."""

from collections.abc import Iterator, Sequence

from laravel_queue_exporter.grants.sql_needs import (
    Need,
    by_database,
    first_step,
    mysql_account,
    needs_of,
    selects_of,
)
from laravel_queue_exporter.grants.tenants import tenant_grants
from laravel_queue_exporter.model.addresses import SqlAddress
from laravel_queue_exporter.model.grants import Grants
from laravel_queue_exporter.model.settings import Application


def sql_grants(applications: Sequence[Application], user: str) -> Iterator[Grants]:
    for needs in by_database(need for application in applications for need in needs_of(application)):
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
    for application in applications:
        if application.tenants:
            yield from tenant_grants(application.tenants, user)


def _mysql(address: SqlAddress, needs: Sequence[Need], user: str) -> Grants:
    account = mysql_account(address, user)
    return Grants(
        title=f"MySQL or MariaDB on {address.server}, database {address.database}",
        notes=(first_step(address, user), *_optional_tables(needs)),
        statements=selects_of(needs, address.database, account),
        comment_mark="--",
    )


def _postgres(address: SqlAddress, needs: Sequence[Need], user: str) -> Grants:
    role, quoted = address.quoted(user), address.quoted
    path = [schema for schema in address.search_path if schema != "$user"] or ["public"]
    schemas = dict.fromkeys(
        schema
        for need in needs
        for schema in ([need.table.rpartition(".")[0]] if "." in need.table else path)
    )
    several = len(path) > 1
    # With several schemas, the server decides which one holds a table.
    selects = selects_of(needs, "" if several else path[0], role)
    if several:
        selects = (f"SET search_path TO {', '.join(map(quoted, path))};", *selects, "RESET search_path;")
    return Grants(
        title=f"PostgreSQL on {address.server}, database {address.database}",
        notes=(first_step(address, user), *_optional_tables(needs)),
        statements=(
            f"GRANT CONNECT ON DATABASE {quoted(address.database)} TO {role};",
            *(f"GRANT USAGE ON SCHEMA {quoted(schema)} TO {role};" for schema in schemas),
            *selects,
        ),
        comment_mark="--",
    )


def _optional_tables(needs: Sequence[Need]) -> Iterator[str]:
    required = {need.table for need in needs if not need.optional}
    if names := dict.fromkeys(need.table for need in needs if need.table not in required):
        yield f"Leave out any of these tables that the app does not have: {', '.join(names)}"
