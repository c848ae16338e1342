"""The errors for tables that must not be read on a replica."""

from sqlalchemy import ClauseElement, select

from laravel_queue_exporter.clients.sql.client import Reads
from laravel_queue_exporter.clients.sql.statements import named_table, shared
from laravel_queue_exporter.model.errors import MissingTableError, SourceError


class JobsOnReplica:
    """Most apps have an empty `jobs` table that they never use, so an empty one counts as missing."""

    def __init__(self, table: str) -> None:
        self._table = table
        self._in_use = False

    def refusal(self, reads: Reads) -> SourceError:
        self._in_use = self._in_use or bool(reads.rows(_any_row(self._table)))
        why = _why("finished jobs look held")
        return SourceError(why) if self._in_use else MissingTableError(f"{self._table} is empty, and {why}")


def batches_on_replica(_reads: Reads) -> SourceError:
    """The table counts as missing, which is not an outage unless the settings name it."""
    return MissingTableError(_why("finished batches look stuck"))


def locks_on_replica(_reads: Reads) -> SourceError:
    return SourceError(_why("released locks look orphaned"))


@shared
def _any_row(table: str) -> ClauseElement:
    return select(named_table(table, "id")).limit(1)


def _why(harm: str) -> str:
    return f"the server is a replica (it is read-only), whose lag makes {harm}; only a primary is read"
