"""The daemon's alerting: judges each snapshot, logs what changes, and hands it to the receivers' couriers."""

import logging
import socket
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from laravel_queue_exporter.alerting.alert_watch import AlertWatch
from laravel_queue_exporter.alerting.delivery.wording import one_line, subject
from laravel_queue_exporter.alerting.problems import worst_first
from laravel_queue_exporter.daemon.scheduler import Task
from laravel_queue_exporter.metrics.metric import Samples
from laravel_queue_exporter.model.notices import AlertMemory, ReceiverMemory, TrackedAlert, fingerprint
from laravel_queue_exporter.model.receivers import Receiver
from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.model.snapshot import DeliveryView, Problem, Snapshot

if TYPE_CHECKING:
    from laravel_queue_exporter.daemon.alert_courier import Courier, Save

log = logging.getLogger(__name__)

_STOP_SECONDS = 1


class Alerts:
    """`base_url` is None where no daemon serves the links. Then nothing is sent."""

    def __init__(self, settings: Settings, memory: AlertMemory, base_url: str | None, save: "Save") -> None:
        self._watch = AlertWatch(settings, memory, socket.gethostname(), time.time())
        self._base_url = base_url or settings.external_url
        self._save = save
        self._judged = replace(memory, alerts=self._watch.alerts, receivers={})
        self._couriers: dict[str, Courier] = {}
        if base_url and settings.receivers:
            from laravel_queue_exporter.daemon import alert_courier

            self._couriers = {
                key: alert_courier.Courier(
                    receiver, memory.receivers.get(key, ReceiverMemory()), base_url, save
                )
                for key, receiver in _by_destination(settings.receivers)
            }
        for key, left in memory.receivers.items():
            if key not in self._couriers and (left.open_groups or left.outbox):
                log.warning(
                    "The receiver %s was removed, or has another URL or key. What it had open (%d) or "
                    "waiting (%d) cannot be delivered there: close those incidents by hand.",
                    *(left.name, len(left.open_groups), len(left.outbox)),
                )

    @property
    def tasks(self) -> list[Task]:
        return [courier.task for courier in self._couriers.values()]

    def deliveries(self) -> tuple[DeliveryView, ...]:
        return tuple(courier.view() for courier in self._couriers.values())

    def judge(self, snapshot: Snapshot, samples: Samples) -> tuple[Problem, ...]:
        before, now = self._judged.alerts, snapshot.generated_at
        self._watch.observe(snapshot, samples, self._base_url)
        alerts = self._watch.alerts
        # Before any notice is written, so that a saved notice never lacks its alert.
        self._judged = AlertMemory(evaluated_at=now if alerts else 0, alerts=alerts)
        fired = {alert.fingerprint: alert for alert in alerts if alert.fired}
        for courier in self._couriers.values():
            courier.dispatch(fired, now)
        if _states(before) != _states(alerts):
            _log_changes({alert.fingerprint: alert for alert in before if alert.fired}, fired)
            self._save(0)
        return worst_first(alert.problem for alert in alerts)

    def memory(self) -> AlertMemory:
        receivers = {key: courier.memory() for key, courier in self._couriers.items()}
        return replace(self._judged, receivers=receivers)

    def finish_sending(self) -> None:
        """A notice that is on its way would otherwise be sent again after the restart."""
        give_up_at = time.monotonic() + _STOP_SECONDS
        for courier in self._couriers.values():
            courier.wait_until_idle(give_up_at - time.monotonic())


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
