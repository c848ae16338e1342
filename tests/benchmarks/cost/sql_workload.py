"""D-large, which the server builds itself."""

import contextlib
import itertools
import time

import sqlalchemy

from tests.benchmarks.cost.jobs import JOB_CLASSES, SERIAL_DIGITS, templates
from tests.benchmarks.cost.run import repeating
from tests.support.servers.sql import MariaDbServer, PostgresServer

QUEUES = 20
_BATCH = 100_000
_DAY = 86_400
_TRACE = "RuntimeException: x\n" + "".join(
    f"#{frame} /var/www/vendor/laravel/framework/src/Illuminate/Pipeline/Pipeline.php({frame * 7}): then()\n"
    for frame in range(88)
)
_COLUMNS = "id, queue, payload, attempts, reserved_at, available_at, created_at"
# Row n has the id n + 3, which leaves the head of the table free for the jobs that overrun.
_FIRST_ID = 3


class SqlWorkload:
    """Rows are dealt to the queues in rounds. `work` ends the oldest round, takes the next and adds one."""

    def __init__(self, run, database):
        self.database, self._run = database, run
        self.source_flags = ("--database-url", database.url)
        self._templates = templates(run)
        self._rounds = run.scaled(1_000_000 / QUEUES, least=20)
        self._held = list(range(run.scaled(200 / QUEUES)))
        self._delayed = range(len(self._held) + 9, self._rounds, 10)
        self._next_to_take = (n for n in itertools.count(len(self._held)) if n not in self._delayed)
        self._next_to_add = itertools.count(self._rounds)
        self.work_seconds = run.job_seconds / len(self._held)

    @property
    def truth(self):
        states = {"reserved": len(self._held), "delayed": len(self._delayed)}
        states["ready"] = self._rounds - sum(states.values())
        return {(f"q{number}", state): jobs for number in range(QUEUES) for state, jobs in states.items()}

    def load_jobs(self):
        first = self._delayed.start * QUEUES
        delay = (
            f"CASE WHEN n >= {first} AND MOD(n - {first}, {10 * QUEUES}) < {QUEUES} THEN {_DAY} ELSE 0 END"
        )
        for numbers in _batches(0, self._rounds * QUEUES):
            self.database.execute(self._insertion(numbers, delay=delay), **_values(self._templates))

    def load_failures(self):
        # Ten times as many would take 32 GB on MariaDB.
        for numbers in _batches(0, self._run.shrunk(200_000)):
            self.database.execute(
                "INSERT INTO failed_jobs (uuid, connection, queue, payload, exception) "
                f"SELECT CONCAT('failed-', n), 'database', CONCAT('q', MOD(n, {QUEUES})), {_PAYLOAD}, :trace "
                f"FROM {self._series(numbers)}",
                trace=_TRACE,
                **_values(self._templates),
            )

    def push(self, queue, count, jobs):
        """Adds jobs far above the ids that `work` uses."""
        first = self.database.execute("SELECT MAX(id) FROM jobs")[0][0] + 1_000_000
        for numbers in _batches(first, first + count):
            self.database.execute(self._insertion(numbers, queue=f"'{queue}'"), **_values(jobs))

    def waiting(self, queue):
        statement = "SELECT MAX(id) - MIN(id) FROM jobs WHERE queue = :queue"
        return self.database.execute(statement, queue=queue)[0][0] or 0

    def take_first_jobs(self):
        for place, number in enumerate(reversed(self._held)):
            self.database.execute(_taking(number, time.time() - place * self.work_seconds))

    def work(self):
        taken, added = next(self._next_to_take), next(self._next_to_add) * QUEUES
        ended, self._held = self._held[0], [*self._held[1:], taken]
        with self.database.engine.begin() as connection:
            connection.exec_driver_sql(f"DELETE FROM jobs WHERE {_ids_of(ended)}")
            insertion = sqlalchemy.text(self._insertion(range(added, added + QUEUES)))
            connection.execute(insertion, _values(self._templates))
            # Last, as in Laravel: a stamp that commits late looks like a clock that is behind.
            connection.exec_driver_sql(_taking(taken, time.time()))

    def start_overruns(self, queues):
        """Takes a job that never ends on each of two queues, and returns their deadline."""
        now = int(time.time())
        statement = f"INSERT INTO jobs ({_COLUMNS}) VALUES (:id, :queue, :job, 1, :now, :now, :now)"
        for row_id, queue in zip(range(1, _FIRST_ID), queues, strict=True):
            job = f"{row_id:f>{SERIAL_DIGITS}}".join(self._templates[0])
            self.database.execute(statement, id=row_id, queue=queue, job=job, now=now)
        return now + self._run.retry_after

    def _insertion(self, numbers, queue=f"CONCAT('q', MOD(n, {QUEUES}))", delay="0"):
        now = int(time.time())
        return (
            f"INSERT INTO jobs ({_COLUMNS}) SELECT n + {_FIRST_ID}, {queue}, {_PAYLOAD}, 0, NULL, "
            f"{now} + {delay}, {now} FROM {self._series(numbers)}"
        )

    def _series(self, numbers):
        if self.database.dialect == "pgsql":
            return f"generate_series({numbers[0]}, {numbers[-1]}) AS n"
        return f"(SELECT CAST(seq AS SIGNED) AS n FROM seq_{numbers[0]}_to_{numbers[-1]}) AS numbers"


