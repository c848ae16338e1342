"""Describes all of `failed_jobs`, from its first row, its last rows and the server's statistics."""

import re
import time
from collections import Counter

from sqlalchemy import String, cast, func, select, text

from laravel_queue_exporter.clients.sql.client import Reads, SqlClient
from laravel_queue_exporter.clients.sql.load_budget import LoadBudget
from laravel_queue_exporter.clients.sql.statements import named_table, shared
from laravel_queue_exporter.collectors.failed_jobs.readers.dating import as_utc
from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.failed_table import ExceptionCount, FailedTableView
from laravel_queue_exporter.model.names import OTHER, UNKNOWN_CLASS
from laravel_queue_exporter.model.settings import FailedJobsTable

_SHARE = 0.0005
_MAX_DELAY_SECONDS = 600
_NEWEST_ROWS = 500
_TOP_CLASSES = 10
_CLASS_CHARACTERS = 200
_DAY_SECONDS = 86_400
# The zone furthest behind UTC makes a row look this much older than it is.
_MAX_ZONE_OFFSET_SECONDS = 12 * 3600
# PHP writes `Class: message in file`, or `Class in file`. A bare word must look like an exception's name.
_EXCEPTION_CLASS = re.compile(r"((?:[^\W\d]\w*\\)+\w+|\w*(?:Exception|Error|Fault))(?:: | in |@anonymous)")
# SQLite has no statistics: it would read every page of the table.
_SIZE_QUERIES = {
    "mysql": text(
        "SELECT data_length + index_length FROM information_schema.tables"
        " WHERE table_schema = COALESCE(NULLIF(:schema, ''), DATABASE()) AND table_name = :name"
    ),
    "pgsql": text(
        "SELECT pg_total_relation_size(to_regclass("
        "concat_ws('.', quote_ident(NULLIF(:schema, '')), quote_ident(:name))))"
    ),
}


@shared
class _Statements:
    def __init__(self, table: str) -> None:
        failed = named_table(table, "id", "exception", "failed_at")
        row = failed.c
        self.names = {"schema": failed.schema or "", "name": failed.name}
        self.oldest = select(cast(row.failed_at, String)).order_by(row.id).limit(1)
        self.newest = (
            select(func.substr(row.exception, 1, _CLASS_CHARACTERS))
            .order_by(row.id.desc())
            .limit(_NEWEST_ROWS)
        )


class TableStats:
    """Reads the statistics again when the table has changed and the load budget allows."""

    def __init__(self, client: SqlClient, settings: FailedJobsTable) -> None:
        self._client = client
        self._budget = LoadBudget(_SHARE)
        self._view: FailedTableView | None = None
        self._read_at = float("-inf")
        self._contents: object = None
        self._sql = _Statements(settings.table)
        self._size = _SIZE_QUERIES.get(settings.address.dialect)

    def read(self, contents: object) -> FailedTableView | None:
        """`contents` must change when the rows do. A failed read returns None, and does not fail the poll."""
        delay = (
            _MAX_DELAY_SECONDS
            if contents == self._contents
            else min(self._budget.spacing, _MAX_DELAY_SECONDS)
        )
        if time.monotonic() >= self._read_at + delay:
            self._contents, self._read_at = contents, time.monotonic()
            try:
                self._view = self._client.read(self._read)
            except SourceError:
                self._view = None
        return self._view

    def _read(self, reads: Reads) -> FailedTableView:
        oldest = reads.rows(self._sql.oldest)
        sizes = () if self._size is None else reads.rows(self._size, None, **self._sql.names)
        newest = reads.rows(self._sql.newest, self._budget) if oldest else ()
        classes = Counter(_exception_class(str(start)) for (start,) in newest)
        top = sorted(classes.items(), key=lambda pair: (-pair[1], pair[0]))[:_TOP_CLASSES]
        if others := classes.total() - sum(rows for _, rows in top):
            top.append((OTHER, others))
        return FailedTableView(
            oldest_days=_days_old(str(oldest[0][0]), reads.started) if oldest else 0,
            size_bytes=next((int(size) for (size,) in sizes if size is not None), None),
            exceptions=tuple(ExceptionCount(exception_class=name, rows=rows) for name, rows in top),
        )


def _exception_class(exception: str) -> str:
    return match[1] if (match := _EXCEPTION_CLASS.match(exception)) else UNKNOWN_CLASS


def _days_old(failed_at: str, now: float) -> int | None:
    if (written := as_utc(failed_at)) is None:
        return None
    return max(int((now - written - _MAX_ZONE_OFFSET_SECONDS) // _DAY_SECONDS), 0)
