"""The job locks of a database cache store."""

from collections.abc import Iterable

from sqlalchemy import ClauseElement, bindparam, func, or_, select

from laravel_queue_exporter.clients.sql.client import Reads, SqlClient
from laravel_queue_exporter.clients.sql.load_budget import LoadBudget
from laravel_queue_exporter.clients.sql.replicas import locks_on_replica
from laravel_queue_exporter.clients.sql.statements import named_table, shared
from laravel_queue_exporter.model.addresses import SqlAddress
from laravel_queue_exporter.model.locks import MARKERS, MAX_KEY_LENGTH, MAX_LOCKS, HeldLock, LocksReading

_SHARE = 0.001
_MAX_SPACING_SECONDS = 900
# A table cannot hold a lock with no expiry, so Laravel gives it a day.
_DAY_SECONDS = 86_400
# With less time left, such a lock looks the same as one that was given some hours on purpose.
_MIN_SECONDS_LEFT = _DAY_SECONDS / 2
_CLOCK_SKEW_SECONDS = 300
_NEW_SECONDS = 5


@shared
def _live(table: str) -> ClauseElement:
    row = named_table(table, "key", "owner", "expiration").c
    return (
        select(func.substr(row.key, 1, MAX_KEY_LENGTH + 1), func.substr(row.owner, 1, 64), row.expiration)
        .where(row.expiration > bindparam("now"))
        .where(or_(*(row.key.like(f"%{marker}%") for marker in MARKERS.values())))
        .order_by(row.key.like(f"%{MARKERS['unique']}%"), row.expiration <= bindparam("soon"), row.expiration)
        .limit(MAX_LOCKS + 1)
    )


class DatabaseLocks:
    """Reads the live locks, as often as the load budget allows. Expired rows linger, and are left out."""

    scanned_once = True

    def __init__(self, address: SqlAddress, table: str) -> None:
        self._client = SqlClient(address, table, deadline=15, replica_refusal=locks_on_replica)
        self._budget = LoadBudget(_SHARE)
        self._live = _live(table)

    @property
    def spacing(self) -> float:
        return min(self._budget.spacing, _MAX_SPACING_SECONDS)

    def offer(self, keys: Iterable[str], scan_ended: bool) -> None:  # noqa: FBT001
        """Does nothing, because only Redis keys are found by a scan."""

    def read(self) -> LocksReading:
        return self._client.read(self._read)

    def close(self) -> None:
        self._client.close()

    def _read(self, reads: Reads) -> LocksReading:
        now = int(reads.started)
        rows = reads.rows(self._live, self._budget, now=now, soon=now + int(_MIN_SECONDS_LEFT))
        locks = tuple(
            HeldLock(
                key=str(key),
                owner=str(owner),
                endless=_MIN_SECONDS_LEFT < expiration - now <= _DAY_SECONDS + _CLOCK_SKEW_SECONDS,
                just_taken=expiration - now > _DAY_SECONDS - _NEW_SECONDS,
            )
            for key, owner, expiration in rows[:MAX_LOCKS]
            if isinstance(expiration, int | float)
        )
        return LocksReading(locks=locks, capped=len(rows) > MAX_LOCKS)
