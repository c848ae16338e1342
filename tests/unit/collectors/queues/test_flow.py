"""The number of workers needed, on a stepped clock."""

import pytest

from laravel_queue_exporter.collectors.queues.flow import Flow
from laravel_queue_exporter.collectors.queues.trend import Trend
from laravel_queue_exporter.model.readings import QueueCount
from laravel_queue_exporter.model.snapshot import FlowView
from laravel_queue_exporter.model.workers import Throughput


def flow_of(count_at, until=120, horizon=None):
    flow = Flow()
    for at in range(0, until + 1, 5):
        flow.observe(count_at(at), at)
    return flow.view(horizon)


@pytest.mark.parametrize("measure", ["started", "completed"])
def test_a_growing_backlog_needs_more_workers_than_are_busy(measure):
    view = flow_of(lambda at: QueueCount(ready=100 + 6 * at, reserved=8, **{measure: 20}))

    assert (view.completions_per_second, view.arrivals_per_second) == (4, 10)
    assert (view.busy_workers, view.mean_job_seconds, view.workers_needed) == (8, 2, 20)
    assert view.drain_seconds is None


def test_a_shrinking_backlog_has_a_time_to_drain():
    assert flow_of(
        lambda at: QueueCount(ready=1000 - 3 * at, reserved=8, started=20)
    ).drain_seconds == pytest.approx(640 / 3)


def test_a_queue_that_keeps_up_needs_its_busy_workers_and_reports_no_rates():
    view = flow_of(lambda _: QueueCount(reserved=3))

    assert view == FlowView(busy_workers=3, workers_needed=3, drain_seconds=0, growing_seconds=0)


def test_a_stalled_queue_reports_no_number_of_workers():
    view = flow_of(lambda at: QueueCount(ready=1 + at, reserved=1, expired=1, started=0))

    assert (view.completions_per_second, view.busy_workers, view.workers_needed) == (0, 0, None)


def test_rates_end_as_soon_as_the_backlog_does():
    view = flow_of(lambda at: QueueCount(ready=50, reserved=2, started=10) if at < 120 else QueueCount())

    assert (view.arrivals_per_second, view.completions_per_second, view.mean_job_seconds) == (
        None,
        None,
        None,
    )


def test_horizons_count_gives_rates_with_no_backlog():
    view = flow_of(
        lambda _: QueueCount(), horizon=Throughput(queue="default", per_second=12, job_seconds=0.25)
    )

    assert (view.arrivals_per_second, view.workers_needed) == (12, 3)


@pytest.mark.parametrize(
    ("ready_at", "longest"),
    [
        pytest.param(lambda at: at, 1500, id="steady growth"),
        pytest.param(lambda at: 0 if at < 600 else 50_000 - at, 300, id="one large batch that drains"),
        pytest.param(lambda at: 5000 + at % 35, 0, id="deep but level"),
        pytest.param(lambda at: at // 100, 0, id="a trickle"),
    ],
)
def test_only_a_backlog_that_keeps_growing_counts_as_growing_for_long(ready_at, longest):
    growing = [
        flow_of(lambda at: QueueCount(ready=ready_at(at)), until).growing_seconds
        for until in range(60, 1801, 30)
    ]

    assert max(growing) == pytest.approx(longest, abs=30)


def test_the_trend_keeps_each_minutes_peak_for_an_hour_and_leaves_an_outage_blank():
    trend = Trend()
    for at, backlog in [(0, 5), (30, 9), (50, 1), (60, 2), (200, 0)]:
        trend.observe(backlog, at)
    assert trend.peaks == (9, 2, None, 0)

    trend.observe(7, 3700)
    assert trend.peaks == (None, 0, *[None] * 57, 7)


def test_steady_workers_give_exactly_the_same_figure_however_the_counts_are_spaced():
    flow = Flow()
    for number in range(500):
        flow.observe(QueueCount(reserved=3), 1e9 + number * 5.01 + number % 7 / 13)

        assert flow.view(None).busy_workers in {None, 3}
