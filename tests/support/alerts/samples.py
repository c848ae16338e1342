"""Builds samples for the tests of the evaluator and the tracker."""

from laravel_queue_exporter.metrics.catalogue import METRICS
from laravel_queue_exporter.metrics.metric import PREFIX

QUEUE = ("shop", "redis", "mail")
SERVER = "cache:6379"


def samples(*, up=1, server=SERVER, **gauges):
    """`samples(stalled_seconds=400)` is of QUEUE; a dict gives other series. `up=None`: no such source."""
    result = {metric.name: {} for metric in METRICS}
    if up is not None:
        result[PREFIX + "source_up"] = {("shop", "redis", server, "queues"): up}
    for name, value in gauges.items():
        result[PREFIX + name] |= value if isinstance(value, dict) else {QUEUE: value}
    return result
