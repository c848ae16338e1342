"""Failures on SQS are labelled like their queues."""

import pytest

from laravel_queue_exporter.laravel.sqs_names import queue_name
from laravel_queue_exporter.model.addresses import SqsAddress
from laravel_queue_exporter.model.settings import Connection

PREFIX = "https://sqs.example.com/123"


@pytest.mark.parametrize(
    ("recorded", "name"),
    [(f"{PREFIX}/mail-live", "mail"), (f"{PREFIX}/mail-live.fifo", "mail.fifo"), ("a/b-live", "a/b-live")],
)
def test_a_url_becomes_the_name_that_the_app_uses(recorded, name):
    connection = Connection(name="sqs", address=SqsAddress(prefix=PREFIX, suffix="-live"))

    assert queue_name([connection], "sqs", recorded) == name


def test_a_queue_that_the_app_names_by_its_url_keeps_that_name():
    url = f"{PREFIX}/mail-live"
    connection = Connection(name="sqs", address=SqsAddress(prefix=PREFIX, suffix="-live"), queues=(url,))

    assert queue_name([connection], "sqs", url) == url
