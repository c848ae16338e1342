"""The bounded queue of notifications that wait for one receiver, and the order in which they are tried."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from laravel_queue_exporter.model.notifications import Notification

# Counted in alerts, because one notification can hold hundreds. No single one may fill it.
CAPACITY = 1000
_MAX_WEIGHT = 250
# After so many failures of a notification, a later one of its group is tried, to find out what is at fault.
_FAILURES_FOR_A_PROBE = 5
# A notification is given up when the receiver has so often accepted others between two of its failures.
_MAX_PASSED_OVER = 10


@dataclass(slots=True, eq=False)
class Entry:
    """A notification and how it has fared. Only the notification is saved."""

    notification: Notification
    key: str
    failures: int = 0
    failed_at: int = 0  # The number of the attempt.
    passed_over: int = 0
    accepted_early: bool = False  # It is sent again if an earlier one of its group is accepted after all.

    def note_failure(self, attempt: int, last_accepted: int) -> None:
        self.passed_over += 0 < self.failed_at < last_accepted
        self.failed_at = attempt
        self.failures += 1

    def mark(self, *, accepted_early: bool) -> None:
        self.accepted_early = accepted_early


class Outbox:
    """Groups take turns, and each keeps its order.

    An error does not show whether the receiver or the notification is at fault. So a notification is given
    up only on evidence: the receiver refused it, accepted another, and refused it again.
    """

    def __init__(self, notifications: Iterable[Notification] = ()) -> None:
        self.coalesced = 0
        self._entries = [Entry(each, each.key) for each in notifications]
        self._size = sum(map(_weight, self._entries))
        self._attempts = self._accepted_at = 0

    @property
    def notifications(self) -> list[Notification]:
        return [entry.notification for entry in self._entries]

    @property
    def full(self) -> bool:
        return self._size >= CAPACITY

    @property
    def has_untried(self) -> bool:
        return any(not (entry.failures or entry.accepted_early) for entry in self._entries)

    def add(self, notification: Notification) -> None:
        self._entries.append(Entry(notification, notification.key))
        self._size += _weight(self._entries[-1])

    def next_in_turn(self) -> Entry | None:
        """Of the first in each group, the one that has waited longest for an attempt."""
        firsts: dict[str, Entry] = {}
        for entry in self._entries:
            firsts.setdefault(entry.key, entry)
        return min(firsts.values(), key=lambda entry: entry.failed_at, default=None)

    def probe_after(self, failed: Entry) -> Entry | None:
        """A later one of the group to try at once, before a receiver that was down can come back."""
        group = self._group_of(failed)
        later = min(group[1:], key=lambda entry: entry.failures, default=None)
        due = later and group[0] is failed and failed.failures >= _FAILURES_FOR_A_PROBE * (later.failures + 1)
        return later if due else None

    def note_accepted(self, entry: Entry) -> None:
        self._accepted_at = self._attempts = self._attempts + 1
        group = self._group_of(entry)
        if entry in group[1:]:
            entry.mark(accepted_early=True)
            return
        for later in group:
            later.mark(accepted_early=False)
        self.remove(entry)

    def note_failed(self, entry: Entry) -> bool:
        """Returns whether the notification has been shown to be at fault."""
        self._attempts += 1
        entry.note_failure(self._attempts, self._accepted_at)
        overtaken = any(later.accepted_early for later in self._group_of(entry))
        return overtaken or entry.passed_over >= _MAX_PASSED_OVER

    def remove(self, entry: Entry) -> None:
        """It may have been coalesced while it was being sent."""
        if entry in self._entries:
            self._entries.remove(entry)
            self._size -= _weight(entry)
        if (group := self._group_of(entry)) and group[0].accepted_early:
            self.remove(group[0])

    def coalesce(self) -> None:
        """Keeps each group's last notification, and moves the resolved alerts of earlier ones into it."""
        latest: dict[str, Entry] = {}
        for entry in self._entries:
            earlier = latest.pop(entry.key, None)
            latest[entry.key] = _merged(earlier, entry) if earlier else entry
        self.coalesced += len(self._entries) - len(latest)
        self._entries, self._size = list(latest.values()), sum(map(_weight, latest.values()))

    def _group_of(self, entry: Entry) -> list[Entry]:
        return [each for each in self._entries if each.key == entry.key]


def _weight(entry: Entry) -> int:
    return min(len(entry.notification.alerts), _MAX_WEIGHT)


def _merged(earlier: Entry, later: Entry) -> Entry:
    alerts = later.notification.alerts
    mentioned = {alert.fingerprint for alert in alerts}
    carried = (alert for alert in earlier.notification.resolved if alert.fingerprint not in mentioned)
    return Entry(replace(later.notification, alerts=(*alerts, *carried)), later.key)
