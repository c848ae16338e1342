"""The queues of one `jobs` table, which has indexes on `id` and `queue` alone."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlalchemy import ClauseElement, bindparam, select

from laravel_queue_exporter.clients.server_pool import urgently
from laravel_queue_exporter.clients.sql.client import Reads, SqlClient
from laravel_queue_exporter.clients.sql.load_budget import LoadBudget
from laravel_queue_exporter.clients.sql.replicas import JobsOnReplica
from laravel_queue_exporter.clients.sql.statements import SqlRow, shared
from laravel_queue_exporter.collectors.queues.drivers.database.counts import DatabaseCounts
from laravel_queue_exporter.collectors.queues.drivers.database.payloads import Payloads, batches, jobs_table
from laravel_queue_exporter.model.addresses import SqlAddress
from laravel_queue_exporter.model.readings import (
    DiscoveryResult,
    Lease,
    LeaseCheck,
    LeaseReading,
    Listing,
    Pace,
    QueueCounts,
    QueueKey,
)
from laravel_queue_exporter.model.snapshot import Unseen

# Discovery reads every row. It may use this share of one core of the database.
_DISCOVERY_SHARE = 0.0025
_MAX_PERIOD_SECONDS = 300
# This is Laravel's own default. It is used where `retry_after` is not known.
_DEFAULT_LEASE_SECONDS = 60
_MAX_LEASES = 50_000


@shared
def _reserved(table: str, limit: int) -> tuple[ClauseElement, ClauseElement]:
    """The statements for all reserved rows, and for those with given ids."""
    row = jobs_table(table).c
    reserved = select(row.id, row.queue, row.attempts, row.reserved_at).where(row.reserved_at.is_not(None))
    return reserved.limit(limit), reserved.where(row.id.in_(bindparam("ids", expanding=True)))


class DatabaseQueues:
    """Each of the three reads has a client of its own, so that they can run at the same time."""

    def __init__(self, address: SqlAddress, table: str) -> None:
        refusal = JobsOnReplica(table).refusal
        self._discovery_client = SqlClient(address, table, deadline=15, replica_refusal=refusal)
        self._counts = DatabaseCounts(address, table)
        self._check_client = SqlClient(address, table, deadline=5, replica_refusal=refusal)
        self._discovery_budget = LoadBudget(_DISCOVERY_SHARE)
        self._leases: dict[str, Lease] = {}
        self._all_reserved, self._reserved_by_id = _reserved(table, _MAX_LEASES)
        self._payloads = Payloads(table, self._discovery_client.dialect)

    def discover(self) -> DiscoveryResult:
        return self._discovery_client.read(self._discover)

    def discovery_period(self, pace: Pace) -> float:
        if pace.idle and self._counts.budget.spacing <= pace.interval:
            return math.inf  # Each count shows whether a row is reserved.
        # Whatever it costs, each reservation has to be seen before it runs out.
        lease = _DEFAULT_LEASE_SECONDS if math.isinf(pace.shortest_lease) else pace.shortest_lease
        return max(min(self._discovery_budget.spacing, lease / 2, _MAX_PERIOD_SECONDS), 1)

    def count(self, queues: Collection[QueueKey], seconds_ahead: float = 0) -> QueueCounts:
        """Counts every queue in the table. `queues` gives their spelling, and goes first at the limit."""
        return self._counts.read(queues, seconds_ahead)

    def count_period(self, pace: Pace) -> float:
        return max(pace.interval, min(self._counts.budget.spacing, _MAX_PERIOD_SECONDS))

    def check_leases(self, check: LeaseCheck) -> LeaseReading:
        def read(reads: Reads) -> LeaseReading:
            ids = sorted(row_id for ids in check.rows.values() for row_id in ids)
            rows = [row for some in batches(ids) for row in reads.rows(self._reserved_by_id, ids=some)]
            ended, leases = reads.ended, self._leases_of(reads, rows)
            listings = (
                (queue, Listing(tuple(leases[queue]), row_ids=ids)) for queue, ids in check.rows.items()
            )
            return LeaseReading(started=reads.started, ended=ended, listings=tuple(listings))

        with urgently():
            return self._check_client.read(read)

    def close(self) -> None:
        for client in (self._discovery_client, self._counts.client, self._check_client):
            client.close()

    def _discover(self, reads: Reads) -> DiscoveryResult:
        rows = reads.rows(self._all_reserved, self._discovery_budget)
        ended, leases = reads.ended, self._leases_of(reads, rows)
        self._leases = {lease.key: lease for held in leases.values() for lease in held}
        whole = len(rows) < _MAX_LEASES
        listings = tuple(
            (queue, Listing(tuple(held), row_ids=None if whole else frozenset()))
            for queue, held in leases.items()
        )
        too_many = Unseen(
            "Some leases are not monitored", f"The limit is {_MAX_LEASES:,} leases for one table."
        )
        return DiscoveryResult(
            at=reads.started,
            queues=frozenset(() if whole else leases),
            leases=LeaseReading(started=reads.started, ended=ended, listings=listings, whole_store=whole),
            unseen=() if whole else (too_many,),
        )

    def _leases_of(self, reads: Reads, rows: Sequence[SqlRow]) -> dict[QueueKey, list[Lease]]:
        """A row's payload never changes, so it is read once for each reservation."""
        known = self._leases
        keyed = [(f"{row.id}/{row.attempts}@{row.reserved_at}", row) for row in rows]
        # SQLite keeps whatever is put in a column.
        keyed = [(key, row) for key, row in keyed if isinstance(row.reserved_at, int | float)]
        jobs = dict(self._payloads.read(reads, [row.id for key, row in keyed if key not in known]))
        leases = defaultdict(list)
        for key, (row_id, spelling, attempts, reserved_at) in keyed:
            queue = QueueKey("", self._counts.names.of(reads, str(spelling)))
            if key in known:
                leases[queue].append(known[key])
            elif row_id in jobs:
                lease = Lease(
                    key=key, stamp=float(reserved_at), job=jobs[row_id], attempt=attempts, row_id=row_id
                )
                leases[queue].append(lease)
        return leases
