"""A Laravel app on one store. Its methods are those of the real app in tests/support/laravel/app.py."""

import contextlib
import itertools
import math
import uuid
from collections import defaultdict

from tests.simulation.world.jobs import Dispatched
from tests.simulation.world.server import RefusedError
from tests.simulation.world.worker import Options, Worker
from tests.support.laravel.app import LAB_JOB_CLASS, Job


class App:
    def __init__(self, loop, store, retry_after):
        self.loop, self.store, self.retry_after = loop, store, retry_after
        self.clock_offset = 0
        self.workers = []
        self.horizon = None
        self._held = defaultdict(list)  # By queue. Some may have ended.
        self.leases = []
        self.starts = 0
        self.latest_lease = {}  # By queue.
        self.second_starts = []  # The leases under which a job started because the one before ran out.
        self.lost = []  # When stored jobs were destroyed, and how many.
        self.leases_of = defaultdict(list)  # By uuid.
        self._numbers = itertools.count(1)

    def time(self):
        return self.loop.now + self.clock_offset

    def dispatch(self, count=1, *, job_class=LAB_JOB_CLASS, commit_after=0, **job):
        """`commit_after` is the length of the transaction that it is dispatched in."""
        return self.dispatch_all([Job(**job)] * count, job_class=job_class, commit_after=commit_after)

    def dispatch_all(self, jobs, *, job_class=LAB_JOB_CLASS, commit_after=0):
        jobs = [Dispatched(str(uuid.UUID(int=next(self._numbers))), job_class, job) for job in jobs]
        rows = [self.store.begin_insert() for _ in jobs]
        inserted_at = self.time()

        def commit():
            with contextlib.suppress(RefusedError):
                for each, row in zip(jobs, rows, strict=True):
                    self.store.push(each, inserted_at, row)

        self.loop.spawn(commit, after=commit_after if rows[0] else 0)
        return [each.uuid for each in jobs]

    def start_worker(self, **options):
        return self.add_worker(Worker(self, Options(**options)))

    def start_workers(self, count, **options):
        return [self.start_worker(**options) for _ in range(count)]

    def add_worker(self, worker):
        self.workers = [*(each for each in self.workers if each.alive), worker]
        return worker

    def kill_workers(self):
        for worker in self.workers:
            worker.kill()

    def flush(self):
        self._losing(self.store.flush)

    def start_store(self):
        self._losing(self.store.server.start)

    def has_work(self, queue, *, leases=True):
        """`leases`: whether those that have run out count."""
        return self.store.has_work(queue, self.time(), self.retry_after if leases else math.inf)

    def workers_of(self, queue):
        return [worker for worker in self.workers if worker.alive and queue in worker.options.queues]

    def held_leases(self, queue):
        self._held[queue] = [lease for lease in self._held[queue] if lease.held]
        return self._held[queue]

    def last_taken_at(self, queue):
        return self.latest_lease[queue].taken_at if queue in self.latest_lease else -math.inf

    def note_taken(self, lease):
        self.leases.append(lease)
        self._held[lease.job.queue].append(lease)
        self.leases_of[lease.job.uuid].append(lease)
        self.latest_lease[lease.job.queue] = lease

    def note_started(self, lease):
        self.starts += 1
        if lease.ran_out_before:
            self.second_starts.append(lease)

    def _losing(self, action):
        before = self.store.stored_jobs()
        action()
        if before > self.store.stored_jobs():
            self.lost.append((self.loop.now, before))
            for lease in self.leases:
                lease.end(self.time())
