"""What a reader has asked to see. It lives in the URL, so it needs no JavaScript and can be shared."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar
from urllib.parse import urlencode

from laravel_queue_exporter.model.snapshot import QueueView
from laravel_queue_exporter.model.text import printable

_Row = TypeVar("_Row")
# The rows of each list that are shown until the reader asks for all.
SHOWN = {
    "alerts": 6,
    "jobs": 4,
    "breaches": 3,
    "unverified": 3,
    "queues": 15,
    "timers": 3,
    "workers": 6,
    "failures": 5,
    "applications": 10,
    "sources": 40,
    "settings": 200,
}


@dataclass(frozen=True, slots=True)
class Listing(Generic[_Row]):
    """The first rows of a list, and the link that shows all of them or goes back."""

    name: str
    rows: Sequence[_Row]
    total: int
    link: str | None


class Selection(NamedTuple):
    """A filter, and the lists that are shown in full."""

    text: str = ""
    in_full: frozenset[str] = frozenset()

    @classmethod
    def of(cls, text: str, in_full: Iterable[str]) -> "Selection":
        return cls(printable(text.strip()), frozenset(SHOWN.keys() & in_full))

    def matches(self, queue: QueueView) -> bool:
        """By the queue's full name, or by the class or uuid of a job that was seen on it."""
        if not self.text:
            return True
        names = [f"{queue.application}/{queue.connection}/{queue.queue}"]
        names += (each.job_class for each in queue.job_classes)
        for jobs in (queue.leases, queue.breaches, queue.unverified):
            names += (f"{job.job_class} {job.uuid or ''}" for job in jobs)
        return self.matches_name(" ".join(names))

    def matches_name(self, name: str) -> bool:
        return self.text.casefold() in printable(name).casefold()

    def listing(self, name: str, rows: Sequence[_Row]) -> Listing[_Row]:
        if len(rows) <= SHOWN[name]:
            return Listing(name, rows, len(rows), None)
        query = [("q", self.text)] if self.text else []
        query += [("all", each) for each in sorted(self.in_full ^ {name})]
        shown = rows if name in self.in_full else rows[: SHOWN[name]]
        return Listing(name, shown, len(rows), f"./?{urlencode(query)}#{name}")
