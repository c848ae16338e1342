"""Failures that are read only now and then."""

import pytest

from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.failure_counts import FailureHistory
from laravel_queue_exporter.model.readings import FailedJobsReading, Failure
from laravel_queue_exporter.model.settings import Limits


@pytest.mark.parametrize(("gap", "recent"), [(5, 60), (600, 60), (3600, 10)])
def test_an_hours_failures_are_not_all_taken_for_the_last_ten_minutes(gap, recent):
    history = FailureHistory("shop", LabelCaps(Limits()), None)
    failure = Failure(connection="redis", queue="default", job_class="Import", reason="exception")
    history.observe(FailedJobsReading(stored=0, failures=(), queues=frozenset()), 1000)

    view = history.observe(
        FailedJobsReading(stored=60, failures=(failure,) * 60, queues=frozenset()), 1000 + gap
    )

    assert [(count.total, count.recent) for count in view.failures] == [(60, recent)]
