"""Laravel's DatabaseQueue. The tables are in SQLite, so the exporter's own statements run on them."""

import itertools
import sqlite3

from tests.simulation.world.jobs import Lease
from tests.simulation.world.server import Server

_TABLES = """
CREATE TABLE jobs (
    id integer primary key, queue text, payload text, attempts integer,
    reserved_at integer, available_at integer, created_at integer
);
CREATE INDEX jobs_queue ON jobs (queue);
CREATE TABLE failed_jobs (
    id integer primary key autoincrement, connection text, queue text, payload text, exception text,
    failed_at datetime default '2027-01-15 08:00:00'
);
CREATE TABLE cache (key text primary key, value text, expiration integer);
"""
_NEXT = """
SELECT id, attempts FROM jobs
WHERE queue = ? AND ((reserved_at IS NULL AND available_at <= ?) OR reserved_at <= ?) ORDER BY id LIMIT 1
"""


class DatabaseQueue:
    name = "database"
    flags = (("database_url", "pgsql://monitor@store/shop"),)
    workers_exit_on_errors = True

    def __init__(self, loop):
        self.server = Server(loop)
        self.tables = sqlite3.connect(":memory:", isolation_level=None)
        self.tables.executescript(_TABLES)
        self._loop = loop
        self._ids = itertools.count(1)
        self._jobs, self._leases = {}, {}  # By the id of the row.
        self._paused = set()

    def begin_insert(self):
        """A row has its id from the INSERT on, but nobody sees it before the COMMIT."""
        return next(self._ids)

    def push(self, job, now, row=None):
        self.server.reach()
        self._insert(row or self.begin_insert(), job, 0, now, job.job.delay or 0)

    def pop(self, queue, now, retry_after, _block_for):
        self.server.reach()
        at = int(now())
        if (row := self._next(queue, at, retry_after)) is None:
            return None
        row_id, attempt = row[0], row[1] + 1
        self.tables.execute("UPDATE jobs SET reserved_at=?, attempts=? WHERE id=?", (at, attempt, row_id))
        if ran_out := self._leases.get(row_id):
            ran_out.end(now())
        self._leases[row_id] = Lease(
            job=self._jobs[row_id],
            attempt=attempt,
            taken_at=self._loop.now,
            deadline=at + retry_after,
            stored_as=row_id,
            ran_out_before=ran_out,
        )
        return self._leases[row_id]

    def delete(self, lease, now):
        """It deletes the row even if a later attempt has it."""
        self.server.reach()
        self.tables.execute("DELETE FROM jobs WHERE id=?", (lease.stored_as,))
        if latest := self._leases.pop(lease.stored_as, None):
            latest.end(now())

    def release(self, lease, now, delay):
        self.delete(lease, now)
        self._insert(self.begin_insert(), lease.job, lease.attempt, now(), delay)

    def record_failure(self, lease, exception):
        self.tables.execute(
            "INSERT INTO failed_jobs (connection, queue, payload, exception) VALUES ('database', ?, ?, ?)",
            (lease.job.queue, lease.job.payload(), exception),
        )

    def set_paused(self, queue, *, paused):
        key = f"shop_cache_illuminate:queue:paused:database:{queue}"
        self._paused = self._paused | {queue} if paused else self._paused - {queue}
        self.tables.execute("REPLACE INTO cache VALUES (?, 'b:1;', ?)", (key, 2**31 if paused else 0))

    def is_paused(self, queue):
        return queue in self._paused

    def has_work(self, queue, now, retry_after):
        return self._next(queue, int(now), retry_after) is not None

    def has_jobs_from_the_future(self, queue, now):
        """A step back of the workers' clock leaves jobs that had no delay, and that no worker will take."""
        stuck = "SELECT 1 FROM jobs WHERE queue = ? AND created_at = available_at AND available_at > ?"
        return self.tables.execute(stuck, (queue, now)).fetchone() is not None

    def stored_jobs(self):
        return self.tables.execute("SELECT count(*) FROM jobs").fetchone()[0]

    def flush(self):
        self.tables.execute("DELETE FROM jobs")

    def _next(self, queue, at, retry_after):
        return self.tables.execute(_NEXT, (queue, at, at - retry_after)).fetchone()

    def _insert(self, row_id, job, attempts, now, delay):
        self._jobs[row_id] = job
        self.tables.execute(
            "INSERT INTO jobs VALUES (?, ?, ?, ?, NULL, ?, ?)",
            (row_id, job.queue, job.payload(), attempts, int(now) + delay, int(now)),
        )