def _by_class(name):
    # By way of a prime, or each queue would hold only three of the classes.
    cases = " ".join(f"WHEN {number} THEN :{name}{number}" for number in range(JOB_CLASSES))
    return f"CASE MOD(MOD(n, 61), {JOB_CLASSES}) {cases} END"


_PAYLOAD = f"CONCAT({_by_class('head')}, LPAD(CONCAT(n), {SERIAL_DIGITS}, '0'), {_by_class('tail')})"


def _values(jobs):
    return {
        f"{name}{number}": text
        for number, job in zip(range(JOB_CLASSES), itertools.cycle(jobs))
        for name, text in zip(("head", "tail"), job, strict=True)
    }


def _batches(start, stop):
    return [range(first, min(first + _BATCH, stop)) for first in range(start, stop, _BATCH)]


def _ids_of(number):
    first = number * QUEUES + _FIRST_ID
    return f"id BETWEEN {first} AND {first + QUEUES - 1}"


def _taking(number, at):
    return f"UPDATE jobs SET attempts = 1, reserved_at = {int(at)} WHERE {_ids_of(number)}"


@contextlib.contextmanager
def running_database(run, dialect, *, default_pool=False, failures=True):
    """A server of its own, at rest after the load, on which the workload's jobs keep running."""
    pool = f"--innodb-buffer-pool-size={min(run.scaled(4096, least=128), 12_288)}M"
    redo = (f"--innodb-log-file-size={run.shrunk(512, least=8)}M", "--innodb-buffer-pool-load-at-startup=0")
    buffers = f"shared_buffers={min(run.scaled(2048, least=32), 8192)}MB"
    server = (
        PostgresServer("-c", buffers)
        if dialect == "pgsql"
        else MariaDbServer(
            *redo, "--innodb-doublewrite=0", f"--innodb-buffer-pool-size={run.shrunk(512, 64)}M"
        )
    )
    with server, contextlib.closing(server.create_database()) as database:
        workload = SqlWorkload(run, database)
        if failures:
            workload.load_failures()
        workload.load_jobs()
        if dialect == "pgsql":
            database.execute("VACUUM ANALYZE")
            database.execute("CHECKPOINT")
        else:
            database.execute("ANALYZE TABLE jobs, failed_jobs")
            # A restart writes out the load's dirty pages, which would count as idle CPU.
            server.args = redo if default_pool else (*redo, pool)
            server.restart()
        database.execute("SELECT MAX(created_at) FROM jobs")  # Warms the cache for whoever goes first.
        workload.take_first_jobs()
        with repeating(workload.work, workload.work_seconds):
            yield workload
