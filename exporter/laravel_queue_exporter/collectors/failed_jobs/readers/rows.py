"""Reads what is new in `failed_jobs` by id, because pruning, retries and time zones do not affect ids."""

import time
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import ColumnElement, String, bindparam, cast, func, select

from laravel_queue_exporter.clients.failure_reasons import failure_reason
from laravel_queue_exporter.clients.payloads import digest, read_class
from laravel_queue_exporter.clients.sql.client import Reads, SqlClient
from laravel_queue_exporter.clients.sql.dialects import SqlDialect
from laravel_queue_exporter.clients.sql.load_budget import LoadBudget
from laravel_queue_exporter.clients.sql.statements import SqlRow, named_table, shared
from laravel_queue_exporter.collectors.base.failure_counts import RECENT_FAILURE_SECONDS
from laravel_queue_exporter.collectors.failed_jobs.readers.dating import earliest_times, even_times
from laravel_queue_exporter.collectors.failed_jobs.readers.table_stats import TableStats
from laravel_queue_exporter.model.failed_table import FailedRowsCursor, FailedTableView
from laravel_queue_exporter.model.readings import FailedJobsReading, Failure
from laravel_queue_exporter.model.settings import FailedJobsTable

_COUNT_SHARE = 0.001
_MAX_COUNT_PERIOD_SECONDS = 600
_ROWS_PER_QUERY = 500
_QUERIES_PER_POLL = 10
# Ids can commit out of order, so a skipped one is asked for again for a while.
_GAP_SECONDS = 60
_MAX_GAPS = 200
_NAME_CHARACTERS = 512
# This is enough for the first frames of the trace.
_EXCEPTION_CHARACTERS = 2048


@shared
class _Statements:
    def __init__(self, table: str, dialect: SqlDialect) -> None:
        failed = named_table(table, "id", "connection", "queue", "payload", "exception", "failed_at")
        row = failed.c
        find = getattr(func, dialect.find_function)

        def payload_from(name: str) -> ColumnElement[str]:
            # Redis rewrites a payload with its keys in any order, so a name can follow megabytes of data.
            return func.substr(row.payload, find(row.payload, f'"{name}":'), _NAME_CHARACTERS)

        names = (func.substr(row.connection, 1, 255), func.substr(row.queue, 1, 255))
        ends = [
            select(func.max(row.id)).scalar_subquery(),
            select(func.min(row.id)).scalar_subquery(),
            select(func.substr(row.payload, 1, 128)).order_by(row.id).limit(1).scalar_subquery(),
        ]
        self.ends = select(*ends)
        self.ends_and_count = select(*ends, select(func.count()).select_from(failed).scalar_subquery())
        self.recent_names = select(*names).order_by(row.id.desc()).limit(_ROWS_PER_QUERY)
        details = select(
            row.id,
            cast(row.failed_at, String).label("failed_at"),
            *names,
            payload_from("displayName"),
            payload_from("commandName"),
            func.substr(row.exception, 1, _EXCEPTION_CHARACTERS),
        )
        self.after_id = details.where(row.id > bindparam("last_id")).order_by(row.id).limit(_ROWS_PER_QUERY)
        self.by_id = details.where(row.id.in_(bindparam("ids", expanding=True)))


