"""PagerDuty's Events API v2."""

import time

from laravel_queue_exporter.alerting.delivery import http, wording
from laravel_queue_exporter.model.notifications import Notification
from laravel_queue_exporter.model.receivers import Receiver

_MAX_SUMMARY_CHARS, _MAX_FIELD_CHARS = 1024, 255
# This keeps an event far below the 512 kB that PagerDuty takes.
_MAX_DETAIL_CHARS = 4000


def send(receiver: Receiver, notification: Notification, page_url: str) -> None:
    event: dict[str, object] = {
        "routing_key": receiver.token,
        "dedup_key": f"laravel-queue-{notification.key}",
        "event_action": "trigger" if notification.firing else "resolve",
    }
    http.request(receiver.url, event | _incident(notification, page_url) if notification.firing else event)


def _incident(notification: Notification, page_url: str) -> dict[str, object]:
    first, *others = sorted(notification.firing, key=lambda alert: not alert.new_jobs)
    problem, labels = first.problem, first.labels
    source = labels.get("host") or labels.get("server") or labels.get("application")
    fields = {
        "source": source or "laravel-queue-exporter",
        "component": labels.get("queue"),
        "group": labels.get("application"),
        "class": problem.name,
    }
    # An SMS or a call includes only the summary.
    more = f" (and {len(others)} more)" if others else ""
    summary = f"{problem.name}{more}: {wording.description(first)} Fix: {problem.fix}"
    details = {**labels, "summary": problem.summary, "fix": problem.fix}
    if first.new_jobs:
        details["new_jobs"] = " ".join(first.new_jobs)
    details = {key: text[:_MAX_DETAIL_CHARS] for key, text in details.items()}
    links = {"Runbook": problem.runbook_url, "Status": page_url}
    return {
        "payload": {
            "summary": wording.one_line(summary, _MAX_SUMMARY_CHARS),
            "severity": problem.severity,
            "timestamp": wording.iso_time(problem.since or time.time()),
            **{key: wording.one_line(text, _MAX_FIELD_CHARS) for key, text in fields.items() if text},
            "custom_details": details | ({"alerts": wording.body(notification, page_url)} if others else {}),
        },
        "client": "laravel-queue-exporter",
        "client_url": page_url,
        "links": [{"href": url, "text": text} for text, url in links.items() if url],
    }
