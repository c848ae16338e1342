"""Tasks on APScheduler that say for themselves when to run next."""

import logging
import math
import sys
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from apscheduler.executors.base import BaseExecutor, run_job
from apscheduler.job import Job
from apscheduler.schedulers.background import BackgroundScheduler

log = logging.getLogger(__name__)

_LONGEST_REST = 3600
_REST_AFTER_A_BUG = 5


class _ThreadForEachRun(BaseExecutor):  # type: ignore[misc]
    """No task waits for a thread, and one that is stuck on a backend cannot hold up the exit."""

    def _do_submit_job(self, job: Job, run_times: list[datetime]) -> None:
        def run() -> None:
            self._run_job_success(job.id, run_job(job, "default", run_times, self._logger.name))

        threading.Thread(target=run, name=job.name, daemon=True).start()


class Task:
    """Runs `step`, never twice at once, and again after the seconds that it returns."""

    def __init__(self, name: str, step: Callable[[], float]) -> None:
        self.name = name
        self._step = step
        self._lock = threading.Lock()
        self._job: Job | None = None
        self._running = False
        self._due = 0.0

    def attach(self, scheduler: BackgroundScheduler) -> None:
        with self._lock:
            self._job = scheduler.add_job(
                self._run, "interval", seconds=_LONGEST_REST, name=self.name, next_run_time=datetime.now(UTC)
            )

    def wake(self, within: float = 0) -> None:
        """Brings the next run forward."""
        with self._lock:
            if (due := time.monotonic() + within) < self._due:
                self._due = due
                self._arm()

    def rearm_if_overdue(self) -> None:
        with self._lock:
            if self._due < time.monotonic() - 1:
                self._arm()

    def detach(self) -> None:
        with self._lock:
            self._job = None

    def _run(self) -> None:
        with self._lock:
            if self._running or self._job is None:
                return
            self._running, self._due = True, math.inf
        try:
            rest = self._step()
        except Exception:
            log.exception("%s failed", self.name)
            rest = _REST_AFTER_A_BUG
        with self._lock:
            self._running = False
            self._due = min(self._due, time.monotonic() + min(rest, _LONGEST_REST))
            self._arm()

    def _arm(self) -> None:
        if self._job and not self._running:
            rest = timedelta(seconds=max(self._due - time.monotonic(), 0))
            self._job.modify(next_run_time=datetime.now(UTC) + rest)


class Scheduler:
    """Runs tasks until it is stopped."""

    def __init__(self, tasks: list[Task]) -> None:
        self._tasks = tasks
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": _ThreadForEachRun()},
            job_defaults={"misfire_grace_time": None, "coalesce": True, "max_instances": sys.maxsize},
        )
        self._stopped = threading.Event()

    def start(self) -> None:
        self._scheduler.start()
        for task in self._tasks:
            task.attach(self._scheduler)
        threading.Thread(target=self._outlast_clock_steps, name="clock", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        for task in self._tasks:
            task.detach()
        self._scheduler.shutdown(wait=False)

    def _outlast_clock_steps(self) -> None:
        # APScheduler goes by the wall clock, so it would sit out a step backwards.
        while not self._stopped.wait(1):
            for task in self._tasks:
                task.rearm_if_overdue()
