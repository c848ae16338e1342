"""Which failures are an outage of the store, and so no part of a stall."""

from laravel_queue_exporter.collectors.base.read_log import POLL, ReadLog


def outages_after(*reads):
    """Each read is (second, step, whether it is answered)."""
    log, outages = ReadLog(), {}
    for second, step, answered in sorted(reads):
        log.note_request(step, second)
        (log.note_answer if answered else log.note_failure)(step, second)
        outages[log.outage] = None
    return list(filter(None, outages))


def test_an_outage_lasts_from_the_last_answer_to_the_first():
    failures = [(second, "discovery", False) for second in range(11, 30, 5)]

    assert outages_after((10, POLL, True), *failures, (31, "discovery", True), (32, POLL, True)) == [(10, 31)]


def test_counts_that_fail_while_checks_are_answered_excuse_next_to_nothing():
    checks = [(second, "lease check", True) for second in range(10, 40)]
    counts = [(second + 0.5, POLL, second == 30) for second in range(10, 31)]

    assert outages_after(*checks, *counts) == [(29, 30)]


def test_a_long_outage_stands_though_the_store_fails_again_before_a_count():
    reads = [(10, POLL, True), (11, "discovery", False), (400, "discovery", True), (401, POLL, False)]

    assert outages_after(*reads, (405, POLL, True)) == [(10, 400), (400, 405)]
