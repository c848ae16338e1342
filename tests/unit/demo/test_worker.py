"""Simulated workers do what real ones did in the captured timelines."""

import heapq
import itertools
import logging
import threading

import pytest

from laravel_queue_exporter.demo.failed_jobs import FailedJobs
from laravel_queue_exporter.demo.job_class import JobClass
from laravel_queue_exporter.demo.job_runner import JobRunner
from laravel_queue_exporter.demo.worker import Worker
from tests.support.laravel.captures import read_timeline
from tests.support.system.waiting import DEADLINE_SECONDS


class Turns:
    """Runs threads one at a time, moving the clock to whichever wakes next."""

    def __init__(self, clock):
        self._clock = clock
        self._agenda = []
        self._order = itertools.count()
        self._turn_over = threading.Semaphore(0)

    def sleep(self, seconds):
        woken = threading.Event()
        heapq.heappush(self._agenda, (self._clock.now + seconds, next(self._order), woken))
        self._turn_over.release()
        woken.wait()

    def run(self, functions):
        for function in functions:
            threading.Thread(target=self._thread, args=(function,), daemon=True).start()
            assert self._turn_over.acquire(timeout=DEADLINE_SECONDS)
        while self._agenda:
            self._clock.now, _, woken = heapq.heappop(self._agenda)
            woken.set()
            assert self._turn_over.acquire(timeout=DEADLINE_SECONDS)

    def _thread(self, function):
        function()
        self._turn_over.release()


@pytest.fixture
def play(store, demo_database, select, clock):
    """Works one job for 30 s, with `--sleep=1`. Returns each run's attempt and start, and the failures."""

    def run(workers=2, **properties):
        job_class = JobClass(name="App\\Jobs\\LabJob", queue="default", **properties)
        turns, began, starts = Turns(clock), clock.now, []

        class RecordingRunner(JobRunner):
            def run(self, class_name, uuid, attempt):
                starts.append((attempt, round(clock.now - began)))
                return super().run(class_name, uuid, attempt)

        worker = Worker(store, FailedJobs(demo_database, "any"), RecordingRunner([job_class], turns.sleep))

        def work():
            while clock.now < began + 30:
                if not worker.work_once("default"):
                    turns.sleep(1)

        store.push("default", job_class.new_payload(began), job_class.delay)
        turns.run([work] * workers)
        exceptions = select("SELECT exception FROM failed_jobs")
        return starts, [text.partition(":")[0].rpartition("\\")[2] for (text,) in exceptions]

    return run


@pytest.mark.parametrize(
    ("case", "job"),
    [
        ("a", {"run_seconds": 2, "tries": 3}),
        ("b", {"run_seconds": 8, "tries": 3}),
        ("c", {"run_seconds": 8}),
        ("c2", {"run_seconds": 8, "throws": "RuntimeException: no"}),
        ("d", {"run_seconds": 8, "tries": 3, "workers": 1}),
    ],
)
def test_a_job_ends_as_it_did_with_real_workers(play, store, driver, case, job):
    truth = read_timeline(f"{case}-{'redis' if driver == 'redis' else 'pgsql'}")["truth"]
    runs = [event for event in truth if event["event"] == "start"]
    failures = [event["outcome"] for event in truth if event["event"] == "failed"]

    starts, stored_failures = play(**job)

    assert starts == [(run["attempt"], round(run["time"] - runs[0]["time"])) for run in runs]
    assert stored_failures == failures[:1]  # The uuid is unique, so only the first is stored.
    assert store.size("default") == 0


def test_an_exception_waits_for_the_backoff_and_fails_as_itself_on_the_last_try(play):
    outcome = play(run_seconds=1, tries=2, backoff=3, throws="RuntimeException: no")

    assert outcome == ([(1, 0), (2, 4)], ["RuntimeException"])


def test_tries_of_zero_never_run_out(play):
    outcome = play(run_seconds=1, tries=0, backoff=9, throws="RuntimeException: no")

    assert outcome == ([(1, 0), (2, 10), (3, 20)], [])


def test_a_delayed_job_starts_when_it_is_due(play):
    assert play(delay=7) == ([(1, 7)], [])


@pytest.mark.parametrize(
    ("job", "overlaps"),
    [
        ({"run_seconds": 8, "tries": 2}, 1),
        ({"run_seconds": 1, "tries": 2, "throws": "RuntimeException: no"}, 0),
    ],
)
def test_only_overlapping_runs_are_logged(play, caplog, job, overlaps):
    caplog.set_level(logging.INFO)

    starts, _ = play(**job)

    assert len(starts) == 2
    assert caplog.text.count("really is running twice") == overlaps
