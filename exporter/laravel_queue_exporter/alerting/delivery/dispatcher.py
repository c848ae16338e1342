"""Routes and groups alerts for one receiver, and queues a notification when a group changes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from laravel_queue_exporter.alerting.conditions import matches
from laravel_queue_exporter.alerting.delivery.new_jobs import with_markers, with_new_jobs
from laravel_queue_exporter.alerting.delivery.outbox import Outbox
from laravel_queue_exporter.model.notifications import Notification, SavedReceiver, TrackedAlert, fingerprint
from laravel_queue_exporter.model.receivers import Receiver

_CRITICAL_REPEAT_SECONDS = 4 * 3600

# The key is the alert's fingerprint.
Alerts = Mapping[str, TrackedAlert]


class Dispatcher:
    """Compares the open alerts with what the receiver was told, so a change that must wait is never lost.

    It has no I/O and no clock.
    """

    def __init__(self, receiver: Receiver, saved: SavedReceiver) -> None:
        self.outbox = Outbox(saved.outbox)
        self._receiver = receiver
        self._told = {group.key: group for group in saved.open_groups}
        self._clock_offset = 0.0

    def saved_state(self) -> SavedReceiver:
        return SavedReceiver(
            name=self._receiver.name,
            open_groups=list(self._told.values()),
            outbox=list(self.outbox.notifications),
        )

    def dispatch(self, alerts: Alerts, now: float, clock_offset: float = 0) -> bool:
        """Returns whether it added a notification to the outbox.

        `now` never steps. With `clock_offset` added, it is the time on the wall clock.
        """
        self._clock_offset = clock_offset
        if self.outbox.full:
            self.outbox.coalesce()
        members: dict[str, dict[str, TrackedAlert]] = defaultdict(dict)
        groups = dict(self._told)
        for identity, alert in alerts.items():
            if alert.fired and self._is_routed(alert):
                labels = self._group_labels(alert)
                key = identity if self._receiver.group_by is None else fingerprint(labels)
                members[key][identity] = alert
                groups.setdefault(key, Notification(at=now, labels=labels, alerts=()))
        waiting = {notification.key for notification in self.outbox.notifications}
        wrote = False
        for key, told in sorted(groups.items(), key=lambda item: not _is_critical(item[1])):
            if self.outbox.full:
                break
            wrote |= self._update(key, told, members[key], now, may_repeat=key not in waiting)
        return wrote

    def _update(self, key: str, told: Notification, members: Alerts, now: float, *, may_repeat: bool) -> bool:
        known = {alert.fingerprint: alert for alert in told.alerts}
        # A silenced alert opens no incident. If one is already open, it stays open until the alert ends.
        still_open = {
            identity: with_new_jobs(alert, known.get(identity), now)
            for identity, alert in members.items()
            if identity in known or alert.problem.state == "firing"
        }
        new = any(identity not in known or alert.new_jobs for identity, alert in still_open.items())
        mirrors = self._receiver.mirrors_alerts
        if mirrors:
            still_open = {alert.fingerprint: alert for alert in with_markers(still_open, known)}
        ended = [
            replace(alert, ended_at=now + self._clock_offset)
            for identity, alert in known.items()
            if identity not in still_open
        ]
        quiet_for = now - told.at
        may_send = not known or _is_critical(told) or quiet_for >= self._receiver.group_interval
        repeatable = any(mirrors or alert.problem.state == "firing" for alert in still_open.values())
        repeats = may_repeat and repeatable and 0 < self._repeat_seconds(told) <= quiet_for
        if not (repeats or (may_send and (new or ended))):
            return False
        if not self._receiver.send_resolved:
            ended = []
        writes = bool(repeats or new or ended)
        group = replace(told, at=now if writes else told.at, alerts=tuple(still_open.values()))
        if still_open:
            self._told[key] = group
        else:
            del self._told[key]
        if writes:
            self.outbox.add(replace(group, alerts=(*group.alerts, *ended)))
        return writes

    def _is_routed(self, alert: TrackedAlert) -> bool:
        return alert.problem.severity in self._receiver.severities and matches(
            self._receiver.match, alert.labels
        )

    def _group_labels(self, alert: TrackedAlert) -> dict[str, str]:
        if self._receiver.group_by is None:
            return alert.labels
        # A critical alert must not join a warning's incident, and two machines must not share one.
        names = {*self._receiver.group_by, "severity", "host"}
        return {name: text for name, text in alert.labels.items() if name in names}

    def _repeat_seconds(self, group: Notification) -> float:
        if self._receiver.repeat_interval is None:
            return _CRITICAL_REPEAT_SECONDS if _is_critical(group) else 0
        return self._receiver.repeat_interval


def _is_critical(group: Notification) -> bool:
    return group.labels.get("severity") == "critical"
