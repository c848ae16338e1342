"""Counts every queue of a `jobs` table in one scan."""

import time
from collections.abc import Collection, Sequence

from sqlalchemy import ClauseElement, bindparam, case, func, literal_column, select

from laravel_queue_exporter.clients.sql.client import Reads, SqlClient
from laravel_queue_exporter.clients.sql.load_budget import LoadBudget
from laravel_queue_exporter.clients.sql.replicas import JobsOnReplica
from laravel_queue_exporter.clients.sql.statements import SqlRow, shared
from laravel_queue_exporter.collectors.queues.drivers.database.attempts_limit import attempts_limit
from laravel_queue_exporter.collectors.queues.drivers.database.names import QueueNames
from laravel_queue_exporter.collectors.queues.drivers.database.payloads import Payloads, jobs_table
from laravel_queue_exporter.model.addresses import SqlAddress
from laravel_queue_exporter.model.readings import Job, QueueCount, QueueCounts, QueueKey, ReadyRows
from laravel_queue_exporter.model.snapshot import MostAttempts, Unseen

# The scan may use this share of one core of the database.
_SCAN_SHARE = 0.005
_MAX_QUEUES = 10_000
# Below this no column is near its limit, so its type is not looked up.
_MANY_ATTEMPTS = 100
_COLUMN_TYPE_SECONDS = 600
_ID_SPAN, _MAX_ATTEMPTS = 2**40, 2**22


@shared
def _counts(table: str, limit: int) -> tuple[ClauseElement, ClauseElement]:
    """The statement for any queues, and one that takes the known queues first and then the largest."""
    jobs = jobs_table(table)
    row = jobs.c
    # A job with no delay is ready whatever the database's clock says.
    due = (row.available_at <= bindparam("now")) | (row.available_at <= row.created_at)
    ready = row.reserved_at.is_(None) & due
    # A job delayed until a time that has passed was not ready before it was dispatched.
    ready_at = case((row.available_at > row.created_at, row.available_at), else_=row.created_at)
    capped = case((row.attempts < _MAX_ATTEMPTS, row.attempts), else_=_MAX_ATTEMPTS)
    counts = (
        select(
            row.queue,
            func.count().label("size"),
            func.count(row.reserved_at).label("reserved"),
            func.count(case((ready, row.id))).label("ready"),
            func.min(case((ready, row.id))).label("head_id"),
            func.min(case((ready, ready_at))).label("since"),
            func.count(case((row.id > bindparam("newest_id"), row.id))).label("added"),
            # The attempts and the id go into one number, so that both come from the same row.
            func.max(
                case(
                    (row.attempts >= _MANY_ATTEMPTS, capped * literal_column(str(_ID_SPAN)) + row.id),
                    else_=0,
                )
            ).label("most_retried"),
            func.max(row.id).label("newest_id"),
        )
        .group_by(row.queue)
        .limit(limit)
        # The `queue` index would fetch rows at random, which is far slower once they outgrow the cache.
        .with_hint(jobs, "USE INDEX ()", "mysql")
    )
    known = row.queue.in_(bindparam("known", expanding=True))
    return counts, counts.order_by(func.max(case((known, 1), else_=0)).desc(), func.count().desc())


class DatabaseCounts:
    """The counts of one table."""

    def __init__(self, address: SqlAddress, table: str) -> None:
        self.client = SqlClient(address, table, deadline=30, replica_refusal=JobsOnReplica(table).refusal)
        self.budget = LoadBudget(_SCAN_SHARE)
        self._payloads = Payloads(table, self.client.dialect)
        self.names = QueueNames(table)
        self._heads: dict[int, Job | None] = {}
        self._sizes: dict[str, int] = {}
        self._newest_id = 0
        self._limit: int | None = None
        self._limit_read_at = float("-inf")
        self._dialect = address.dialect
        self._table = table
        self._any_queues, self._known_first = _counts(table, _MAX_QUEUES + 1)
        self._over_limit = False

    def read(self, queues: Collection[QueueKey], seconds_ahead: float = 0) -> QueueCounts:
        names = [queue.name for queue in queues]
        self.names.note_known(names)
        return self.client.read(lambda reads: self._read(reads, names, reads.started - seconds_ahead))

    def _rows(self, reads: Reads, asked: Sequence[str], due_by: float) -> Sequence[SqlRow]:
        values = {"now": int(due_by), "newest_id": self._newest_id}
        rows = () if self._over_limit else reads.rows(self._any_queues, self.budget, **values)
        if self._over_limit or len(rows) > _MAX_QUEUES:
            rows = reads.rows(self._known_first, self.budget, known=asked or [""], **values)
        self._over_limit = len(rows) > _MAX_QUEUES
        return rows

    def _read(self, reads: Reads, asked: Sequence[str], due_by: float) -> QueueCounts:
        by_name = {self.names.of(reads, str(row.queue)): row for row in self._rows(reads, asked, due_by)}
        counts: dict[str, QueueCount | None] = {}
        if self._over_limit:
            # The known queues came first, so one with no row is empty.
            counts = dict.fromkeys(asked, QueueCount())
            kept = {
                *asked,
                *[name for name in by_name if name not in counts][: max(_MAX_QUEUES - len(asked), 0)],
            }
            by_name = {name: row for name, row in by_name.items() if name in kept}
        rows = by_name.values()
        head_ids = {row.head_id for row in rows if row.ready}
        known = {head_id: job for head_id, job in self._heads.items() if head_id in head_ids}
        self._heads = known | dict(self._payloads.read(reads, head_ids - known.keys()))
        if any(row.most_retried >= _MANY_ATTEMPTS * _ID_SPAN for row in rows):
            self._read_attempts_limit(reads)
        counts |= dict.fromkeys(self.names.second_names(reads))
        counts |= {name: self._count(name, row) for name, row in by_name.items()}
        self._sizes = {name: row.size for name, row in by_name.items()}
        self._newest_id = max((row.newest_id for row in rows), default=0)
        too_many = Unseen(
            "Some queues are not monitored",
            f"The limit is {_MAX_QUEUES:,} queues for one table. List those that matter under `queues`.",
            hides_jobs=True,
        )
        return QueueCounts(
            at=reads.started,
            whole_store=not self._over_limit,
            queues={QueueKey("", name): count for name, count in counts.items()},
            unseen=(too_many,) if self._over_limit else (),
        )

    def _count(self, name: str, row: SqlRow) -> QueueCount:
        # Workers take the lowest id, so while an older row waits, every row added since is still here.
        older_row_waits = row.ready and row.head_id <= self._newest_id and name in self._sizes
        attempts, row_id = divmod(int(row.most_retried), _ID_SPAN)
        limit = self._limit if attempts >= _MANY_ATTEMPTS else None
        return QueueCount(
            ready=row.ready,
            delayed=row.size - row.reserved - row.ready,
            reserved=row.reserved,
            waiting=ReadyRows(head_id=row.head_id, since=float(row.since)) if row.ready else None,
            next_job=self._heads.get(row.head_id),
            next_job_unreadable=row.head_id in self._heads and self._heads[row.head_id] is None,
            completed=self._sizes[name] + row.added - row.size if older_row_waits else None,
            most_attempts=MostAttempts(attempts=attempts, limit=limit, row_id=row_id) if limit else None,
        )

    def _read_attempts_limit(self, reads: Reads) -> None:
        if time.monotonic() < self._limit_read_at + _COLUMN_TYPE_SECONDS:
            return
        self._limit = attempts_limit(reads, self._table, self._dialect)
        self._limit_read_at = time.monotonic()
