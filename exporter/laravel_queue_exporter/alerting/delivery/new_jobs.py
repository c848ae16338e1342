"""Finds the jobs that have joined an open alert. Sending them reopens an incident that was closed by hand."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from laravel_queue_exporter.model.notifications import TrackedAlert

_INTERVAL_SECONDS = 300
# A job can leave an alert and come back, so more are remembered than an alert holds.
_MAX_REMEMBERED = 200
_MARKER = "new_job"


def with_new_jobs(alert: TrackedAlert, told: TrackedAlert | None, now: float) -> TrackedAlert:
    """The alert as it would be sent now. `told` is what the receiver last heard of it."""
    if told is None:
        return replace(alert, jobs_sent_at=now)
    if not (alert.jobs or told.jobs):
        return alert
    # The first release saved no uuids, except in its text.
    sent = told.jobs or tuple(job for job in alert.jobs if job in told.problem.summary)
    due = alert.problem.state == "firing" and now - told.jobs_sent_at >= _INTERVAL_SECONDS
    new = tuple(job for job in alert.jobs if job not in sent) if due else ()
    return replace(
        alert,
        jobs=(*new, *sent)[:_MAX_REMEMBERED],
        new_jobs=new,
        jobs_sent_at=now if new else told.jobs_sent_at,
    )


def with_markers(
    alerts: Mapping[str, TrackedAlert], told: Mapping[str, TrackedAlert]
) -> Iterator[TrackedAlert]:
    """Each alert, and after one that has had new jobs a copy with the newest of them as a label.

    Alertmanager notifies when a group gains or loses an alert, and never for a changed text.
    So a copy lasts until the next takes its place, or the alert ends.
    """
    for key, alert in alerts.items():
        new_jobs = alert.new_jobs or (told[key].new_jobs if key in told else ())
        if not new_jobs:
            yield alert
            continue
        marked = replace(alert.problem, labels=alert.problem.labels | {_MARKER: new_jobs[0]})
        yield replace(alert, new_jobs=new_jobs)
        yield replace(alert, new_jobs=new_jobs, problem=marked)
