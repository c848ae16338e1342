"""Decides which counter series are served to scrapers as zero.

`increase()` needs a sample from before an event, but most series exist only after their first one. So a new
series is held at zero until every scraper has stored that. All scrapers get the same answer: they cannot
always be told apart, and a zero after the real value would be read as a reset, and counted twice.
"""

from laravel_queue_exporter.metrics.lifetimes import Lifetimes
from laravel_queue_exporter.model.publication import Family, Publication
from laravel_queue_exporter.web.scrapers import Scrapers

# Two scrapes at an interval of a minute, and some slack.
MAX_HOLD_SECONDS = 150
# Nothing is seen to end while a source of its application stays down, so the absent series need a limit.
MAX_ABSENT = 100_000

Labels = tuple[str, ...]
# The key is a family's header.
Held = dict[bytes, frozenset[Labels]]


class NewSeries:
    """All its work is done at a scrape, and little unless a series has come or gone since the last one."""

    def __init__(self, now: float) -> None:
        self._scrapers = Scrapers()
        self._scraped_at = now
        self._families: dict[bytes, _History] = {}

    def held(self, publication: Publication, scraper: int, now: float) -> Held:
        """Notes a scrape, and gives the series whose values it must replace with zero."""
        # What was counted long before a scraper's first visit must not look like a burst to it.
        watched = scraper in self._scrapers or now - self._scraped_at <= MAX_HOLD_SECONDS
        served = max(self._scrapers.note(scraper, now), now - MAX_HOLD_SECONDS)
        self._scraped_at = now
        current = {family.header: family for family in publication.families if family.is_cumulative}
        for header in current.keys() - self._families.keys():
            self._families[header] = _History(current[header].label_names)
        lifetimes, held = Lifetimes(publication.snapshot), {}
        for header, history in self._families.items():
            family = current.get(header)
            history.update(family.labels if family else [], now if watched else None)
            history.forget_ended(lifetimes)
            history.release(served)
            if family and (series := history.held_above_zero(family)):
                held[header] = series
        return held


class _History:
    """What scrapers have been shown of one metric."""

    def __init__(self, label_names: tuple[str, ...]) -> None:
        self._label_names = label_names
        self._present: list[Labels] = []
        self._held_since: dict[Labels, float] = {}
        # Their real values have been served. Each has its application and queue, and the oldest is first.
        self._absent: dict[Labels, tuple[str | None, str | None]] = {}

    def update(self, present: list[Labels], hold_from: float | None) -> None:
        if present is self._present:
            return
        before, after = set(self._present), set(present)
        self._present = present
        for labels in before - after:
            # One that goes while it is held is new again when it comes back.
            if self._held_since.pop(labels, None) is None:
                named = dict(zip(self._label_names, labels, strict=False))
                self._absent[labels] = named.get("application"), named.get("queue")
        for labels in after - before:
            if self._absent.pop(labels, None) is None and hold_from is not None:
                self._held_since[labels] = hold_from

    def forget_ended(self, lifetimes: Lifetimes) -> None:
        kept = [entry for entry in self._absent.items() if not lifetimes.has_ended(*entry[1])]
        if len(self._absent) > min(len(kept), MAX_ABSENT):
            self._absent = dict(kept[-MAX_ABSENT:])

    def release(self, served: float) -> None:
        self._held_since = {labels: since for labels, since in self._held_since.items() if since > served}

    def held_above_zero(self, family: Family) -> frozenset[Labels]:
        if not self._held_since:
            return frozenset()
        series = zip(family.labels, family.values, strict=True)
        return frozenset(labels for labels, value in series if value and labels in self._held_since)
