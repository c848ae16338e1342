"""Writing jobs straight into storage, as Laravel would leave them.

Both writers take the same calls. `job` is a `payload()`, raw text, or None for a new plain job.
Each call returns the job that it wrote.
"""

import time
from datetime import UTC, datetime

from tests.support.laravel.payloads import encode, payload

REDIS_PREFIX = "laravel_database_"


class RedisQueues:
    def __init__(self, client, *, prefix=REDIS_PREFIX, retry_after=90):
        self.client, self.prefix, self.retry_after = client, prefix, retry_after

    def key(self, queue="default", suffix=""):
        return f"{self.prefix}queues:{queue}{suffix}"

    def ready(self, job=None, *, queue="default", attempts=0):
        job = _or_new(job)
        with self.client.pipeline() as pipeline:
            pipeline.rpush(self.key(queue), _member(job, attempts))
            pipeline.rpush(self.key(queue, ":notify"), 1)
            pipeline.execute()
        return job

    def delayed(self, job=None, *, queue="default", due_in=3600, attempts=0):
        job = _or_new(job)
        self.client.zadd(self.key(queue, ":delayed"), {_member(job, attempts): int(time.time()) + due_in})
        return job

    def reserved(self, job=None, *, queue="default", age=0, attempts=1):
        """A lease taken `age` seconds ago."""
        job = _or_new(job)
        deadline = int(time.time()) - age + self.retry_after
        self.client.zadd(self.key(queue, ":reserved"), {_member(job, attempts): deadline})
        return job

    def delete(self, job, *, queue="default", attempts=1):
        """End a lease, as a worker does when its job is done."""
        assert self.client.zrem(self.key(queue, ":reserved"), _member(job, attempts))


class DatabaseQueues:
    def __init__(self, database, *, table="jobs", retry_after=90):
        self.database, self.table, self.retry_after = database, table, retry_after

    def ready(self, job=None, *, queue="default", attempts=0, waited=0):
        return self._insert(job, queue, attempts, available_at=int(time.time()) - waited)

    def delayed(self, job=None, *, queue="default", due_in=3600, attempts=0):
        return self._insert(job, queue, attempts, available_at=int(time.time()) + due_in)

    def reserved(self, job=None, *, queue="default", age=0, attempts=1):
        """A lease taken `age` seconds ago."""
        taken_at = int(time.time()) - age
        return self._insert(job, queue, attempts, available_at=taken_at, reserved_at=taken_at)

    def delete(self, job, *, queue="default", attempts=1):
        """End a lease, as a worker does when its job is done."""
        self.database.execute(
            f"DELETE FROM {self.table} WHERE queue = :queue AND attempts = :attempts AND payload = :payload",
            queue=queue,
            attempts=attempts,
            payload=encode(job),
        )

    def failed(self, job=None, *, queue="default", connection="database", exception="RuntimeException: x"):
        """A row of `failed_jobs`."""
        job = _or_new(job)
        row = {
            "uuid": (job if isinstance(job, dict) else payload())["uuid"],
            "connection": connection,
            "queue": queue,
            "payload": encode(job),
            "exception": exception,
            "failed_at": f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}",
        }
        self.database.insert("failed_jobs", [row])
        return job

    def _insert(self, job, queue, attempts, *, available_at, reserved_at=None):
        job = _or_new(job)
        row = {
            "queue": queue,
            "payload": encode(job),
            "attempts": attempts,
            "reserved_at": reserved_at,
            "available_at": available_at,
            "created_at": min(available_at, int(time.time())),
        }
        self.database.insert(self.table, [row])
        return job


def _or_new(job):
    return payload() if job is None else job


def _member(job, attempts):
    """On Redis the payload also carries an id and the attempts."""
    if isinstance(job, dict):
        job = {"id": str(job.get("uuid")).replace("-", ""), "attempts": attempts} | job
    return encode(job)
