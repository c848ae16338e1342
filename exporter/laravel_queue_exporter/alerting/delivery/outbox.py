"""The bounded queue of notifications that wait for one receiver."""

from collections.abc import Iterable
from dataclasses import replace

from laravel_queue_exporter.model.notifications import Notification

# Counted in alerts, because one notification can hold hundreds.
CAPACITY = 1000


class Outbox:
    """The first notification may be in the middle of being sent, so it is never changed."""

    def __init__(self, notifications: Iterable[Notification] = ()) -> None:
        self.notifications = list(notifications)
        self.coalesced = 0
        self._size = sum(len(notification.alerts) for notification in self.notifications)

    @property
    def full(self) -> bool:
        return self._size >= CAPACITY

    def add(self, notification: Notification) -> None:
        self.notifications.append(notification)
        self._size += len(notification.alerts)

    def remove_first(self) -> None:
        self._size -= len(self.notifications.pop(0).alerts)

    def coalesce(self) -> None:
        """Keeps each group's last notification, and moves the resolved alerts of earlier ones into it."""
        latest: dict[str, Notification] = {}
        for notification in self.notifications[1:]:
            earlier = latest.pop(notification.key, None)
            latest[notification.key] = _merged(earlier, notification) if earlier else notification
        kept = [*self.notifications[:1], *latest.values()]
        self.coalesced += len(self.notifications) - len(kept)
        self.notifications, self._size = kept, sum(len(notification.alerts) for notification in kept)


def _merged(earlier: Notification, later: Notification) -> Notification:
    mentioned = {alert.fingerprint for alert in later.alerts}
    carried = (alert for alert in earlier.resolved if alert.fingerprint not in mentioned)
    return replace(later, alerts=(*later.alerts, *carried))
