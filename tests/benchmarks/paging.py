"""From a lease's deadline to the pager: `python -m tests.benchmarks.paging`."""

import contextlib
import math
import statistics
import sys
import tempfile
import time
from pathlib import Path

import click

from tests.support.alerts.config import write_config
from tests.support.alerts.receivers import PagerDuty
from tests.support.laravel.app import Job, LaravelApp
from tests.support.product.daemon import Daemon
from tests.support.servers.database import DIALECTS
from tests.support.servers.redis import RedisServer
from tests.support.servers.sql import SQL_SERVERS, create_sqlite_database

STORES = ("redis", *DIALECTS)
RETRY_AFTER = 6
DEFAULT_INTERVAL = 5
TARGET_SECONDS = 2


@click.command(context_settings={"show_default": True})
@click.option("--store", "stores", type=click.Choice(STORES), multiple=True, default=("redis", "mysql"))
@click.option("--jobs", type=click.IntRange(min=1), default=100, help="For each store.")
@click.option("--workers", type=click.IntRange(min=1), default=10)
def main(stores, jobs, workers):
    """Time each overrun's page. Exits with 1 if any took longer than the target."""
    print("| Store | Pages | p50 | p99 | Worst |\n|---|---|---|---|---|")
    worst = 0
    for store in stores:
        with contextlib.ExitStack() as stack:
            delays = sorted(_delays(stack, store, jobs, workers))
        figures = statistics.median(delays), delays[math.ceil(0.99 * jobs) - 1], delays[-1]
        print(f"| {store} | {len(delays)} of {jobs} | {' | '.join(f'{each:+.2f} s' for each in figures)} |")
        worst = max(worst, delays[-1])
    sys.exit(worst > TARGET_SECONDS)


def _delays(stack, store, jobs, workers):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    if store == "redis":
        storage = {"redis": stack.enter_context(RedisServer())}
    elif store == "sqlite":
        storage = {"database": create_sqlite_database(folder)}
    else:
        storage = {"database": stack.enter_context(SQL_SERVERS[store]()).create_database()}
    app = stack.enter_context(LaravelApp(folder / "app", retry_after=RETRY_AFTER, **storage))
    pagerduty = stack.enter_context(PagerDuty())
    # A queue for each job, since further breaches on one queue join its incident.
    queues = [f"q{number}" for number in range(jobs)]
    options = {"retry_after": RETRY_AFTER, "interval": DEFAULT_INTERVAL, "queues": queues}
    file = write_config(folder / "queues.yaml", **storage, **options, receivers=[pagerduty.receiver])
    stack.enter_context(Daemon(folder, "--config", file)).wait_until_up()
    app.dispatch_all([Job(queue=queue, timeout=600, tries=3, past_deadline=1.3) for queue in queues])
    for number in range(min(workers, jobs)):
        app.start_worker(queue=",".join(queues[number::workers]))
        time.sleep(RETRY_AFTER / workers)  # Spreads the deadlines over the poll interval.
    timeout = 60 + 2 * RETRY_AFTER * jobs / workers
    pagerduty.wait_for(lambda: len(pagerduty.incidents) >= jobs, timeout=timeout, interval=0.5)
    deadlines = {event.queue: event.deadline for event in app.events("reserved", attempt=1)}
    return [each.time - deadlines[each.body["payload"]["component"]] for each in pagerduty.requests]


if __name__ == "__main__":
    main()
