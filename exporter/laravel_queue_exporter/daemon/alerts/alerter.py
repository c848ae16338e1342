"""The daemon's alerting: evaluates each snapshot, logs what changes, and hands it to the receiver workers."""

import logging
import socket
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from laravel_queue_exporter.alerting.delivery.wording import one_line, subject
from laravel_queue_exporter.alerting.faults import Faults
from laravel_queue_exporter.alerting.problems import worst_first
from laravel_queue_exporter.alerting.tracker import AlertTracker
from laravel_queue_exporter.collectors.base.clock import Clock
from laravel_queue_exporter.collectors.base.task import Task
from laravel_queue_exporter.metrics.metric import Samples
from laravel_queue_exporter.model.notifications import SavedAlerts, SavedReceiver, TrackedAlert, fingerprint
from laravel_queue_exporter.model.receivers import Receiver
from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.model.snapshot import DeliveryView, Problem, Snapshot

if TYPE_CHECKING:
    from laravel_queue_exporter.daemon.alerts.receiver_worker import ReceiverWorker, RequestSave

log = logging.getLogger(__name__)

_STOP_SECONDS = 1


class Alerts:
    """`base_url` is None where no daemon serves the links. Then nothing is sent."""

    def __init__(
        self, settings: Settings, saved: SavedAlerts, base_url: str | None, request_save: "RequestSave"
    ) -> None:
        self._tracker = AlertTracker(settings, saved, socket.gethostname(), time.time())
        self._clock = Clock(time, saved.clock_offset, not_before=_last_time(saved))
        self._base_url = base_url or settings.external_url
        self._request_save = request_save
        self._evaluated = replace(saved, alerts=self._tracker.alerts, receivers={})
        self._workers: dict[str, ReceiverWorker] = {}
        if base_url and settings.receivers:
            from laravel_queue_exporter.daemon.alerts import receiver_worker

            self._workers = {
                key: receiver_worker.ReceiverWorker(
                    receiver, saved.receivers.get(key, SavedReceiver()), base_url, request_save
                )
                for key, receiver in _by_destination(settings.receivers)
            }
        for key, left in saved.receivers.items():
            if key not in self._workers and (left.open_groups or left.outbox):
                log.warning(
                    "The receiver %s was removed, or has another URL or key. Its open incidents (%d) and "
                    "unsent notifications (%d) cannot be sent to it. Close those incidents by hand.",
                    *(left.name, len(left.open_groups), len(left.outbox)),
                )

    @property
    def tasks(self) -> list[Task]:
        return [worker.task for worker in self._workers.values()]

    @property
    def faults(self) -> Faults:
        return self._tracker.faults

    def deliveries(self) -> tuple[DeliveryView, ...]:
        return tuple(worker.view() for worker in self._workers.values())

    def evaluate(self, snapshot: Snapshot, samples: Samples) -> tuple[Problem, ...]:
        before, now, offset = self._evaluated.alerts, self._clock.now(), self._clock.offset
        self._tracker.observe(snapshot, samples, self._base_url)
        alerts = self._tracker.alerts
        # Before any notification is written, so that a saved notification never lacks its alert.
        self._evaluated = SavedAlerts(
            clock_offset=offset, evaluated_at=snapshot.generated_at if alerts else 0, alerts=alerts
        )
        fired = {alert.fingerprint: alert for alert in alerts if alert.fired}
        for worker in self._workers.values():
            worker.dispatch(fired, now, snapshot.generated_at - now)
        if _states(before) != _states(alerts):
            _log_changes({alert.fingerprint: alert for alert in before if alert.fired}, fired)
            self._request_save(0)
        return worst_first(alert.problem for alert in alerts)

    def save(self) -> SavedAlerts:
        receivers = {key: worker.save() for key, worker in self._workers.items()}
        return replace(self._evaluated, receivers=receivers)

    def finish_sending(self) -> None:
        """A notification that is on its way would otherwise be sent again after the restart."""
        give_up_at = time.monotonic() + _STOP_SECONDS
        for worker in self._workers.values():
            worker.wait_until_idle(give_up_at - time.monotonic())


def _last_time(saved: SavedAlerts) -> float:
    """No interval may start in the future, if the clock was set back during a stop."""
    groups = (group for receiver in saved.receivers.values() for group in receiver.open_groups)
    return max([saved.evaluated_at - saved.clock_offset, *(group.at for group in groups)])


def _by_destination(receivers: Sequence[Receiver]) -> Iterator[tuple[str, Receiver]]:
    """Keys that outlast renaming and reordering. An incident belongs to its routing key, not to a token."""
    seen: Counter[str] = Counter()
    for receiver in receivers:
        key = (receiver.token or "") if receiver.type == "pagerduty" else ""
        digest = fingerprint({"type": receiver.type, "url": receiver.url, "key": key})
        seen[digest] += 1
        yield f"{digest}-{seen[digest]}", receiver


def _states(alerts: list[TrackedAlert]) -> set[tuple[object, ...]]:
    return {(*alert.labels.values(), alert.problem.state) for alert in alerts}


def _log_changes(before: dict[str, TrackedAlert], after: dict[str, TrackedAlert]) -> None:
    for key, alert in after.items():
        if key not in before:
            problem = alert.problem
            log.log(
                logging.INFO if problem.severity == "info" else logging.WARNING,
                "Alert firing: %s %s: %s Fix: %s Runbook: %s",
                problem.severity,
                problem.name,
                one_line(problem.summary),
                problem.fix,
                problem.runbook_url,
            )
    for key, alert in before.items():
        if key not in after:
            log.info("Alert resolved: %s", subject(alert))
