"""The names that match an entry's pattern, from the server's catalogue."""

from fnmatch import fnmatchcase

from sqlalchemy import text

from laravel_queue_exporter.clients.sql.client import SqlClient
from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.settings import TenantGroup
from laravel_queue_exporter.model.tenants import like_pattern

_MAX_ROWS = 20_000
# By dialect and kind: the catalogue, its column of names, and what rules out the server's own.
_CATALOGUES = {
    ("mysql", "databases"): (
        "information_schema.schemata",
        "schema_name",
        "schema_name NOT IN ('mysql', 'information_schema', 'performance_schema', 'sys')",
    ),
    ("pgsql", "databases"): (
        "pg_catalog.pg_database",
        "datname",
        # A limit of -2 marks a database whose DROP has begun.
        (
            "NOT datistemplate AND datconnlimit <> -2 AND datname NOT IN ('postgres', 'template0', "
            "'template1', 'rdsadmin', 'cloudsqladmin', 'azure_maintenance', 'azure_sys')"
        ),
    ),
    ("pgsql", "schemas"): (
        "pg_catalog.pg_namespace",
        "nspname",
        "left(nspname, 3) <> 'pg_' AND nspname <> 'information_schema'",
    ),
}


class TenantNames:
    """One statement, which opens no tenant."""

    def __init__(self, group: TenantGroup) -> None:
        catalogue, name, is_a_users = _CATALOGUES[group.address.dialect, group.kind]
        self._group = group
        self._client = SqlClient(group.address, catalogue, deadline=10)
        self._query = text(
            f"SELECT {name} FROM {catalogue} WHERE {is_a_users} AND {name} LIKE :pattern ESCAPE '!'"  # noqa: S608 - constants
            f" LIMIT {_MAX_ROWS + 1}"
        )

    def read(self) -> set[str]:
        glob = self._group.pattern
        rows = self._client.read(lambda reads: reads.rows(self._query, pattern=like_pattern(glob, "!")))
        # In a part of the list, a missing name would look like a dropped tenant.
        if len(rows) > _MAX_ROWS:
            raise SourceError(
                f"more than {_MAX_ROWS:,} {self._group.kind} match {glob}; use a narrower pattern"
            )
        return {name for (name,) in rows if fnmatchcase(name, glob)}

    def close(self) -> None:
        self._client.close()
