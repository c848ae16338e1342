"""Counts an application's failures by queue, class and reason."""

from typing import cast

from laravel_queue_exporter.collectors.base.counters import LabelCaps, WindowCounter
from laravel_queue_exporter.model.names import OTHER, UNKNOWN_CLASS
from laravel_queue_exporter.model.readings import FailedJobsReading
from laravel_queue_exporter.model.saved_state import Recent
from laravel_queue_exporter.model.snapshot import FailedJobsView, FailureCount, FailureReason

RECENT_FAILURE_SECONDS = 600


class FailureHistory:
    """The failures that have been read since the start, and those that happened in the last ten minutes."""

    def __init__(self, application: str, caps: LabelCaps, recent: Recent | None) -> None:
        self._counter = WindowCounter(RECENT_FAILURE_SECONDS, recent)
        self._application = application
        self._queues = caps.queues(application)
        self._classes = caps.job_classes(application)
        self._unreadable_payloads = 0

    def save(self) -> Recent:
        return self._counter.save()

    def observe(self, reading: FailedJobsReading, now: float) -> FailedJobsView:
        for failure in sorted(reading.failures, key=lambda each: -each.age_seconds):
            self._unreadable_payloads += failure.job_class is None
            queue = (failure.connection, failure.queue)
            job_class = self._classes.label(failure.job_class or UNKNOWN_CLASS)
            labels = queue if self._queues.admits(queue) else (OTHER, OTHER)
            self._counter.add((*labels, job_class, failure.reason), now - failure.age_seconds)
        # A queue that is no longer tracked has given up its label.
        self._counter.forget(lambda kind: kind[1] != OTHER and kind[:2] not in self._queues, now)
        return FailedJobsView(
            application=self._application,
            stored=reading.stored,
            unreadable_payloads=self._unreadable_payloads,
            failures=tuple(
                FailureCount(
                    connection=connection,
                    queue=queue_name,
                    job_class=class_name,
                    reason=cast("FailureReason", reason),
                    total=total,
                    recent=recent,
                )
                for (connection, queue_name, class_name, reason), total, recent in self._counter.counts(now)
            ),
        )
