"""Rendering keeps lines from one time to the next."""

from hypothesis import given, settings
from hypothesis import strategies as st

from laravel_queue_exporter.metrics.catalogue import METRICS
from laravel_queue_exporter.metrics.exposition import Renderer
from laravel_queue_exporter.metrics.queues import BACKLOG
from tests.support.product.metrics import Metrics

QUEUES = st.sampled_from(["default", "a\nb", 'c"\\', "日本"])


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.dictionaries(QUEUES, st.integers(0, 2).map(float)), max_size=6))
def test_whatever_came_before_the_text_holds_exactly_the_latest_samples(polls):
    renderer = Renderer()
    for backlogs in polls:
        series = {("shop", "redis", queue): value for queue, value in backlogs.items()}

        text = renderer.render({metric.name: {} for metric in METRICS} | {BACKLOG.name: series}).decode()

        assert {sample.labels["queue"]: sample.value for sample in Metrics(text).samples} == backlogs
