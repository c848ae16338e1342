"""Which failures are an outage of the store, and so no part of a stall."""

import pytest

from laravel_queue_exporter.collectors.base import health as source_health
from laravel_queue_exporter.collectors.base.health import POLL, SourceHealth
from laravel_queue_exporter.model.errors import SourceError


@pytest.fixture
def outages_after(monkeypatch):
    """Each read is (second, kind, whether it is answered)."""

    def run(*reads):
        health, outages = SourceHealth("redis", lambda: None), {}
        for second, kind, answered in sorted(reads):
            monkeypatch.setattr(source_health.time, "monotonic", lambda second=second: second)
            health.attempt(kind, object if answered else refuse)
            outages[health.outage] = None
        monkeypatch.undo()
        return list(filter(None, outages))

    return run


def refuse():
    raise SourceError("refused")


def test_an_outage_lasts_from_the_last_answer_to_the_first(outages_after):
    failures = [(second, "search", False) for second in range(11, 30, 5)]

    assert outages_after((10, POLL, True), *failures, (31, "search", True), (32, POLL, True)) == [(10, 31)]


def test_counts_that_fail_while_looks_are_answered_excuse_next_to_nothing(outages_after):
    looks = [(second, "look", True) for second in range(10, 40)]
    counts = [(second + 0.5, POLL, second == 30) for second in range(10, 31)]

    assert outages_after(*looks, *counts) == [(29, 30)]


def test_a_long_outage_stands_though_the_store_fails_again_before_a_count(outages_after):
    reads = [(10, POLL, True), (11, "search", False), (400, "search", True), (401, POLL, False)]

    assert outages_after(*reads, (405, POLL, True)) == [(10, 400), (400, 405)]
