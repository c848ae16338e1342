"""The most attempts that a `jobs` table can hold. One more makes a worker's query fail."""

from sqlalchemy import ClauseElement, String, cast, func, select, text

from laravel_queue_exporter.clients.sql.client import Reads
from laravel_queue_exporter.clients.sql.statements import shared
from laravel_queue_exporter.collectors.queues.drivers.database.payloads import jobs_table
from laravel_queue_exporter.model.addresses import Dialect

_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24}


def attempts_limit(reads: Reads, table: str, dialect: Dialect) -> int | None:
    """None on SQLite, whose columns have no limit."""
    if dialect == "sqlite":
        return None
    column_type = "".join(str(name) for (name,) in reads.rows(_column_type(table, dialect))).lower()
    bits = next((bits for name, bits in _BITS.items() if name in column_type), 32)
    return (1 << (bits if "unsigned" in column_type else bits - 1)) - 1


@shared
def _column_type(table: str, dialect: Dialect) -> ClauseElement:
    jobs = jobs_table(table)
    if dialect == "pgsql":
        return select(cast(func.pg_typeof(jobs.c.attempts), String)).limit(1)
    return text(
        "SELECT column_type FROM information_schema.columns WHERE column_name = 'attempts'"
        " AND table_schema = COALESCE(NULLIF(:schema, ''), DATABASE()) AND table_name = :name"
    ).bindparams(schema=jobs.schema or "", name=jobs.name)
