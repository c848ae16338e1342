"""Runs tasks on APScheduler."""

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

from apscheduler.executors.base import BaseExecutor
from apscheduler.job import Job
from apscheduler.schedulers.background import BackgroundScheduler

from laravel_queue_exporter.collectors.base.task import MAX_DELAY_SECONDS, Task
from laravel_queue_exporter.daemon.lanes import Lane, start_thread

_CLOCK_STEP_SECONDS = 0.5


def daemon_task(name: str, step: Callable[[], float]) -> Task:
    """A task that is no collector's, and so always goes by the real clock."""
    return Task(name, step, time.monotonic)


class _HandOver(BaseExecutor):  # type: ignore[misc]
    """A job only hands its task to a thread or a lane, so it runs on the scheduler's own thread."""

    def submit_job(self, job: Job, _run_times: list[datetime]) -> None:
        job.func()

    _do_submit_job = submit_job


class Scheduler:
    """Runs tasks until it is stopped. `connection_limit` gives how many may run at once on a server."""

    def __init__(self, tasks: list[Task], connection_limit: Callable[[str], int] = lambda _server: 1) -> None:
        self._first_tasks = tasks
        self._connection_limit = connection_limit
        self._jobs: dict[Task, Job] = {}
        self._lanes: dict[str, Lane] = {}
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": _HandOver()},
            job_defaults={"misfire_grace_time": None, "coalesce": True},
        )
        self._stopped = threading.Event()

    def start(self) -> None:
        self._scheduler.start()
        self.replace(self._first_tasks)
        start_thread("clock", self._outlast_clock_steps)

    def replace(self, tasks: list[Task]) -> None:
        """Runs these from now on. A known task keeps its place, and a new one is due at once."""
        wanted, self._first_tasks = dict.fromkeys(sorted(tasks, key=lambda task: task.priority)), []
        for task in self._jobs.keys() - wanted.keys():
            task.detach()
            self._jobs.pop(task).remove()
        servers = {task.server for task in wanted if task.server}
        self._lanes = {
            key: self._lanes.get(key) or Lane(partial(self._connection_limit, key)) for key in servers
        }
        for task in wanted:
            if task not in self._jobs:
                self._jobs[task] = self._add_job(task)
            if not task.attached:
                task.attach(partial(_run_after, self._jobs[task]))

    def stop(self) -> None:
        self._stopped.set()
        for task in self._jobs:
            task.detach()
        self._scheduler.shutdown(wait=False)

    def _add_job(self, task: Task) -> Job:
        lane = self._lanes[task.server] if task.server else None
        hand_over = partial(lane.submit, task) if lane else partial(start_thread, task.name, task.run)
        return self._scheduler.add_job(hand_over, "interval", seconds=MAX_DELAY_SECONDS, name=task.name)

    def _outlast_clock_steps(self) -> None:
        # APScheduler goes by the wall clock, so it would wait out a step backwards.
        offset = time.time() - time.monotonic()
        while not self._stopped.wait(1):
            before, offset = offset, time.time() - time.monotonic()
            if abs(offset - before) > _CLOCK_STEP_SECONDS:
                for task in self._jobs.copy():
                    task.reset_timer()


def _run_after(job: Job, seconds: float) -> None:
    job.modify(next_run_time=datetime.now(UTC) + timedelta(seconds=seconds))
