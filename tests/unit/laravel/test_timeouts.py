"""The one rule for an unsafe timeout, and the status page, which must agree with it."""

import re

import pytest

from laravel_queue_exporter.laravel import timeouts
from laravel_queue_exporter.laravel.capacity import ladder_for_longest_run
from laravel_queue_exporter.model.snapshot import JobClassView, TimeoutMargin
from laravel_queue_exporter.web.page.selection import Selection
from laravel_queue_exporter.web.page.status_page import status_page
from tests.unit.terminal.snapshots import queue, snapshot

# A timeout, a retry_after, and the answer. None is unknown, and a timeout of 0 is unlimited.
EDGES = [
    (0, 90, "unsafe"),
    (91, 90, "unsafe"),
    (90, 90, "unsafe"),
    (89, 90, "safe"),
    (None, 90, "unknown"),
    (89, None, "unknown"),
    (0, None, "unsafe"),
    (None, None, "unknown"),
]


@pytest.mark.parametrize(("timeout", "retry_after", "safety"), EDGES)
def test_a_timeout_is_safe_only_if_it_is_known_to_end_before_the_lease(timeout, retry_after, safety):
    assert timeouts.is_unsafe(timeout, retry_after) == (safety == "unsafe")
    assert timeouts.is_safe(timeout, retry_after) == (safety == "safe")


@pytest.mark.parametrize(("timeout", "retry_after", "safety"), EDGES)
def test_the_status_page_agrees(timeout, retry_after, safety):
    job_class = JobClassView(
        job_class="A",
        timeout_seconds=timeout,
        longest_run_seconds=None,
        largest_payload_bytes=None,
        run_past_timeout_seconds=None,
    )
    shown = queue(job_classes=(job_class,), retry_after_seconds=retry_after, worker_timeout_seconds=None)

    html = status_page(snapshot(queues=(shown,)), Selection.of("", ())).decode()

    [section] = re.findall(r'<section id="timers".*?</section>', html, re.DOTALL)
    assert ("A timeout outlasts the lease" in section) == (safety == "unsafe")
    assert ('<div class="warning">' in section) == (safety == "unsafe")
    assert ("Known timeouts fit" in section) == (safety == "safe")


@pytest.mark.parametrize(
    ("timeout", "seconds", "unsafe"), [(0, None, True), (91, -1, True), (90, 0, True), (89, 1, False)]
)
def test_a_margin_agrees(timeout, seconds, unsafe):
    margin = TimeoutMargin(
        job_class="A", timeout_seconds=timeout, margin_seconds=seconds, unlimited=not timeout
    )

    assert timeouts.is_unsafe_margin(margin) == unsafe


@pytest.mark.parametrize("longest_run", [0.001, 1, 89, 90, 1500, 604800])
def test_plan_proposes_only_safe_timeouts(longest_run):
    ladder = ladder_for_longest_run(longest_run)

    assert timeouts.is_safe(ladder.timeout, ladder.retry_after)
    assert timeouts.is_safe(ladder.horizon_timeout, ladder.retry_after)
