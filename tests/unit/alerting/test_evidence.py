"""Alerts choose their advice by what the driver can show."""

from dataclasses import replace

import pytest

from laravel_queue_exporter.alerting.evidence import Evidence
from laravel_queue_exporter.alerting.rules.failures import FAILURES_HIGH
from laravel_queue_exporter.model.drivers import CAPABILITIES
from tests.unit.terminal import snapshots as make

LABELS = {"application": "shop", "connection": "redis", "queue": "mail"}


def blames_releases(driver):
    snapshot = make.snapshot(
        connections=(make.connection(driver=driver),),
        queues=(make.queue(queue="mail"),),
        failed_jobs=(make.failed_jobs(failures=(make.failure(reason="max_attempts"),)),),
    )
    return "releases probably" in (FAILURES_HIGH.describe(Evidence(snapshot), LABELS).fix or "")


@pytest.mark.parametrize("driver", CAPABILITIES)
def test_releases_are_blamed_only_where_a_breach_would_have_been_seen(driver, monkeypatch):
    assert blames_releases(driver) == (driver != "sqs")

    monkeypatch.setitem(CAPABILITIES, driver, replace(CAPABILITIES[driver], why_breaches_are_hidden="hidden"))

    assert not blames_releases(driver)
