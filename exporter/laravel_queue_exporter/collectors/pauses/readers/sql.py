"""The control keys of a database cache store."""

import time
from collections.abc import Collection

from sqlalchemy import ClauseElement, bindparam, select

from laravel_queue_exporter.clients.sql.client import Reads, SqlClient
from laravel_queue_exporter.clients.sql.load_budget import LoadBudget
from laravel_queue_exporter.clients.sql.statements import named_table, shared
from laravel_queue_exporter.collectors.pauses.readers.control_keys import MAX_CONTROL_KEYS, control_keys
from laravel_queue_exporter.model.addresses import SqlAddress

# With the prefix unknown, a search reads every key.
_SEARCH_SHARE = 0.0005
# This is less than the time that a stall takes to page.
_FAST_PERIOD_SECONDS = 120


@shared
def _statements(table: str) -> tuple[ClauseElement, ClauseElement]:
    """Those that search for control keys, and that ask for given keys."""
    row = named_table(table, "key", "expiration").c
    live = select(row.key).where(row.expiration > bindparam("now")).limit(MAX_CONTROL_KEYS)
    search = live.where(row.key.like("%illuminate:queue%") | row.key.like("%illuminate:foundation:down"))
    return search, live.where(row.key.in_(bindparam("keys", expanding=True)))


class DatabaseCacheKeys:
    """Asks for known keys by primary key, and searches for others as the load budget allows."""

    def __init__(self, address: SqlAddress, table: str) -> None:
        self._client = SqlClient(address, table, deadline=15)
        self._budget = LoadBudget(_SEARCH_SHARE)
        self._keys: frozenset[str] = frozenset()
        self._searched_at = float("-inf")
        self._search, self._by_key = _statements(table)

    def read(self, probes: Collection[str], *, fast: bool) -> frozenset[str]:
        def read(reads: Reads) -> frozenset[str]:
            spacing = min(self._budget.spacing, _FAST_PERIOD_SECONDS) if fast else self._budget.spacing
            if time.monotonic() >= self._searched_at + spacing:
                self._searched_at = time.monotonic()
                rows = reads.rows(self._search, self._budget, now=int(reads.started))
            else:
                rows = reads.rows(
                    self._by_key, now=int(reads.started), keys=[*self._keys, *control_keys(probes)]
                )
            return frozenset(control_keys(str(key) for (key,) in rows))

        self._keys = self._client.read(read)
        return self._keys

    def close(self) -> None:
        self._client.close()
