"""One receiver's notices, in order and within a bound."""

from collections.abc import Iterable
from dataclasses import replace

from laravel_queue_exporter.model.notices import Notice

# Counted in alerts, since one notice can hold hundreds.
CAPACITY = 1000


class Outbox:
    """The first notice may be on its way, so it is never changed."""

    def __init__(self, notices: Iterable[Notice] = ()) -> None:
        self.notices = list(notices)
        self.coalesced = 0
        self._size = sum(len(notice.alerts) for notice in self.notices)

    @property
    def full(self) -> bool:
        return self._size >= CAPACITY

    def add(self, notice: Notice) -> None:
        self.notices.append(notice)
        self._size += len(notice.alerts)

    def remove_first(self) -> None:
        self._size -= len(self.notices.pop(0).alerts)

    def coalesce(self) -> None:
        """Keeps each group's last notice, which takes over the resolves of those before it."""
        latest: dict[str, Notice] = {}
        for notice in self.notices[1:]:
            earlier = latest.pop(notice.key, None)
            latest[notice.key] = _merged(earlier, notice) if earlier else notice
        kept = [*self.notices[:1], *latest.values()]
        self.coalesced += len(self.notices) - len(kept)
        self.notices, self._size = kept, sum(len(notice.alerts) for notice in kept)


def _merged(earlier: Notice, later: Notice) -> Notice:
    mentioned = {alert.fingerprint for alert in later.alerts}
    carried = (alert for alert in earlier.resolved if alert.fingerprint not in mentioned)
    return replace(later, alerts=(*later.alerts, *carried))
