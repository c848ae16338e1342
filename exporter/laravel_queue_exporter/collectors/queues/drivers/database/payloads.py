"""Reads the start of payloads from a `jobs` table, by id."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from sqlalchemy import ClauseElement, TableClause, bindparam, func, select

from laravel_queue_exporter.clients.payloads import read_job_start
from laravel_queue_exporter.clients.sql.client import Reads
from laravel_queue_exporter.clients.sql.dialects import SqlDialect
from laravel_queue_exporter.clients.sql.statements import named_table, shared
from laravel_queue_exporter.model.readings import Job

_IDS_PER_QUERY = 500
_MAX_CHARACTERS = 4096


def jobs_table(name: str) -> TableClause:
    return named_table(
        name, "id", "queue", "payload", "attempts", "reserved_at", "available_at", "created_at"
    )


def batches(ids: Iterable[int]) -> Iterator[list[int]]:
    ordered = sorted(ids)
    return (ordered[start : start + _IDS_PER_QUERY] for start in range(0, len(ordered), _IDS_PER_QUERY))


@shared
def _by_id(table: str, dialect: SqlDialect) -> ClauseElement:
    row = jobs_table(table).c
    size = getattr(func, dialect.bytes_function)(row.payload)
    columns = select(row.id, func.substr(row.payload, 1, _MAX_CHARACTERS), size)
    return columns.where(row.id.in_(bindparam("ids", expanding=True)))


def _job(start: object, size: int) -> Job | None:
    if not isinstance(start, str):
        return None
    # PostgreSQL in SQL_ASCII cuts by bytes, which can leave fewer characters.
    was_cut = size > _MAX_CHARACTERS and size != len(start.encode())
    job = read_job_start(start, len(start) if was_cut else _MAX_CHARACTERS)
    return replace(job, payload_bytes=size) if job else None


class Payloads:
    """The payloads of one table."""

    def __init__(self, table: str, dialect: SqlDialect) -> None:
        self._by_id = _by_id(table, dialect)

    def read(self, reads: Reads, ids: Iterable[int]) -> Iterator[tuple[int, Job | None]]:
        """Yields the id and job of each row that still exists. An unreadable job is None."""
        for some in batches(ids):
            for row_id, start, size in reads.rows(self._by_id, ids=some):
                yield row_id, _job(start, size)
