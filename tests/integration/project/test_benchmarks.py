"""The cost benchmarks still run, at a size that says nothing of speed."""

import math

import pytest

from tests.benchmarks.cost.parts import PARTS, measure
from tests.benchmarks.cost.run import Run

TINY = Run(scale=0.001, seconds=0.5, retry_after=4, scrape_seconds=0.25, serve_flags=("--interval", 0.5))
# Each of these is another part's code with other numbers.
REPEATS = {"discovery-small", "mariadb-default"}
AGAINST_A_PEER = {"redis", "mariadb", "postgres", "footprint", "scrape"}


@pytest.mark.parametrize("name", [name for name in PARTS if name not in REPEATS])
def test_a_part_gives_figures_and_both_sides_count_the_same_jobs(name):
    ((_, rows),) = measure(TINY, {name})

    assert rows[0].ours is not None, rows
    for row in rows:
        assert all(value is None or math.isfinite(value) for value in (row.ours, row.peer))
        assert (row.met is None) == (not row.target)
        assert row.markdown().count("|") == 8
    counts = [row for row in rows if row.unit == "jobs"]
    assert len(counts) == (name in AGAINST_A_PEER)
    for row in counts:
        assert row.met
        assert row.ours == row.peer > 0
