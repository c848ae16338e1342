"""With hundreds of applications, the report and the page stay short and still show what is wrong."""

from dataclasses import replace

import pytest

from laravel_queue_exporter.model.batches import BatchesView
from laravel_queue_exporter.model.snapshot import Unseen
from laravel_queue_exporter.web.page.selection import Selection
from laravel_queue_exporter.web.page.status_page import status_page
from tests.unit.terminal import snapshots as make

TENANTS = [f"tenant_{number:03}" for number in range(500)]


@pytest.fixture(params=["status", "page"])
def show(request):
    return make.report if request.param == "status" else lambda each: status_page(each, Selection()).decode()


def test_healthy_applications_do_not_bury_one_in_trouble(show):
    batches = BatchesView(
        application="",
        counts={"stuck": 0, "running": 1},
        recently_stuck=0,
        oldest_running_seconds=0,
        examples=(),
    )
    text = show(
        make.snapshot(
            sources=tuple(make.source(application=name) for name in TENANTS),
            connections=(make.connection(application="tenant_498", late_looks=3),),
            queues=tuple(make.queue(application=name) for name in TENANTS),
            batches=tuple(
                replace(batches, application=name, counts={"stuck": 0, "running": 7000 + number})
                for number, name in enumerate(TENANTS)
            ),
            problems=(make.stall("", name="LaravelQueueBatchStuck", labels={"application": "tenant_499"}),),
            unseen=tuple(Unseen(f"The timeout of {name} is unknown", "Set it.") for name in TENANTS),
        )
    )

    assert "tenant_300" not in text
    assert all(part in text for part in ("3 late lease checks", "7,499", "and 499 more with this cause"))


def test_blocked_applications_are_not_shown_as_a_server_that_is_down(show):
    down = (make.source(application=name, up=False, error=f"Access denied to {name}") for name in TENANTS)

    text = show(make.snapshot(sources=(make.source(), *down)))

    assert "tenant_000 on 127.0.0.1:6379" in text
    assert "495 other errors" in text
    assert "tenant_300" not in text
    assert "is down" not in text
