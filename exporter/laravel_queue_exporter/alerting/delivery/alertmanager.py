"""Sends in Alertmanager's two formats: its API v2, and the body of its webhook."""

import math
import time
from collections.abc import Sequence

from laravel_queue_exporter.alerting.delivery import http, wording
from laravel_queue_exporter.model.notifications import Notification, TrackedAlert
from laravel_queue_exporter.model.receivers import Receiver

_API_PATH = "/api/v2/alerts"
# Alertmanager resolves an alert that is not sent again in time. This covers a restart of the daemon or host.
_VALID_SECONDS = 15 * 60
_NOT_ENDED = "0001-01-01T00:00:00Z"


def send_to_api(receiver: Receiver, notification: Notification, page_url: str) -> None:
    expires = wording.iso_time(time.time() + _VALID_SECONDS)
    base, _, query = receiver.url.partition("?")
    url = base.rstrip("/").removesuffix(_API_PATH) + _API_PATH + (query and f"?{query}")
    http.request(url, [_alert(alert, page_url, expires) for alert in notification.alerts], receiver.token)


def send_to_webhook(receiver: Receiver, notification: Notification, page_url: str) -> None:
    body = {
        "version": "4",
        "groupKey": notification.key,
        "truncatedAlerts": 0,
        "status": "firing" if notification.firing else "resolved",
        "receiver": receiver.name,
        "groupLabels": notification.labels,
        "commonLabels": _common([alert.labels for alert in notification.alerts]),
        "commonAnnotations": _common([_annotations(alert) for alert in notification.alerts]),
        "externalURL": page_url,
        "alerts": [
            _alert(alert, page_url, _NOT_ENDED)
            | {"status": "resolved" if alert.ended_at else "firing", "fingerprint": alert.fingerprint}
            for alert in notification.alerts
        ],
    }
    http.request(receiver.url, body, receiver.token)


def _alert(alert: TrackedAlert, page_url: str, ends_while_firing: str) -> dict[str, object]:
    # Alertmanager refuses an end before the start, which can happen if the clock was set back.
    since = min(alert.problem.since or math.inf, alert.ended_at or math.inf, time.time())
    return {
        "labels": alert.labels,
        "annotations": _annotations(alert),
        "startsAt": wording.iso_time(since),
        "endsAt": wording.iso_time(alert.ended_at) if alert.ended_at else ends_while_firing,
        "generatorURL": page_url,
    }


def _annotations(alert: TrackedAlert) -> dict[str, str]:
    problem = alert.problem
    runbook = {"runbook_url": problem.runbook_url} if problem.runbook_url else {}
    return {
        "summary": wording.subject(alert),
        "description": wording.one_line(wording.description(alert)),
        "fix": problem.fix,
        **runbook,
        **({"new_jobs": wording.one_line(" ".join(alert.new_jobs), 4000)} if alert.new_jobs else {}),
    }


def _common(mappings: Sequence[dict[str, str]]) -> dict[str, str]:
    return {key: text for key, text in mappings[0].items() if all(each.get(key) == text for each in mappings)}
