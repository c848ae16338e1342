"""The queues of one `jobs` table, which has indexes on `id` and `queue` alone."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import Row, bindparam, case, func, select

from laravel_queue_exporter.backends.load_budget import LoadBudget
from laravel_queue_exporter.backends.payloads import read_job_start
from laravel_queue_exporter.backends.sql_link import Reads, SqlLink, named_table
from laravel_queue_exporter.model.readings import (
    Census,
    Findings,
    Job,
    Lease,
    LeaseReading,
    Listing,
    Look,
    Pace,
    QueueCount,
    QueueKey,
    ReadyRows,
)
from laravel_queue_exporter.model.settings import SqlAddress
from laravel_queue_exporter.model.snapshot import Unseen

# Both scans read every row. These are their shares of one core of the database.
_COUNT_SHARE = 0.005
_SEARCH_SHARE = 0.0025
_LONGEST_PERIOD = 300
# Laravel's own default, where `retry_after` is not known.
_ASSUMED_LEASE = 60
_MOST_LEASES = 50_000
_MOST_QUEUES = 10_000
_IDS_A_QUERY = 500
_PAYLOAD_CHARACTERS = 4096

_Rows = Sequence[Row[*tuple[Any, ...]]]


class DatabaseQueues:
    """Each of the three reads has a connection of its own, so that none waits for another."""

    def __init__(self, address: SqlAddress, table: str) -> None:
        self._search_link = SqlLink(address, table, deadline=15)
        self._count_link = SqlLink(address, table, deadline=30)
        self._look_link = SqlLink(address, table, deadline=5)
        self._search_budget = LoadBudget(_SEARCH_SHARE)
        self._count_budget = LoadBudget(_COUNT_SHARE)
        self._leases: dict[str, Lease] = {}
        self._heads: dict[int, Job | None] = {}

        jobs = named_table(
            table, "id", "queue", "payload", "attempts", "reserved_at", "available_at", "created_at"
        )
        row = jobs.c
        ready = row.reserved_at.is_(None) & (row.available_at <= bindparam("now"))
        # A job delayed until a time that has passed was not ready before it was dispatched.
        ready_at = case((row.available_at > row.created_at, row.available_at), else_=row.created_at)
        by_id = row.id.in_(bindparam("ids", expanding=True))
        reserved = select(row.id, row.queue, row.attempts, row.reserved_at).where(
            row.reserved_at.is_not(None)
        )
        self._all_reserved = reserved.limit(_MOST_LEASES)
        self._reserved_by_id = reserved.where(by_id)
        self._payloads = select(row.id, func.substr(row.payload, 1, _PAYLOAD_CHARACTERS)).where(by_id)
        self._counts = (
            select(
                row.queue,
                func.count(),
                func.count(row.reserved_at),
                func.count(case((ready, row.id))),
                func.min(case((ready, row.id))),
                func.min(case((ready, ready_at))),
            )
            .group_by(row.queue)
            .limit(_MOST_QUEUES)
            # The `queue` index would fetch rows at random, which is far slower once they outgrow the cache.
            .with_hint(jobs, "USE INDEX ()", "mysql")
        )

    def search(self) -> Findings:
        return self._search_link.read(self._search)

    def search_period(self, pace: Pace) -> float:
        # Whatever it costs, each reservation has to be seen before it runs out.
        lease = _ASSUMED_LEASE if math.isinf(pace.shortest_lease) else pace.shortest_lease
        return max(min(self._search_budget.spacing, lease / 2, _LONGEST_PERIOD), 1)

    def count(self, queues: Collection[QueueKey]) -> Census:  # noqa: ARG002 - the table names its own queues
        return self._count_link.read(self._count)

    def count_period(self, pace: Pace) -> float:
        return max(pace.interval, min(self._count_budget.spacing, _LONGEST_PERIOD))

    def look(self, look: Look) -> LeaseReading:
        def read(reads: Reads) -> LeaseReading:
            ids = sorted(row_id for ids in look.rows.values() for row_id in ids)
            rows = [row for some in _batches(ids) for row in reads.rows(self._reserved_by_id, ids=some)]
            ended, leases = reads.ended, self._leases_of(reads, rows)
            listings = (
                (queue, Listing(tuple(leases[queue]), row_ids=ids)) for queue, ids in look.rows.items()
            )
            return LeaseReading(started=reads.started, ended=ended, listings=tuple(listings))

        return self._look_link.read(read)

    def close(self) -> None:
        for link in (self._search_link, self._count_link, self._look_link):
            link.close()

    def _search(self, reads: Reads) -> Findings:
        rows = reads.rows(self._all_reserved, self._search_budget)
        ended, leases = reads.ended, self._leases_of(reads, rows)
        self._leases = {lease.key: lease for held in leases.values() for lease in held}
        whole = len(rows) < _MOST_LEASES
        listings = tuple(
            (queue, Listing(tuple(held), row_ids=None if whole else frozenset()))
            for queue, held in leases.items()
        )
        return Findings(
            at=ended,
            queues=frozenset(() if whole else leases),
            leases=LeaseReading(started=reads.started, ended=ended, listings=listings, whole_store=whole),
            unseen=()
            if whole
            else (Unseen("Some leases", f"at most {_MOST_LEASES:,} are read from one table"),),
        )

    def _count(self, reads: Reads) -> Census:
        rows = reads.rows(self._counts, self._count_budget, now=int(reads.started))
        head_ids = {head_id for *_, head_id, _ in rows if head_id is not None}
        known = {head_id: job for head_id, job in self._heads.items() if head_id in head_ids}
        self._heads = known | dict(self._read_jobs(reads, head_ids - known.keys()))
        return Census(
            at=reads.started,
            queues={
                QueueKey("", str(queue)): QueueCount(
                    ready=ready,
                    delayed=size - reserved - ready,
                    reserved=reserved,
                    waiting=ReadyRows(head_id=head_id, since=float(since)) if ready else None,
                    next_job=self._heads.get(head_id),
                    next_job_unreadable=self._heads.get(head_id, True) is None,
                )
                for queue, size, reserved, ready, head_id, since in rows
            },
        )

    def _leases_of(self, reads: Reads, rows: _Rows) -> dict[QueueKey, list[Lease]]:
        """A row's payload never changes, so it is read once for each reservation."""
        known = self._leases
        keyed = [(f"{row.id}/{row.attempts}@{row.reserved_at}", row) for row in rows]
        jobs = dict(self._read_jobs(reads, [row.id for key, row in keyed if key not in known]))
        leases = defaultdict(list)
        for key, (row_id, queue, attempts, reserved_at) in keyed:
            if key in known:
                leases[QueueKey("", str(queue))].append(known[key])
            elif row_id in jobs:
                lease = Lease(
                    key=key, stamp=float(reserved_at), job=jobs[row_id], attempt=attempts, row_id=row_id
                )
                leases[QueueKey("", str(queue))].append(lease)
        return leases

    def _read_jobs(self, reads: Reads, ids: Iterable[int]) -> Iterator[tuple[int, Job | None]]:
        for some in _batches(sorted(ids)):
            for row_id, start in reads.rows(self._payloads, ids=some):
                yield row_id, read_job_start(start, _PAYLOAD_CHARACTERS) if isinstance(start, str) else None


def _batches(ids: list[int]) -> Iterator[list[int]]:
    return (ids[start : start + _IDS_A_QUERY] for start in range(0, len(ids), _IDS_A_QUERY))
