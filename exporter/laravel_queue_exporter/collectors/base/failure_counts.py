"""Counts an application's failures by queue, class and reason."""

import math
from typing import cast

from laravel_queue_exporter.collectors.base.counters import LabelCaps, WindowCounter
from laravel_queue_exporter.model.names import OTHER, UNKNOWN_CLASS
from laravel_queue_exporter.model.readings import FailedJobsReading
from laravel_queue_exporter.model.saved_state import Recent
from laravel_queue_exporter.model.snapshot import FailedJobsView, FailureCount, FailureReason

RECENT_FAILURE_SECONDS = 600


class FailureHistory:
    """Failures are dated by when they were read: `failed_at` is in the app's time zone."""

    def __init__(self, application: str, caps: LabelCaps, recent: Recent | None) -> None:
        self._counter = WindowCounter(RECENT_FAILURE_SECONDS, recent)
        self._application = application
        self._queues = caps.queues(application)
        self._classes = caps.job_classes(application)
        self._unreadable_payloads = 0
        self._read_at = math.inf

    def save(self) -> Recent:
        return self._counter.save()

    def observe(self, reading: FailedJobsReading, now: float) -> FailedJobsView:
        # After a gap longer than the window, they are spread over it. Some window held at least that many.
        gap, self._read_at = now - min(self._read_at, now), now
        spacing = gap / len(reading.failures) if reading.failures and gap > RECENT_FAILURE_SECONDS else 0
        for later, failure in zip(range(len(reading.failures))[::-1], reading.failures, strict=True):
            self._unreadable_payloads += failure.job_class is None
            queue = (failure.connection, failure.queue)
            job_class = self._classes.label(failure.job_class or UNKNOWN_CLASS)
            labels = queue if self._queues.admits(queue) else (OTHER, OTHER)
            self._counter.add((*labels, job_class, failure.reason), now - later * spacing)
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
