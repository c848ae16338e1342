"""A healthy app with real workers and churning queues, watched for a long time."""

import contextlib
import itertools
import random
import sys
import tempfile
import time
from pathlib import Path

import click

from tests.benchmarks.cost.meters import megabytes, threads
from tests.support.laravel.app import Job, LaravelApp
from tests.support.laravel.stored_queues import REDIS_PREFIX
from tests.support.product.daemon import Daemon
from tests.support.servers.redis import RedisServer
from tests.support.servers.sql import MariaDbServer

RETRY_AFTER, TIMEOUT = 90, 60
ROUND_SECONDS = 10
MAX_GROWTH = 0.02


def _jobs(chance, one_off):
    """Short and long jobs, delays, releases and retries that succeed, and one on each one-off queue."""
    kinds = [
        *[{"sleep": chance.uniform(0, 0.3)}] * 12,
        {"sleep": chance.choice([1, 1, 1, 1, 25])},
        {"delay": chance.randrange(1, 120)},
        {"releases": 1, "release_delay": 5, "tries": 3},
        {"throws": 1, "backoff": 10, "tries": 3},
    ]
    return [
        *(Job(queue=chance.choice(["high", "default"]), **kind) for kind in kinds),
        *(Job(queue=name, sleep=6) for name in one_off),
    ]


def _keep_workers(app, workers):
    """They are recycled, as under Supervisor."""
    workers[:] = [worker for worker in workers if worker.running]
    missing = 3 - len(workers)
    workers += app.start_workers(missing, queue="high,default", timeout=TIMEOUT, sleep=3, max_time=120)


@click.command()
@click.option("--minutes", default=20.0, show_default=True)
@click.option("--names", default=3, show_default=True, help="New queues in each store, every 10 s.")
def main(minutes, names):
    """Exits with 1 on any alert above info, any breach, or memory that grows in the second half."""
    chance, memory, queues = random.Random(1), [], []
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        redis, database = (
            stack.enter_context(RedisServer(guarded=True)),
            stack.enter_context(MariaDbServer(guarded=True)).create_database(),
        )
        apps = [
            stack.enter_context(
                LaravelApp(folder / name, redis=store, database=database, retry_after=RETRY_AFTER)
            )
            for name, store in (("redis", redis), ("database", None))
        ]
        timers = ["--retry-after", RETRY_AFTER, "--worker-timeout", TIMEOUT]
        daemon = stack.enter_context(
            Daemon(folder, *apps[0].source_flags, "--redis-prefix", REDIS_PREFIX, *timers)
        )
        pools, started = [[] for _ in apps], time.monotonic()
        for number in itertools.takewhile(lambda n: n * ROUND_SECONDS < 60 * minutes, itertools.count()):
            one_off = [f"import-{number}-{each}" for each in range(names)]
            for app, pool in zip(apps, pools, strict=True):
                _keep_workers(app, pool)
                app.dispatch_all(_jobs(chance, one_off))
                for name in one_off:
                    app.start_worker("--stop-when-empty", queue=name, timeout=TIMEOUT)
            time.sleep(max(started + (number + 1) * ROUND_SECONDS - time.monotonic(), 0))
            metrics = daemon.metrics()
            daemon.get("/")
            memory.append(megabytes(daemon.pid))
            queues.append(len(metrics.find("backlog_jobs")))
        alerts = [
            line for line in daemon.log.splitlines() if "Alert firing" in line and "firing: info" not in line
        ]
        runs, thread_count = sum(len(app.events("end")) for app in apps), threads(daemon.pid)
    ends = [len(memory) * quarter // 4 - 1 for quarter in range(1, 5)]
    quarters = [memory[end] for end in ends]
    print(
        f"{minutes:g} minutes, {runs:,} runs, {len(memory) * names * len(apps)} names, "
        f"{thread_count} threads."
    )
    print(f"Memory after each quarter: {', '.join(f'{each:.1f} MB' for each in quarters)}.")
    print(f"Queues with series: {', '.join(str(queues[end]) for end in ends)}.")
    print(
        f"Breaches: {metrics.total('lease_breaches_total'):.0f}. Alerts above info: {len(alerts)}.",
        *alerts,
        sep="\n",
    )
    sys.exit(
        bool(alerts or metrics.total("lease_breaches_total") or quarters[-1] > quarters[1] * (1 + MAX_GROWTH))
    )


if __name__ == "__main__":
    main()
