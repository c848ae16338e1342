"""Showing that something does not happen, without sleeping."""

_POLLED_AT = "source_last_success_timestamp_seconds"


def fresh_scrape(daemon, polls=2):
    """A scrape whose figures were all read after this call: the first poll may be under way already."""
    metrics = daemon.wait_until_up()
    for _ in range(polls):
        before = max(sample.value for sample in metrics.find(_POLLED_AT))
        metrics = daemon.wait_for_metrics(
            lambda later, before=before: min(sample.value for sample in later.find(_POLLED_AT)) > before
        )
    return metrics
