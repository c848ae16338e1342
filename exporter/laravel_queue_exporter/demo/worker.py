"""The rules of `php artisan queue:work`, for any store."""

import json
import logging
from dataclasses import dataclass

from laravel_queue_exporter.demo.failed_jobs import FailedJobs, attempted_too_many_times
from laravel_queue_exporter.demo.job_runner import JobRunner
from laravel_queue_exporter.demo.store import QueueDriver, Reservation

# The default of --tries, for a job that has none of its own.
WORKER_TRIES = 1

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Worker:
    """A simulated worker. It enforces no timeouts, because no job in the demo reaches its timeout."""

    store: QueueDriver
    failed_jobs: FailedJobs
    runner: JobRunner

    def work_once(self, queue: str) -> bool:
        """Takes the next job and processes it. Returns False if there was none."""
        job = self.store.pop(queue)
        if job is not None:
            self._process(job)
        return job is not None

    def _process(self, job: Reservation) -> None:
        payload = json.loads(job.payload)
        class_name, uuid = payload["displayName"], payload["uuid"]
        tries = WORKER_TRIES if payload["maxTries"] is None else payload["maxTries"]  # 0 is unlimited.

        if 0 < tries < job.attempt:
            _log.info("Simulated worker: %s %s has no tries left: recorded as failed", class_name, uuid)
            self._fail(job, attempted_too_many_times(class_name))
            return

        exception = self.runner.run(class_name, uuid, job.attempt)
        if exception is None:
            self.store.delete(job)
        elif 0 < tries <= job.attempt:
            self._fail(job, exception)
        else:
            self.store.release(job, int(payload["backoff"] or payload["delay"] or 0))

    def _fail(self, job: Reservation, exception: str) -> None:
        self.store.delete(job)
        self.failed_jobs.record(job, exception)
