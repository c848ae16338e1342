"""How long a user waits for a command, from the start of its process."""

import statistics
import time

from tests.benchmarks.cost.meters import timed
from tests.benchmarks.cost.redis_workloads import r_large, r_small, running_redis
from tests.benchmarks.cost.rows import Row, figure
from tests.benchmarks.cost.scraping import wait_for_counts
from tests.support.product.cli import run_cli


def measure(run):
    with running_redis(run, r_small(run)) as workload:
        rows = [
            _command(run, "`--help`", ["--help"], shows="status").at_most(0.15),
            _status(run, workload).at_most(0.7),
        ]
    with running_redis(run, r_large(run)) as workload:
        starts = [_first_metrics(run, workload) for _ in range(run.shrunk(5))]
        return [*rows, _status(run, workload), _row("First full metrics, R-large", starts).at_most(5)]


def _status(run, workload):
    arguments = ["status", *workload.source_flags, "--retry-after", run.retry_after]
    return _command(run, f"`status`, {workload.shape.name}", arguments, shows="q1")


def _command(run, name, arguments, shows):
    def once():
        result = run_cli(*arguments, executable=run.executable)
        if result.returncode > 1 or shows not in result.stdout:
            raise RuntimeError(f"{name} exited with {result.returncode}:\n{result.stdout}{result.stderr}")

    return _row(name, [timed(once) for _ in range(run.shrunk(7))])


def _first_metrics(run, workload):
    start = time.perf_counter()
    with run.watching(workload) as daemon:
        wait_for_counts(daemon, workload)
        return time.perf_counter() - start


def _row(name, seconds):
    note = f"median of {len(seconds)}; worst {figure(max(seconds))} s"
    return Row(name, "s", statistics.median(seconds), note=note)
