"""Compiles each statement once for each dialect. Readers share their statements among all tenants."""

from collections import namedtuple
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias, cast

from sqlalchemy import ClauseElement, Select, TableClause, column, table
from sqlalchemy.sql.compiler import SQLCompiler

from laravel_queue_exporter.clients.sql.connection import SqlConnection

SqlRow: TypeAlias = Any  # A tuple. That of a `select` also has the names of its columns.
# Apps can each have a table prefix of their own, and then a set of statements too.
_MAX_TABLES = 256
# Decorates what builds the statements for a table's name, so that all tenants get the same ones.
shared = lru_cache(maxsize=_MAX_TABLES)


def named_table(name: str, *columns: str) -> TableClause:
    schema, _, bare_name = name.rpartition(".")
    return table(bare_name, *map(column, columns), schema=schema or None)


def fetch_rows(
    connection: SqlConnection, statement: ClauseElement, parameters: Mapping[str, object]
) -> Sequence[SqlRow]:
    return _compile(statement, type(connection)).fetch(connection, parameters)


class _Compiled:
    def __init__(self, statement: ClauseElement, dialect: type[SqlConnection]) -> None:
        self._compiled = cast("SQLCompiler", statement.compile(dialect=dialect.syntax))
        self._constants = self._compiled.params
        self._row: Any = None
        if isinstance(statement, Select):
            self._row = namedtuple("Row", statement.selected_columns.keys(), rename=True)  # type: ignore[misc]  # noqa: PYI024

    def fetch(self, connection: SqlConnection, parameters: Mapping[str, object]) -> Sequence[SqlRow]:
        if self._compiled.post_compile_params:  # A list needs a placeholder for each of its values.
            expanded = self._compiled.construct_expanded_state(dict(parameters))
            rows = connection.fetch(expanded.statement, expanded.parameters)
        else:
            rows = connection.fetch(self._compiled.string, {**(self._constants or {}), **parameters})
        return list(map(self._row._make, rows)) if self._row else rows


_compile = lru_cache(maxsize=8 * _MAX_TABLES)(_Compiled)
