"""What the page says of a snapshot."""

import asyncio
import re
import threading
from dataclasses import replace

import pytest

from laravel_queue_exporter.model.snapshot import DeliveryView, TimeoutMargin
from laravel_queue_exporter.model.unverified import UnverifiedLease
from laravel_queue_exporter.presentation.queue_names import QueueNames
from laravel_queue_exporter.web.page.drawings import lease_bar, sparkline
from laravel_queue_exporter.web.page.ladders import ladders_of
from laravel_queue_exporter.web.page.selection import Selection
from laravel_queue_exporter.web.page.status_page import status_page
from laravel_queue_exporter.web.page.verdict import verdict_of
from laravel_queue_exporter.web.response_cache import ResponseCache
from tests.support.product.busy_snapshot import LOCK_KEY, busy_snapshot
from tests.unit.terminal.snapshots import lease, queue, snapshot, source, stall

DOWN = source(up=False, error="refused", server="db:3306")
UNSENT = DeliveryView(receiver="pagerduty", sent=0, failed=1, dropped=0, waiting=1, error="refused")
WAITING = stall("mail", name="LaravelQueueWaitHigh", severity="warning")


def page(state, text="", in_full=()):
    return status_page(state, Selection.of(text, in_full)).decode()


def queue_rows(html):
    return re.findall(r'<tr data-key="([^"]*)"', html)


@pytest.mark.parametrize(
    ("changes", "tone", "headline"),
    [
        ({}, "good", "No problems seen"),
        ({"problems": (stall("mail", severity="info"),)}, "good", "No problems seen"),
        ({"queues": ()}, "plain", "No queues seen yet"),
        ({"problems": (stall("mail", state="pending"),)}, "plain", "Nothing urgent is firing"),
        ({"problems": (stall("mail", state="silenced"),)}, "plain", "Nothing urgent is firing"),
        ({"audits": busy_snapshot().audits}, "plain", "Nothing urgent is firing"),
        ({"deliveries": (UNSENT,)}, "warning", "Alerts cannot be sent"),
        ({"sources": (source(), replace(DOWN, source="failed_jobs"))}, "warning", "Cannot read db:3306"),
        ({"problems": (stall("a", state="pending"), WAITING)}, "warning", "Wait high on mail"),
        ({"problems": (WAITING,), "sources": (DOWN,)}, "critical", "Cannot read db:3306"),
        (
            {"problems": (WAITING, stall("a")), "sources": (DOWN,)},
            "critical",
            "No worker is taking jobs from a",
        ),
    ],
)
def test_the_verdict_is_the_worst_thing_known_and_is_good_only_when_all_is_well(changes, tone, headline):
    state = snapshot(**{"queues": (queue(),)} | changes)

    assert verdict_of(state, QueueNames(state))[:2] == (tone, headline)
    assert f"<h1>{headline}</h1>" in page(state)


def test_of_200_queues_the_worst_are_shown_and_a_link_leads_to_the_rest():
    state = busy_snapshot()

    assert queue_rows(page(state)) == [f"tenant-{number}" for number in range(199, 184, -1)]
    assert 'href="./?all=queues#queues">Show all 200<' in page(state)
    assert len(queue_rows(page(state, in_full=["queues"]))) == 200
    assert page(state, in_full=["jobs"]).count('class="job ') == 2000


def test_when_many_queues_stall_the_headline_counts_them_and_other_alerts_stay_in_sight():
    state = busy_snapshot()

    html = page(replace(state, problems=(*state.problems, WAITING)))

    assert "<h1>No worker is taking jobs from tenant-180 and 19 more</h1>" in html
    assert "<b>Wait high</b>" in html


def test_the_filter_finds_a_queue_by_a_jobs_uuid_and_hides_no_alert():
    state = busy_snapshot()

    html = page(state, f" {state.queues[7].leases[3].uuid.upper()} ")

    assert queue_rows(html) == ["tenant-007"]
    assert "No worker is taking jobs from tenant-180" in html


def test_no_section_lets_a_name_become_markup_or_shows_a_locks_key():
    html = page(busy_snapshot('<i a="\x1b\u202e'))

    for title in (
        "Timer ladder",
        "Workers",
        "Failures",
        "Redis safety",
        "Horizon",
        "Job locks",
        "Batches",
        "Audit",
    ):
        assert f">{title}</h2>" in html
    assert r"&lt;i a=&#34;\x1b\u202e" in html
    assert not any(raw in html for raw in ("<i a", "\x1b", "\u202e", LOCK_KEY, " style="))


def test_totals_are_unknown_while_a_store_of_queues_is_down():
    assert "<dt>Ready</dt><dd>4<" in page(snapshot(queues=(queue(ready=4),)))
    assert "<dt>Ready</dt><dd>?<" in page(snapshot(queues=(queue(ready=4),), sources=(source(), DOWN)))


@pytest.mark.parametrize(("timeout", "unsafe"), [(89, False), (90, True), (0, True)])
def test_a_ladder_is_unsafe_once_a_timeout_reaches_the_lease(timeout, unsafe):
    margin = TimeoutMargin(job_class="A", timeout_seconds=timeout, margin_seconds=None, unlimited=not timeout)
    queues = (queue(timeout_margins=(margin,), worker_timeout_seconds=60),)

    [ladder] = ladders_of(queues)

    assert [rung.name for rung in ladder.rungs] == ["Worker timeout", "Job timeout"]
    assert ("A timeout outlasts the lease" in page(snapshot(queues=queues))) == unsafe


def test_bars_and_sparklines_draw_nothing_for_what_is_unknown():
    assert lease_bar(lease(used_ratio=0.5, timeout_seconds=45), 90) == (40, 40)
    assert lease_bar(lease(used_ratio=9, timeout_seconds=1800), 90) == (100, None)
    assert lease_bar(lease(used_ratio=None), None) is None
    assert sparkline((0, None, 5), 10) == "M8 24v-1M10 24v-24"


def test_an_answer_is_made_once_for_each_snapshot_and_off_the_event_loop():
    threads = []

    def make(_):
        threads.append(threading.current_thread())
        return b""

    async def ask():
        answers = ResponseCache(private=True)
        for state in (snapshot(), snapshot()):
            await asyncio.gather(*(answers.get(state, "page", make) for _ in range(5)))

    asyncio.run(ask())

    assert len(threads) == 2
    assert threading.current_thread() not in threads


def test_an_unverified_lease_is_listed_and_found_by_its_uuid():
    job = UnverifiedLease(at=0, uuid="8d1f", job_class="App\\Jobs\\<b>", attempt=1, cause="store_down")
    state = snapshot(queues=(queue(), queue(queue="mail", unverified=(job,))))

    html = page(state, "8d1f")

    assert "Its store was down at its deadline" in html
    assert "App\\Jobs\\&lt;b&gt;" in html
    assert len(queue_rows(html)) == 1
    assert "Unverified leases" not in page(snapshot(queues=(queue(),)))
