"""Prometheus shows each HELP text alone, so each must make sense alone."""

import re

from laravel_queue_exporter.metrics.catalogue import METRICS


def test_each_text_is_a_sentence_that_no_other_metric_has():
    assert [metric.name for metric in METRICS if not re.fullmatch(r"[A-Z].*\.", metric.help)] == []
    assert len({metric.help for metric in METRICS}) == len(METRICS)


def test_each_text_gives_the_unit_that_is_in_its_metrics_name():
    units = {metric: re.search(r"_(seconds|bytes)(_total)?$", metric.name) for metric in METRICS}

    assert [
        metric.name for metric, unit in units.items() if unit and f"in {unit[1]}" not in metric.help
    ] == []
