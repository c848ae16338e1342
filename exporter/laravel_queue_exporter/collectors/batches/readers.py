"""Reads `job_batches`. Its only index is the id, so the larger the table, the less often it is scanned."""

import re
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import bindparam, case, func, literal_column, select

from laravel_queue_exporter.clients.sql.client import Reads, SqlClient
from laravel_queue_exporter.clients.sql.load_budget import LoadBudget
from laravel_queue_exporter.clients.sql.replicas import batches_on_replica
from laravel_queue_exporter.clients.sql.statements import SqlRow, named_table, shared
from laravel_queue_exporter.model.batches import MAX_OPEN_BATCHES, BatchesReading, OpenBatch, StoredState
from laravel_queue_exporter.model.settings import BatchesTable

# The share of one core for each of a scan's two statements, and for the reads by id between scans.
_SCAN_SHARE, _FOLLOW_SHARE = 0.0003, 0.001
_MAX_SCAN_PERIOD_SECONDS = 1800
# A batch is stored empty, and gets its jobs in a later transaction.
_FILLING_SECONDS = 3600
_ID = re.compile(r"[\w-]{1,64}", re.ASCII)


@dataclass(frozen=True, slots=True)
class _Table:
    newest_id: str
    other_counts: Counter[
        StoredState
    ]  # The number of rows in each state, without the open batches that are read by id.
    followed: list[SqlRow]


@shared
class _Statements:
    def __init__(self, table: str) -> None:
        counts = ("total_jobs", "pending_jobs", "failed_jobs", "failed_job_ids")
        row = named_table(table, "id", *counts, "created_at", "cancelled_at", "finished_at").c
        # A failed job stays pending, and `failed_jobs` does not fall on a retry. The ids are in quotes.
        quotes = func.length(row.failed_job_ids) - func.length(func.replace(row.failed_job_ids, '"', ""))
        failed_twice = case((row.failed_jobs > 0, func.coalesce(quotes, 0)), else_=0)
        left_twice = row.pending_jobs + row.pending_jobs - failed_twice
        state = case(
            (row.cancelled_at.is_not(None), "cancelled"),
            (row.finished_at.is_not(None), "finished"),
            (left_twice > 0, "running"),
            (failed_twice > 0, "done_with_failures"),
            (row.total_jobs > 0, "finished"),  # A job that ran twice took the count past zero.
            else_="empty",
        )
        details = select(
            row.id, state.label("state"), row.total_jobs, left_twice.label("left_twice"), row.created_at
        )
        filling = (row.total_jobs == 0) & (row.created_at > bindparam("since"))
        self.count = select(
            state.label("state"), func.count(), func.count(case((filling, row.id))), func.max(row.id)
        ).group_by(literal_column("state"))
        self.open = (
            details.where(row.finished_at.is_(None), row.cancelled_at.is_(None), (left_twice > 0) | filling)
            .order_by(row.created_at.desc())
            .limit(MAX_OPEN_BATCHES)
        )
        self.by_id = details.where(row.id.in_(bindparam("ids", expanding=True)))
        self.newer = details.where(row.id > bindparam("newest_id")).order_by(row.id).limit(MAX_OPEN_BATCHES)


class Batches:
    """Reads one table. Between scans, it follows the open batches and the new ones by id."""

    def __init__(self, settings: BatchesTable) -> None:
        self._client = SqlClient(
            settings.address, settings.table, deadline=15, replica_refusal=batches_on_replica
        )
        self._scan_budget, self._follow_budget = LoadBudget(_SCAN_SHARE), LoadBudget(_FOLLOW_SHARE)
        self._table: _Table | None = None
        self._scanned_at = float("-inf")
        self._sql = _Statements(settings.table)

    @property
    def spacing(self) -> float:
        return self._follow_budget.spacing

    def read(self) -> BatchesReading:
        due = time.monotonic() >= self._scanned_at + min(self._scan_budget.spacing, _MAX_SCAN_PERIOD_SECONDS)
        last = None if due else self._table
        table, now = self._client.read(
            lambda reads: (self._follow(reads, last) if last else self._scan(reads), reads.started)
        )
        self._table = table
        if last is None:
            self._scanned_at = time.monotonic()
        return BatchesReading(
            counts=table.other_counts + _states(table.followed),
            running=tuple(_open_batch(row, now) for row in table.followed if row.state == "running"),
        )

    def close(self) -> None:
        self._client.close()

    def _scan(self, reads: Reads) -> _Table:
        since = int(reads.started) - _FILLING_SECONDS
        groups = reads.rows(self._sql.count, self._scan_budget, since=since)
        counts = Counter({state: int(count) for state, count, *_ in groups})
        newest_id = max((str(newest) for *_, newest in groups), default="")
        any_filling = any(filling for state, _, filling, _ in groups if state == "empty")
        rows = reads.rows(self._sql.open, since=since) if counts["running"] or any_filling else ()
        # Newer rows came after the count, and the next read finds them.
        followed = [row for row in rows if str(row.id) <= newest_id]
        other_counts = counts - _states(followed)
        if len(rows) < MAX_OPEN_BATCHES:
            del other_counts["running"]  # They ended between the two statements.
        return _Table(newest_id, other_counts, followed)

    def _follow(self, reads: Reads, table: _Table) -> _Table:
        ids = [row.id for row in table.followed]
        known = reads.rows(self._sql.by_id, self._follow_budget, ids=ids) if ids else ()
        newer = reads.rows(self._sql.newer, newest_id=table.newest_id)
        rows = [*reversed(newer), *known]
        followed = [row for row in rows if row.state in {"running", "empty"}][:MAX_OPEN_BATCHES]
        other_counts = table.other_counts + _states(rows) - _states(followed)
        return _Table(str(newer[-1].id) if newer else table.newest_id, other_counts, followed)


def _states(rows: Iterable[SqlRow]) -> Counter[StoredState]:
    return Counter(row.state for row in rows)


def _open_batch(row: SqlRow, now: float) -> OpenBatch:
    # SQLite keeps whatever it is given.
    return OpenBatch(
        id=str(row.id) if _ID.fullmatch(str(row.id)) else "unreadable",
        total_jobs=row.total_jobs if isinstance(row.total_jobs, int) else 0,
        jobs_left=int(row.left_twice + 1) // 2,
        age_seconds=max(now - row.created_at, 0) if isinstance(row.created_at, int) else None,
    )
