"""Runs the scenario on a store, with a thread for each worker and each dispatcher."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from laravel_queue_exporter.demo import scenario
from laravel_queue_exporter.demo.failed_jobs import FailedJobs
from laravel_queue_exporter.demo.job_class import JobClass
from laravel_queue_exporter.demo.job_runner import JobRunner
from laravel_queue_exporter.demo.store import QueueDriver
from laravel_queue_exporter.demo.worker import Worker

# Stops the queue that has no worker from growing forever.
MAX_QUEUE_SIZE = 200

_IDLE_SLEEP_SECONDS = 0.5
_ERROR_SLEEP_SECONDS = 5
_STOP_SECONDS = 0.5

_log = logging.getLogger(__name__)


@contextmanager
def simulation(store: QueueDriver, failed_jobs: FailedJobs) -> Iterator[None]:
    stopping = threading.Event()
    worker = Worker(store, failed_jobs, JobRunner(scenario.SCHEDULE, sleep=stopping.wait))

    def dispatch_step(job_class: JobClass) -> float:
        dispatch(store, job_class)
        return scenario.SCHEDULE[job_class]

    def work_step(queue: str) -> float:
        return 0 if worker.work_once(queue) else _IDLE_SLEEP_SECONDS

    steps = [
        *(partial(dispatch_step, job_class) for job_class in scenario.SCHEDULE),
        *(partial(work_step, queue) for queue in scenario.WORKERS),
    ]
    threads = [threading.Thread(target=_repeat, args=(step, stopping), daemon=True) for step in steps]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        deadline = time.monotonic() + _STOP_SECONDS
        for thread in threads:
            thread.join(deadline - time.monotonic())


def dispatch(store: QueueDriver, job_class: JobClass) -> None:
    if store.size(job_class.queue) < MAX_QUEUE_SIZE:
        store.push(job_class.queue, job_class.new_payload(time.time()), job_class.delay)


def _repeat(step: Callable[[], float], stopping: threading.Event) -> None:
    """Each step returns the seconds to wait before the next."""
    pause = 0.0
    while not stopping.wait(pause):
        try:
            pause = step()
        except Exception as error:  # noqa: BLE001 - a real worker also reports a store's error and goes on
            if not stopping.is_set():
                _log.warning("Simulated app: %s", error)
            pause = _ERROR_SLEEP_SECONDS
