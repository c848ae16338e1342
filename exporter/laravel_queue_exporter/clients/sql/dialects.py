"""The connection class of each SQL dialect. Only the drivers in use are imported."""

from laravel_queue_exporter.clients.sql.connection import SqlConnection
from laravel_queue_exporter.model.addresses import Dialect

SqlDialect = type[SqlConnection]


def sql_dialect(name: Dialect) -> SqlDialect:
    if name == "mysql":
        from laravel_queue_exporter.clients.sql.mysql import MySqlConnection

        return MySqlConnection
    if name == "pgsql":
        from laravel_queue_exporter.clients.sql.postgres import PostgresConnection

        return PostgresConnection
    from laravel_queue_exporter.clients.sql.sqlite import SqliteConnection

    return SqliteConnection
