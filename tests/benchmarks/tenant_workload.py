"""One light worker for every tenant. It writes rows as Laravel does and keeps the truth."""

import contextlib
import dataclasses
import random
import sched
import time
from datetime import UTC, datetime
from functools import partial

from tests.support.laravel.payloads import encode, payload
from tests.support.laravel.truth import Lease

# For the last overruns to end, and be logged.
END_SECONDS = 6
_SECONDS_BETWEEN_JOBS = 3
_TOO_MANY_ATTEMPTS = "Illuminate\\Queue\\MaxAttemptsExceededException: A has been attempted too many times."


@dataclasses.dataclass(frozen=True)
class _Job:
    tenant: str
    row: int
    payload: dict


class SimulatedWorker:
    """`leases` is the truth, by (uuid, attempt). `tenant_of` is by uuid."""

    def __init__(self, server, retry_after):
        self.leases, self.tenant_of = {}, {}
        self._server, self._retry_after = server, retry_after
        self._connection = server.connect(server.system_database)
        self._chance = random.Random(1)
        self._steps = sched.scheduler(time.time)

    def close(self):
        with contextlib.suppress(Exception):  # A failed switch has closed it already.
            self._connection.close()

    def keep_busy(self, tenant, start, end):
        """Most jobs are short, some end a few seconds before their deadline, and a fifth overrun."""
        at = start
        while (at := at + self._chance.expovariate(1 / _SECONDS_BETWEEN_JOBS)) < end - END_SECONDS:
            kind = self._chance.random() if at < end - self._retry_after - END_SECONDS else 1
            if kind < 0.2:
                self.overrun(tenant, at, tries=1 if kind < 0.1 else 3)
            else:
                seconds = self._chance.uniform(0.05, self._retry_after - 3 if kind < 0.35 else 1.5)
                self._at(at, self._start, tenant, 3, partial(self._end_after, seconds))

    def overrun(self, tenant, at, *, tries):
        self._at(at, self._start, tenant, tries, self._outlive)

    def work(self):
        """Takes the steps that are due."""
        self._steps.run(blocking=False)

    def _start(self, tenant, tries, then):
        job, now = payload(tries=tries, created_at=time.time()), int(time.time())
        ((row,),) = self._execute(
            tenant,
            "INSERT INTO jobs (queue, attempts, available_at, created_at, payload) "
            "VALUES ('default', 0, %s, %s, %s) RETURNING id",
            *(now, now, encode(job)),
        )
        self.tenant_of[job["uuid"]] = tenant
        job = _Job(tenant, row, job)
        then(job, self._reserve(job, 1))

    def _end_after(self, seconds, job, lease):
        self._at(time.time() + seconds, self._delete, job, lease)

    def _outlive(self, job, lease):
        self._at(lease.deadline + self._chance.uniform(0, 1), self._take_again, job)

    def _take_again(self, job):
        lease = self._reserve(job, 2)
        if job.payload["maxTries"] > 1:
            self._end_after(self._chance.uniform(0.5, 3), job, lease)
            return
        self._delete(job, lease)
        self._execute(
            job.tenant,
            "INSERT INTO failed_jobs (uuid, connection, queue, payload, exception, failed_at) "
            "VALUES (%s, 'database', 'default', %s, %s, %s)",
            *(lease.uuid, encode(job.payload), _TOO_MANY_ATTEMPTS, f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"),
        )

    def _reserve(self, job, attempt):
        now = int(time.time())
        self._execute(
            job.tenant, "UPDATE jobs SET reserved_at = %s, attempts = %s WHERE id = %s", now, attempt, job.row
        )
        lease = Lease(
            uuid=job.payload["uuid"], attempt=attempt, deadline=now + self._retry_after, ended_at=None
        )
        self.leases[lease.key] = lease
        return lease

    def _delete(self, job, lease):
        self._execute(job.tenant, "DELETE FROM jobs WHERE id = %s", job.row)
        self.leases[lease.key] = dataclasses.replace(lease, ended_at=time.time())

    def _at(self, when, step, *arguments):
        self._steps.enterabs(when, 0, step, arguments)

    def _execute(self, tenant, statement, *values):
        self._connection = self._server.switch(self._connection, tenant)
        with self._connection.cursor() as cursor:
            cursor.execute(statement, values)
            return cursor.fetchall() if cursor.description else ()
