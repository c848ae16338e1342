"""The text of a notification. Names come from storage, so line breaks in them are escaped."""

from bisect import bisect_left
from collections.abc import Callable

from laravel_queue_exporter.alerting.problem_labels import own_labels, user_labels_text
from laravel_queue_exporter.model.notifications import Notification, TrackedAlert
from laravel_queue_exporter.model.quantities import utc
from laravel_queue_exporter.model.text import printable

# Nobody reads more, even where a service would take it.
_MAX_LISTED = 5
_MAX_JOBS_NAMED = 10


def one_line(text: str, max_chars: int = 2000) -> str:
    escaped = printable(text)
    return escaped if len(escaped) <= max_chars else escaped[: max_chars - 3] + "..."


def iso_time(timestamp: float) -> str:
    return utc(timestamp).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def subject(alert: TrackedAlert) -> str:
    place = "/".join(filter(None, own_labels(alert.problem).values()))
    return one_line(f"{alert.problem.name} {place}{f' on {alert.host}' if alert.host else ''}", 200)


def description(alert: TrackedAlert) -> str:
    if not alert.new_jobs:
        return alert.problem.summary
    unnamed = len(alert.new_jobs) - _MAX_JOBS_NAMED
    more = f" and {unnamed} more" if unnamed > 0 else ""
    return f"{alert.problem.summary} New jobs: {', '.join(alert.new_jobs[:_MAX_JOBS_NAMED])}{more}."


def news_first(notification: Notification) -> list[TrackedAlert]:
    """The firing alerts. Those with new jobs and the newest come first, because they caused it."""
    return sorted(notification.firing, key=lambda alert: (not alert.new_jobs, -(alert.problem.since or 0)))


def title(notification: Notification) -> str:
    first, *others = notification.firing or notification.resolved
    state = first.problem.severity.upper() if notification.firing else "RESOLVED"
    return f"[{state}] {subject(first)}{f' and {len(others)} more' if others else ''}"


def body(notification: Notification, page_url: str, fits: Callable[[str], bool] = lambda _text: True) -> str:
    """The fullest text that `fits`. Alerts lose their details before they lose their mention."""
    for in_full, named in (*((count, _MAX_LISTED) for count in range(_MAX_LISTED, 0, -1)), (1, 0)):
        if fits(text := _body(notification, page_url, in_full, named)):
            return text
    return cut(text, fits)


def cut(text: str, fits: Callable[[str], bool]) -> str:
    """As much of the text's start as `fits`, and at least an ellipsis."""
    if fits(text):
        return text
    too_long = bisect_left(range(len(text)), x=True, key=lambda length: not fits(f"{text[:length]}..."))
    return f"{text[: max(too_long - 1, 0)]}..."


def _body(notification: Notification, page_url: str, in_full: int, named: int) -> str:
    firing = news_first(notification)
    paragraphs = [_paragraph(alert) for alert in firing[:in_full]]
    lines = [f"Firing: {subject(alert)}" for alert in firing[in_full:named]]
    lines += [f"Resolved: {subject(alert)}" for alert in notification.resolved[: named or 1]]
    if unlisted := len(notification.alerts) - len(paragraphs) - len(lines):
        lines.append(f"And {unlisted} more.")
    return "\n\n".join(filter(None, [*paragraphs, "\n".join(lines), f"Status: {page_url}"]))


def _paragraph(alert: TrackedAlert) -> str:
    problem = alert.problem
    lines = [one_line(description(alert)), f"Fix: {one_line(problem.fix)}"]
    if labels := user_labels_text(problem):
        lines.append(f"Labels: {one_line(labels)}")
    if problem.since:
        lines.append(f"Since: {utc(problem.since):%Y-%m-%d %H:%M:%S} UTC")
    if problem.runbook_url:
        lines.append(f"Runbook: {problem.runbook_url}")
    return "\n".join(lines)
