"""The breach benchmark: `make bench ARGS=breaches`."""

import contextlib
import statistics
import sys

import click

from tests.benchmarks.breach_score import score_trial
from tests.benchmarks.breach_trial import GAUGE_SECONDS, run_trial
from tests.benchmarks.breach_workload import mixed_jobs
from tests.benchmarks.program import log_folder, logs_option
from tests.support.laravel.app import LaravelApp
from tests.support.product.daemon import Daemon
from tests.support.servers.database import DIALECTS
from tests.support.servers.redis import RedisServer
from tests.support.servers.sql import SQL_SERVERS, create_sqlite_database

STORES = ("redis", *DIALECTS)
MIN_RECALL = 0.99
MAX_DELAY_SECONDS = 2

ROWS = {
    "Jobs": lambda score: score.jobs,
    "Breaches counted": lambda score: f"{score.caught} of {score.breaches}",
    "Recall": lambda score: f"{score.recall:.1%}",
    f"Recall of a gauge sampled every {GAUGE_SECONDS} s": lambda score: f"{score.gauge_recall:.1%}",
    "Counted twice": lambda score: len(score.counted_twice),
    "Counted, but ended 0.2 s or more early": lambda score: f"{len(score.false)} of {score.in_time}",
    "Counted, but ended in the last 0.2 s": lambda score: (
        f"{score.near_misses_counted} of {score.near_misses}"
    ),
    "Deadline to /metrics, median": lambda score: _seconds(statistics.median, score.delays),
    "Deadline to /metrics, worst": lambda score: _seconds(max, score.delays),
    "Late checks": lambda score: score.late_checks,
}


@click.command(context_settings={"show_default": True})
@click.option("--store", "stores", type=click.Choice(STORES), multiple=True, default=STORES)
@click.option("--jobs", type=click.IntRange(min=16), default=320, help="For each store.")
@click.option("--workers", type=click.IntRange(min=1), default=8, help="For each of the two queues.")
@click.option("--retry-after", type=click.IntRange(min=4), default=6)
@click.option("--seed", default=1)
@logs_option
def main(stores, jobs, workers, retry_after, seed, logs):
    """Score the daemon's breaches against real workers' own log. Exits with 1 if it misses a target."""
    scores = {}
    with log_folder(logs) as folder:
        for store in stores:
            print(f"Running {jobs} jobs on {store}", file=sys.stderr)
            scores[store] = _run(store, folder / store, mixed_jobs(jobs, seed=seed), workers, retry_after)
    _print_table(scores)
    failures = [f"{store}: {failure}" for store, score in scores.items() for failure in _failures(score)]
    print("\n" + "\n".join(failures or ["Every target was met."]))
    sys.exit(bool(failures))


def _run(store, folder, jobs, workers, retry_after):
    folder.mkdir()
    with contextlib.ExitStack() as stack:
        if store == "redis":
            storage = {"redis": stack.enter_context(RedisServer())}
        elif store == "sqlite":
            storage = {"database": create_sqlite_database(folder)}
        else:
            storage = {"database": stack.enter_context(SQL_SERVERS[store]()).create_database()}
        app = stack.enter_context(LaravelApp(folder / "app", retry_after=retry_after, **storage))
        daemon = stack.enter_context(Daemon(folder, *app.source_flags, "--retry-after", retry_after))
        return score_trial(run_trial(app, daemon, jobs, workers_per_queue=workers))


def _seconds(summarise, values):
    return f"{summarise(values):+.2f} s" if values else "none"


def _print_table(scores):
    print(f"| | {' | '.join(scores)} |")
    print("|---" * (len(scores) + 1) + "|")
    for title, cell in ROWS.items():
        print(f"| {title} | {' | '.join(str(cell(score)) for score in scores.values())} |")


def _failures(score):
    if score.recall < MIN_RECALL:
        yield f"missed {score.missed}"
    if score.counted_twice:
        yield f"counted twice {score.counted_twice}"
    if score.false:
        yield f"counted leases that ended in time {score.false}"
    if score.unidentified:
        yield f"logged breaches of no known lease {score.unidentified}"
    if score.counter != score.logged:
        yield f"the counter is {score.counter}, but the log has {score.logged} breaches"
    if slow := [delay for delay in score.delays if delay > MAX_DELAY_SECONDS]:
        yield f"{len(slow)} breaches took over {MAX_DELAY_SECONDS} s to reach /metrics"
    if score.timers_disagreed:
        yield "timers_disagree was raised, although the clocks and retry_after were right"


if __name__ == "__main__":
    main()
