"""Jobs a second that real workers clear, watched and unwatched in turn.

The daemon is frozen for the unwatched rounds. What falls due meanwhile is done in the next watched
round, which can only overstate its cost.
"""

import json
import math
import os
import statistics

from tests.benchmarks.cost.jobs import around_serial
from tests.benchmarks.cost.meters import Rate
from tests.benchmarks.cost.redis_workloads import r_large, running_redis
from tests.benchmarks.cost.rows import Row
from tests.benchmarks.cost.run import temporary_folder, wait
from tests.benchmarks.cost.scraping import faults_row, wait_for_counts
from tests.benchmarks.cost.sql_workload import running_database
from tests.support.laravel.app import LaravelApp
from tests.support.laravel.stored_queues import RedisQueues

# A queue for each worker, since on MariaDB those that share one deadlock and then sleep.
_QUEUES = ("work0", "work1")
_PAIRS = 10
# Far more than one worker clears in a second.
_MAX_ON_REDIS, _MAX_ON_SQL = 6000, 2000


def on_redis(run):
    with running_redis(run, r_large(run)) as workload:
        client = workload.server.client
        key = RedisQueues(client).key()
        return _measure(
            run, "R-large", workload, lambda: client.lpop(key), _MAX_ON_REDIS, redis=workload.server
        )


def on_mariadb(run):
    with running_database(run, "mysql", failures=False) as workload:
        database = workload.database

        def take_job():
            return database.execute("DELETE FROM jobs WHERE queue = 'default' RETURNING payload")[0][0]

        return _measure(run, "D-large on MariaDB", workload, take_job, _MAX_ON_SQL, database=database)


def _measure(run, name, workload, take_job, most, **storage):
    round_seconds, pairs = run.seconds / 60, run.shrunk(_PAIRS, least=2)
    with (
        temporary_folder() as folder,
        LaravelApp(folder, retry_after=run.retry_after, env={"LAB_LOG": os.devnull}, **storage) as app,
    ):
        app.dispatch()
        job = around_serial(json.loads(take_job()))
        for queue in _QUEUES:
            workload.push(queue, round(most * (round_seconds * (2 * pairs + 2) + 5)), [job])
        with run.watching(workload) as daemon:
            wait_for_counts(daemon, workload)
            for queue in _QUEUES:
                before = workload.waiting(queue)
                worker = app.start_worker("--quiet", queue=queue, memory=1024)
                worker.wait_for(lambda queue=queue, before=before: workload.waiting(queue) < before)
            wait(round_seconds)
            rates = _rounds(daemon, workload, pairs, round_seconds)
            if not all(worker.running for worker in app.workers) or not all(map(workload.waiting, _QUEUES)):
                raise RuntimeError("A worker exited, or ran out of jobs")
            app.kill_workers()
            return [_row(name, rates), faults_row(f"workers on {name}", daemon)]


def _rounds(daemon, workload, pairs, seconds):
    """The rates of watched (True) and unwatched rounds. Every other pair is reversed, to cancel drift."""
    rates = {True: [], False: []}
    for pair in range(pairs):
        for watched in (True, False) if pair % 2 else (False, True):
            (daemon.thaw if watched else daemon.freeze)()
            cleared = Rate(lambda: -sum(map(workload.waiting, _QUEUES)))
            wait(seconds)
            rates[watched].append(cleared())
    daemon.thaw()
    wait(seconds / 5)  # To publish again.
    return rates


def _row(name, rates):
    watched, unwatched = (statistics.mean(rates[side]) for side in (True, False))
    changes = [(one - other) / (unwatched or 1) for one, other in zip(rates[True], rates[False], strict=True)]
    error = statistics.stdev(changes) / math.sqrt(len(changes))
    note = (
        f"against unwatched; {len(changes)} pairs from {min(changes):+.1%} to {max(changes):+.1%}, "
        f"standard error {error:.1%}"
    )
    return Row(
        f"Jobs that {len(_QUEUES)} workers clear, {name}", "a second", watched, unwatched, note
    ).ratio_within(least=0.98)
