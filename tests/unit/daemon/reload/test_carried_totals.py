"""Totals go on through a reload in the snapshot itself, which the metrics and `status` are both made from."""

from dataclasses import replace

import pytest

from laravel_queue_exporter.daemon.reload.carried_totals import CarriedTotals
from laravel_queue_exporter.metrics.catalogue import samples_of
from tests.support.product.counted_snapshot import SHOP, SHOP_DOWN, all_at, counted_snapshot, counter_values


@pytest.fixture
def totals():
    carried = CarriedTotals()
    carried.carry(counted_snapshot(1))
    return carried


def test_every_counter_goes_on_through_each_reload(totals):
    """A new counter needs a value in `counted_snapshot`, and its field in `counted_fields.py`."""
    totals.carry(counted_snapshot(2))

    for total in (0, 4):
        assert counter_values(samples_of(totals.added_to(counted_snapshot(total)))) == all_at(total + 3)


def test_a_class_with_no_event_since_the_reload_keeps_its_total_and_is_not_recent(totals):
    fresh = counted_snapshot(0)
    fresh = replace(
        fresh,
        queues=(replace(fresh.queues[0], breach_counts=()),),
        failed_jobs=(replace(fresh.failed_jobs[0], failures=()),),
        horizon=(replace(fresh.horizon[0], job_classes=(), proof_counts=()),),
        overflows=(),
    )

    shown = totals.added_to(fresh)

    assert counter_values(samples_of(shown)) == all_at(1)
    counts = (*shown.queues[0].breach_counts, *shown.failed_jobs[0].failures, *shown.horizon[0].proof_counts)
    assert {count.recent for count in counts} == {0}


def test_totals_are_absent_while_their_source_is_down_and_then_go_on(totals):
    down = totals.added_to(SHOP_DOWN)

    assert (down.queues, down.failed_jobs, down.horizon) == ((), (), ())
    assert counter_values(samples_of(totals.added_to(counted_snapshot(1)))) == all_at(2)


@pytest.mark.parametrize("between", [SHOP, replace(SHOP, sources=())], ids=["queue", "application"])
def test_totals_end_with_their(between, totals):
    totals.added_to(between)

    assert totals.added_to(counted_snapshot(0)).queues == counted_snapshot(0).queues


def test_a_total_that_has_become_unknown_stays_unknown(totals):
    fresh = counted_snapshot(0)
    fresh = replace(fresh, queues=(replace(fresh.queues[0], unverified_total=None),))

    assert totals.added_to(fresh).queues[0].unverified_total is None


def test_totals_do_not_follow_their_queue_into_another_series(totals):
    folded = counted_snapshot(0, folded=True)

    assert totals.added_to(folded).queues == folded.queues
