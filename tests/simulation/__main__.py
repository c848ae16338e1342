"""`make simulate`: runs fresh seeds on every core until enough hours have passed."""

import argparse
import itertools
import multiprocessing
import os
import secrets
import sys
import time
from collections import Counter

from tests.simulation.seeds import run_seed


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
    parser.add_argument("--hours", type=float, default=1000, help="of simulated time (default: 1000)")
    parser.add_argument("--first-seed", type=int, default=secrets.randbelow(10**9), help="default: a new one")
    parser.add_argument("--seed", type=int, help="run this seed alone, and print its whole timeline")
    parser.add_argument("--processes", type=int, help="default: one for each core")
    options = parser.parse_args()
    if options.seed is not None:
        result = run_seed(options.seed, whole_timeline=True)
        print(result.report)
        return bool(result.violations)

    print(f"Running {options.hours:g} hours, from seed {options.first_seed}", flush=True)
    started, hours, counts, violations = time.monotonic(), 0, Counter(), Counter()
    # A seed lasts at least an hour, so there are enough of these.
    seeds = itertools.islice(itertools.count(options.first_seed), int(options.hours) + 1)
    with multiprocessing.Pool(options.processes) as pool:
        for result in pool.imap(run_seed, seeds):
            hours, counts = hours + result.hours, counts + result.counts + Counter(seeds=1)
            violations.update({each.kind for each in result.violations})
            if result.violations:
                print(f"{result.report}\n", flush=True)
            if hours >= options.hours:
                break
    print(f"{hours:,.0f} simulated hours in {time.monotonic() - started:,.0f} s")
    for name, count in sorted(counts.items()):
        print(f"{count:>12,}  {name}")
    for kind, count in violations.most_common():
        print(f"{count:>12,}  seeds with a violation: {kind}")
    print("Repeat a seed with: make simulate ARGS='--seed N'" if violations else "No violation.")
    return bool(violations)


if __name__ == "__main__":
    # The order of Python's sets decides the order of some reads, so a seed repeats only with this fixed.
    if os.environ.get("PYTHONHASHSEED") != "0":
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONHASHSEED": "0"})
    sys.exit(main())
