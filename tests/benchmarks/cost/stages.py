"""Runs the parts that only read counters side by side.

Such a part is a generator that yields after its load, after its idle window and after its peers, and
returns its rows. They keep in step, so that no part's load or peer competes with another's daemon.
"""

import contextlib
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.cost.rows import Row
from tests.benchmarks.cost.run import interrupted
from tests.benchmarks.cost.scraping import wait_for_counts

_starting = threading.Lock()
_STAGES = ("loading", "idle", "the peers", "the daemon")


def side_by_side(run, parts):
    """The rows of each of `parts`, by name."""
    rows = {}
    with contextlib.ExitStack() as stack:
        going = {name: stack.enter_context(contextlib.closing(part(run))) for name, part in parts.items()}
        pool = stack.enter_context(ThreadPoolExecutor(len(parts)))
        try:
            for stage in _STAGES:
                if not (names := [name for name in going if not rows.get(name)]):
                    break
                announce(f"{', '.join(names)}: {stage}")
                rows |= zip(names, pool.map(_advance, names, map(going.get, names)), strict=True)
        except KeyboardInterrupt:
            interrupted.set()
            raise
    return rows


@contextlib.contextmanager
def watched_in_turn(run, workload, before_start=None):
    """A daemon with its first counts. One starts at a time, since a slow first scan delays the next."""
    with contextlib.ExitStack() as stack:
        with _starting:
            if before_start:
                before_start()
            daemon = stack.enter_context(run.watching(workload))
            wait_for_counts(daemon, workload)
        yield daemon


def alone(run, name, part):
    announce(name)
    return _or_failure(name, lambda: part(run))


def announce(text):
    print(f"{time.strftime('%X')} {text}", file=sys.stderr, flush=True)


def _advance(name, part):
    def step():
        try:
            return next(part)
        except StopIteration as end:
            return end.value

    return _or_failure(name, step)


def _or_failure(name, measure):
    """One part's failure must not lose the figures of a long run."""
    try:
        return measure()
    except Exception as error:  # noqa: BLE001 - shown, and fails the run
        traceback.print_exc()
        return [Row(name, "", None, note=type(error).__name__, target="runs to its end", met=False)]
