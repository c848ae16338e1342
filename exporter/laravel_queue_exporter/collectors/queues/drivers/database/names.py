"""Gives one name to the spellings that a table takes for one queue.

MySQL's usual collations ignore case, accents and trailing spaces, so a worker of `mail` takes `Mail` too.
"""

import unicodedata
from collections.abc import Iterable

from sqlalchemy import ClauseElement, bindparam, select

from laravel_queue_exporter.clients.sql.client import Reads
from laravel_queue_exporter.clients.sql.statements import shared
from laravel_queue_exporter.collectors.queues.drivers.database.payloads import jobs_table

_MAX_ANSWERS = 20_000


@shared
def _comparison(table: str) -> ClauseElement:
    queue = jobs_table(table).c.queue
    return select(queue == bindparam("name")).where(queue == bindparam("spelling")).limit(1)


class QueueNames:
    """The server is asked once about each pair of names that look alike. Threads share this."""

    def __init__(self, table: str) -> None:
        self._comparison = _comparison(table)
        self._known: list[str] = []
        self._by_look: dict[str, list[str]] = {}
        self._answers: dict[tuple[str, str], bool] = {}

    def note_known(self, names: Iterable[str]) -> None:
        """Of several spellings, the first here is the queue's name."""
        if (known := list(names)) != self._known:
            by_look: dict[str, list[str]] = {}
            for name in known:
                by_look.setdefault(_look(name), []).append(name)
            self._known, self._by_look = known, by_look

    def of(self, reads: Reads, spelling: str) -> str:
        alike = self._by_look.get(_look(spelling), ())
        return next(
            (name for name in alike if name == spelling or self._same(reads, name, spelling)), spelling
        )

    def second_names(self, reads: Reads) -> list[str]:
        """The known names that are another known queue's."""
        later = (name for _, *others in self._by_look.values() for name in others)
        return [name for name in later if self.of(reads, name) != name]

    def _same(self, reads: Reads, name: str, spelling: str) -> bool:
        answers = self._answers = self._answers if len(self._answers) < _MAX_ANSWERS else {}
        if (name, spelling) not in answers:
            # It takes a row to compare by the column's collation.
            for (same,) in reads.rows(self._comparison, name=name, spelling=spelling):
                answers[name, spelling] = bool(same)
        return answers.get((name, spelling), False)


def _look(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.rstrip(" ").casefold())
    return letters if letters.isascii() else "".join(c for c in letters if not unicodedata.combining(c))
