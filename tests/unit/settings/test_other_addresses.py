"""SQS prefixes and beanstalkd URLs. Nothing here connects."""

import pytest

from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.settings.other_addresses import parse_beanstalkd_url, parse_sqs_url

AWS = "https://sqs.eu-west-1.amazonaws.com"


@pytest.mark.parametrize("prefix", [f"{AWS}/123456789012", "http://127.0.0.1:9324/queue"])
def test_a_prefix_loses_its_padding_and_last_slash(prefix):
    assert parse_sqs_url(f" {prefix}/\n").prefix == prefix


@pytest.mark.parametrize(
    ("url", "server"), [("beanstalkd://Queue", "queue:11300"), ("beanstalkd://[::1]:11400/", "[::1]:11400")]
)
def test_a_beanstalkd_url_has_a_default_port(url, server):
    assert parse_beanstalkd_url(url).server == server


@pytest.mark.parametrize(
    ("parse", "text", "message"),
    [
        (parse_sqs_url, "arn:aws:sqs:eu-west-1:123456789012:mail", "must start with https://"),
        (parse_sqs_url, f"{AWS}/your-account-id", "12-digit account id"),
        (parse_sqs_url, f"{AWS}/123456789012/mail", "and no queue"),
        (parse_sqs_url, "https://key:hunter2@127.0.0.1/1", "no login"),
        (parse_sqs_url, "https:///1", "has no host"),
        (parse_beanstalkd_url, "127.0.0.1:11300", "must start with beanstalkd://"),
        (parse_beanstalkd_url, "beanstalkd://", "has no host"),
        (parse_beanstalkd_url, "beanstalkd://:hunter2@127.0.0.1", "no authentication"),
        (parse_beanstalkd_url, "beanstalkd://127.0.0.1/mail", "tubes are discovered"),
    ],
)
def test_a_mistake_is_named_without_its_secret(parse, text, message):
    with pytest.raises(SettingsError, match=message) as raised:
        parse(text)
    assert "hunter2" not in str(raised.value)
