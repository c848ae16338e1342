"""The counters of `__other__` never fall."""

from dataclasses import replace

import pytest

from laravel_queue_exporter.metrics.catalogue import samples_of
from laravel_queue_exporter.metrics.folded_totals import FoldedTotals
from tests.support.product.counted_snapshot import SHOP, SHOP_DOWN, counted_snapshot

NAMES = ("lease_breaches_total", "unverified_leases_total", "horizon_completed_jobs_total")
FOLDED = counted_snapshot(2, queue="a", folded=True)
ANOTHER = counted_snapshot(1, queue="b", folded=True)


def others(*snapshots):
    """The values of the series of `__other__` after each snapshot."""
    totals, seen = FoldedTotals(), []
    for snapshot in snapshots:
        totals.add_to(samples := samples_of(snapshot), snapshot)
        series = (each for name in NAMES for each in samples[f"laravel_queue_{name}"].items())
        seen.append([value for labels, value in series if "__other__" in labels])
    return seen


@pytest.mark.parametrize("then", [SHOP, counted_snapshot(0, queue="a")], ids=["ends", "gets a label"])
def test_what_a_queue_counted_stays_when_it(then):
    assert others(FOLDED, then, ANOTHER, ANOTHER) == [[2] * 3, [2] * 3, [3] * 3, [3] * 3]


def test_an_outage_shows_nothing_and_counts_nothing_twice():
    assert others(FOLDED, ANOTHER, SHOP_DOWN, ANOTHER)[2:] == [[], [3] * 3]


def test_totals_end_with_their_application():
    assert others(FOLDED, replace(SHOP, sources=()), ANOTHER)[1:] == [[], [1] * 3]
