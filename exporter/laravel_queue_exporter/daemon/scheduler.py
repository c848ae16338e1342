"""Runs tasks on APScheduler."""

import sys
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

from apscheduler.executors.base import BaseExecutor, run_job
from apscheduler.job import Job
from apscheduler.schedulers.background import BackgroundScheduler

from laravel_queue_exporter.collectors.base.task import MAX_DELAY_SECONDS, Task


def daemon_task(name: str, step: Callable[[], float]) -> Task:
    """A task that is no collector's, and so always goes by the real clock."""
    return Task(name, step, time.monotonic)


class _ThreadForEachRun(BaseExecutor):  # type: ignore[misc]
    """No task waits for a thread, and one that is stuck on a server cannot hold up the exit."""

    def _do_submit_job(self, job: Job, run_times: list[datetime]) -> None:
        def run() -> None:
            self._run_job_success(job.id, run_job(job, "default", run_times, self._logger.name))

        threading.Thread(target=run, name=job.name, daemon=True).start()


class Scheduler:
    """Runs tasks until it is stopped."""

    def __init__(self, tasks: list[Task]) -> None:
        self._first_tasks = tasks
        self._jobs: dict[Task, Job] = {}
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": _ThreadForEachRun()},
            job_defaults={"misfire_grace_time": None, "coalesce": True, "max_instances": sys.maxsize},
        )
        self._stopped = threading.Event()

    def start(self) -> None:
        self._scheduler.start()
        self.replace(self._first_tasks)
        threading.Thread(target=self._outlast_clock_steps, name="clock", daemon=True).start()

    def replace(self, tasks: list[Task]) -> None:
        """Runs these from now on. A known task keeps its place, and a new one is due at once."""
        wanted, self._first_tasks = dict.fromkeys(tasks), []
        for task in self._jobs.keys() - wanted.keys():
            task.detach()
            self._jobs.pop(task).remove()
        for task in wanted:
            if task not in self._jobs:
                self._jobs[task] = self._scheduler.add_job(
                    task.run, "interval", seconds=MAX_DELAY_SECONDS, name=task.name
                )
            if not task.attached:
                task.attach(partial(_run_after, self._jobs[task]))

    def stop(self) -> None:
        self._stopped.set()
        for task in self._jobs:
            task.detach()
        self._scheduler.shutdown(wait=False)

    def _outlast_clock_steps(self) -> None:
        # APScheduler goes by the wall clock, so it would wait out a step backwards.
        while not self._stopped.wait(1):
            for task in self._jobs.copy():
                task.reset_timer_if_overdue()


def _run_after(job: Job, seconds: float) -> None:
    job.modify(next_run_time=datetime.now(UTC) + timedelta(seconds=seconds))
