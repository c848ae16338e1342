"""Which of a server's tasks get its few connections."""

import threading

import pytest

from laravel_queue_exporter.collectors.base.task import Priority, Task
from laravel_queue_exporter.daemon.lanes import Lane
from tests.support.system.waiting import wait_for


class Tasks:
    """Tasks on one lane. Each runs until the test ends it."""

    def __init__(self, limit):
        self.limit, self.started, self._ends = limit, [], {}
        self.now = 0
        self._lane = Lane(lambda: self.limit, lambda: self.now)

    def submit(self, name, priority):
        self._ends[name] = end = threading.Event()
        task = Task(name, lambda: (self.started.append(name), end.wait(30), 60)[-1], float, "db", priority)
        task.attach(lambda _seconds: None)
        self._lane.submit(task)

    def end(self, *names):
        for name in names or self._ends:
            self._ends[name].set()

    def expect(self, *names):
        wait_for(lambda: sorted(self.started) == sorted(names), explain=lambda: str(self.started))


@pytest.fixture
def tasks(cleanup):
    tasks = Tasks(limit=3)
    cleanup.callback(tasks.end)
    return tasks


def test_slow_reads_leave_a_connection_for_a_lease_check(tasks):
    for name in ("batches", "failures", "locks"):
        tasks.submit(name, Priority.OTHER)
    tasks.submit("count", Priority.QUEUES)
    tasks.submit("check", Priority.LEASE_CHECK)
    tasks.expect("batches", "failures", "check")

    tasks.end("batches")
    tasks.expect("batches", "failures", "check", "count")
    tasks.end("failures")
    tasks.expect("batches", "failures", "check", "count", "locks")


def test_with_one_connection_every_task_has_its_turn_and_a_lease_check_goes_first(tasks):
    tasks.limit = 1
    tasks.submit("first", Priority.OTHER)
    tasks.submit("second", Priority.OTHER)
    tasks.submit("check", Priority.LEASE_CHECK)
    tasks.end()

    tasks.expect("first", "second", "check")
    assert tasks.started == ["first", "check", "second"]


def test_a_task_that_has_waited_for_long_goes_before_the_counts_but_not_before_a_lease_check(tasks):
    tasks.limit = 1
    tasks.submit("first", Priority.QUEUES)
    tasks.submit("failures", Priority.OTHER)
    tasks.now = 20
    tasks.submit("count", Priority.QUEUES)
    tasks.submit("check", Priority.LEASE_CHECK)
    tasks.end()

    tasks.expect("first", "check", "failures", "count")
    assert tasks.started == ["first", "check", "failures", "count"]
