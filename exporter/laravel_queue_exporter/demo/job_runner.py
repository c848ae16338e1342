"""Simulates the jobs' own code. Unlike a monitor, it knows when a job really is running twice."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterable

from laravel_queue_exporter.demo.failed_jobs import thrown_by_job
from laravel_queue_exporter.demo.job_class import JobClass

_log = logging.getLogger(__name__)


class JobRunner:
    """Runs jobs for all workers. `sleep` waits for a job's run time."""

    def __init__(self, job_classes: Iterable[JobClass], sleep: Callable[[float], object]) -> None:
        self._job_classes = {job_class.name: job_class for job_class in job_classes}
        self._sleep = sleep
        self._lock = threading.Lock()
        self._running: Counter[str] = Counter()

    def run(self, class_name: str, uuid: str, attempt: int) -> str | None:
        """Returns the text of the exception that the job threw, if it did."""
        job_class = self._job_classes[class_name]
        with self._lock:
            if self._running[uuid]:
                _log.info(
                    "Simulated worker: %s %s really is running twice: attempt %d began while another runs",
                    class_name,
                    uuid,
                    attempt,
                )
            self._running[uuid] += 1
        self._sleep(job_class.run_seconds)
        with self._lock:
            self._running -= Counter([uuid])  # Unlike a decrement, this drops the key at zero.
        return job_class.throws and thrown_by_job(class_name, job_class.throws)
