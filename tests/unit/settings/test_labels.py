"""An application's own labels."""

import pytest

from laravel_queue_exporter.alerting.vocabulary import VOCABULARY
from laravel_queue_exporter.metrics.catalogue import METRICS
from laravel_queue_exporter.model.settings import Origin
from laravel_queue_exporter.settings.file.label_reader import RESERVED
from tests.unit.settings.test_config_file import VALID, load, mistakes

NAME = "a label's name must be letters, digits and _, and must not start with a digit"


def test_labels_are_text_in_the_order_of_their_names():
    settings = load(VALID + "    labels: {tier: 007, paid: yes, team: '${TEAM}'}", TEAM='web "a"')

    assert settings.applications[0].labels == (("paid", "yes"), ("team", 'web "a"'), ("tier", "007"))
    assert Origin("shop.labels.tier", "007", "q.yaml:7") in settings.origins


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("[team]", ": must be a mapping of keys to values"),
        ("{on-call: a}", f".on-call: {NAME}"),
        ("{1st: a}", f".1st: {NAME}"),
        ("{__name__: a}", ".__name__: Prometheus reserves the names that start with __; choose another"),
        (
            "{job: a}",
            ".job: the exporter or Prometheus sets this label; choose another name, such as app_job",
        ),
        ("{team: ''}", ".team: must not be empty"),
        ("{team: [a]}", ".team: must be a single value, not a list or a mapping"),
        (f"{{team: {'a' * 129}}}", ".team: must be at most 128 characters"),
        (str({f"a{number}": "a" for number in range(21)}), ": must have at most 20 labels"),
    ],
)
def test_mistake_in_the_labels(labels, expected):
    assert mistakes(f"{VALID}    labels: {labels}") == f"q.yaml:7: applications.shop.labels{expected}"


def test_every_label_of_a_metric_or_an_alert_is_reserved():
    assert {label for each in (*METRICS, *VOCABULARY.values()) for label in each.labels} <= RESERVED
