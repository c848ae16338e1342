"""The alert that `test-alert` sends."""

import socket
import time
from dataclasses import replace
from typing import get_args

from laravel_queue_exporter.alerting.delivery.http import as_failure
from laravel_queue_exporter.alerting.delivery.senders import send
from laravel_queue_exporter.model.notifications import Notification, TrackedAlert
from laravel_queue_exporter.model.receivers import Receiver
from laravel_queue_exporter.model.snapshot import Problem, Severity


class TestAlertSender:
    """One test alert, at the worst severity that the receiver takes. Each step returns its error, or None."""

    def __init__(self, receiver: Receiver, base_url: str) -> None:
        self.receiver = receiver
        self._base_url = base_url
        problem = Problem(
            name="LaravelQueueTestAlert",
            severity=next(severity for severity in get_args(Severity) if severity in receiver.severities),
            labels={"receiver": receiver.name},
            summary="This is a test of laravel-queue-exporter's alerts. Nothing is wrong.",
            fix="Nothing to do: it resolves by itself.",
            since=time.time(),
        )
        self._alert = TrackedAlert(problem=problem, host=socket.gethostname(), fired=True)

    def fire(self) -> str | None:
        return self._send(self._alert)

    def resolve(self) -> str | None:
        return self._send(replace(self._alert, ended_at=time.time()))

    def _send(self, alert: TrackedAlert) -> str | None:
        try:
            send(
                self.receiver,
                Notification(at=time.time(), labels=alert.labels, alerts=(alert,)),
                self._base_url,
            )
        except Exception as error:  # noqa: BLE001 - the other receivers' alerts must still be resolved
            return str(as_failure(error))
        return None