class FailedJobs:
    """One `failed_jobs` table."""

    def __init__(self, settings: FailedJobsTable) -> None:
        self._client = SqlClient(settings.address, settings.table, deadline=15)
        self._budget = LoadBudget(_COUNT_SHARE)
        self._stats = TableStats(self._client, settings)
        self._read_seldom = (settings.interval or 0) > RECENT_FAILURE_SECONDS
        self._contents: object = None  # None until the first read.
        self._stored = self._counted_through = 0
        self._counted_at = float("-inf")
        self._sql = _Statements(settings.table, self._client.dialect)

    def read(self, cursor: FailedRowsCursor | None = None) -> FailedJobsReading:
        """Returns the rows after `cursor`, and the next cursor. With none, it starts at the newest row."""
        return self._client.read(lambda reads: self._read(reads, cursor))

    def read_stats(self) -> FailedTableView | None:
        """Returns the statistics of the whole table. Call it after `read`."""
        return self._stats.read(self._contents)

    def close(self) -> None:
        self._client.close()

    def _read(self, reads: Reads, before: FailedRowsCursor | None) -> FailedJobsReading:
        count_due = time.monotonic() >= self._counted_at + min(
            self._budget.spacing, _MAX_COUNT_PERIOD_SECONDS
        )
        [ends] = (
            reads.rows(self._sql.ends_and_count, self._budget) if count_due else reads.rows(self._sql.ends)
        )
        newest_id, oldest_id, oldest_start, *count = ends
        # A payload can hold customer data, and the cursor is saved.
        oldest = None if oldest_id is None else (oldest_id, digest(str(oldest_start).encode()))
        newest_id = newest_id or 0
        before = before or FailedRowsCursor(last_id=newest_id, since=reads.started)
        if _ids_restarted(before, oldest):
            before, self._counted_through = FailedRowsCursor(last_id=0, since=before.since), 0
        # Rows above the newest are gone, so any that appears there is new.
        before = replace(before, last_id=min(before.last_id, newest_id), oldest=oldest)
        rows, cursor = self._new_rows(reads, before, newest_id)
        times = earliest_times([row.failed_at for row in rows], before.since, reads.started)
        # What is left for the next poll was written after these rows.
        cursor = replace(cursor, since=times[-1] if times and cursor.last_id < newest_id else reads.started)
        if self._read_seldom:
            times = even_times(len(rows), before.since, cursor.since)
        failures = tuple(_failure(row, reads.started - at) for row, at in zip(rows, times, strict=True))
        queues = {(failure.connection, failure.queue) for failure in failures}
        if self._contents is None:
            queues |= {
                (str(connection), str(queue)) for connection, queue in reads.rows(self._sql.recent_names)
            }
        if count:
            self._stored, self._counted_through, self._counted_at = count[0], newest_id, time.monotonic()
        else:
            added = sum(row.id > self._counted_through for row in rows)
            self._stored = self._stored + added if oldest else 0
            self._counted_through = min(self._counted_through, newest_id)
        self._contents = (cursor.last_id, oldest, self._stored)
        return FailedJobsReading(
            stored=self._stored, failures=failures, queues=frozenset(queues), cursor=cursor
        )

    def _new_rows(
        self, reads: Reads, cursor: FailedRowsCursor, newest_id: int
    ) -> tuple[Sequence[SqlRow], FailedRowsCursor]:
        now, last_id = reads.started, cursor.last_id
        gaps = {row_id: until for row_id, until in cursor.gaps.items() if row_id < last_id}
        rows = list(reads.rows(self._sql.by_id, ids=list(gaps))) if gaps else []
        for _ in range(_QUERIES_PER_POLL):
            batch = reads.rows(self._sql.after_id, last_id=last_id) if last_id < newest_id else ()
            if not batch:
                break
            rows += batch
            last_id = batch[-1].id
        gaps |= dict.fromkeys(
            range(max(cursor.last_id + 1, last_id - _MAX_GAPS), last_id), now + _GAP_SECONDS
        )
        awaited = {row_id for row_id, until in gaps.items() if until > now}
        missing = sorted(awaited - {row.id for row in rows})[-_MAX_GAPS:]
        return rows, replace(cursor, last_id=last_id, gaps={row_id: gaps[row_id] for row_id in missing})


def _ids_restarted(cursor: FailedRowsCursor, oldest: tuple[int, str] | None) -> bool:
    """After TRUNCATE, ids that were already seen belong to other rows."""
    if cursor.oldest is None or oldest is None or oldest[0] in cursor.gaps:
        return False
    return oldest[0] <= cursor.oldest[0] and oldest != cursor.oldest


def _failure(row: SqlRow, age_seconds: float) -> Failure:
    connection, queue, display_name, command_name, exception = map(str, row[2:])
    return Failure(
        connection=connection,
        queue=queue,
        job_class=read_class(f"{display_name}\n{command_name}"),
        reason=failure_reason(exception),
        age_seconds=age_seconds,
    )
